// Rewrites that put a transformer on the row unit.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "compiler/ir/graph.h"

namespace ferrule::quantizer {

struct RowOptions {
  /// An index into the graph's inputs and one into its outputs, for each tensor that stays on the
  /// device. No user sees them, so a cache of keys or values has its heads packed.
  std::vector<std::pair<std::size_t, std::size_t>> states;
};

/// A simplified graph in which norms, softmaxes and attention are the composites of ops/rows.h, or
/// nothing if it has none that can be. The rules of row_rules.h have been applied.
std::optional<ir::Graph> fit_to_rows(const ir::Graph& graph, const RowOptions& options);

}  // namespace ferrule::quantizer
