// Quantized models that calibration can take over.
#pragma once

#include "compiler/ir/graph.h"

namespace ferrule::quantizer {

/// Whether a run finds the scales of any of its tensors.
bool has_dynamic_scales(const ir::Graph& graph);

/// An imported graph without the roundings of its activations, unless any is to a fixed format of 8
/// bits. Its weights keep the real numbers that they were rounded to.
ir::Graph float_original(const ir::Graph& graph);

}  // namespace ferrule::quantizer
