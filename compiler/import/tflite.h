#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "compiler/import/options.h"
#include "compiler/ir/graph.h"

namespace ferrule {

/// By its contents or its name.
bool is_tflite_file(const std::filesystem::path& path);

/// The model's first graph, verified but not yet simplified. Its ports have the file's own types
/// and shapes, and are followed by a pair for each variable that lasts from one run to the next.
ir::Graph import_tflite(const std::filesystem::path& path, const ImportOptions& options = {});

/// Those pairs, as `--state` would name them.
std::vector<std::string> tflite_states(const ir::Graph& graph);

/// The names of the operators that it imports, in order.
std::vector<std::string> tflite_operators();

}  // namespace ferrule
