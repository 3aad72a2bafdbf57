// Models that were quantized elsewhere.
#pragma once

#include "compiler/ir/graph.h"

namespace ferrule {

/// Lowers an imported graph by its `own_formats`: the float nodes between its dequantizes and
/// quantizes become integer, and its scales are kept. What has no integer form stays as it is. This
/// comes before `simplify`, which would fold the weights to float. A layer whose weights have 16
/// bits stays float, unless it `narrows_weights` to 8.
ir::Graph adopt_quantization(const ir::Graph& graph, bool narrows_weights = false);

}  // namespace ferrule
