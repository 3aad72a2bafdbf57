// What users should hear of a model that was imported.
#pragma once

#include <string>
#include <vector>

#include "compiler/ir/graph.h"

namespace ferrule::check {

/// Warnings of the branches that were left out; and, if the graph goes `to_accelerator` as it is,
/// of scales that keep it from there.
std::vector<std::string> check_import(const ir::Graph& graph, bool to_accelerator);

}  // namespace ferrule::check
