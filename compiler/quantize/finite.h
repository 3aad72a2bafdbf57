#pragma once

#include "compiler/ir/graph.h"

namespace ferrule {

/// Refuses, by its name, a constant that a broken checkpoint would give: the weights of a conv or
/// matmul with NaN or infinity, or a bias, term or factor with NaN. Infinity in those may be a
/// mask. This comes before any pass that folds constants, and so loses their names.
void require_sound_weights(const ir::Graph& graph);

}  // namespace ferrule
