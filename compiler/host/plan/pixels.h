// Quantizing a camera's pixels without floats.
#pragma once

#include <optional>

#include "compiler/ir/graph.h"

namespace ferrule::host {

/// With --camera, a pixel is cast to float, normalised for its channel and quantized. That is a
/// function of 256 levels, and nearly always a fixed-point multiply-add gives every one of them.
struct IntegerPixels {
  ir::Value result;  ///< What stands for the `Quantize`.
  ir::Value flat;    ///< The arithmetic, in a shape that vectorises well if it is stored.
};

/// Nothing unless `quantize` is such a node, and such a multiply-add exists.
std::optional<IntegerPixels> quantize_pixels(ir::Builder& b, ir::Value quantize);

}  // namespace ferrule::host
