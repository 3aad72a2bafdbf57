// Resizes, uneven averages and large maxima, as the windows that the accelerator slides.
#pragma once

#include <optional>

#include "compiler/ir/graph.h"

namespace ferrule::quantizer {

/// Whether it is of a kind that `window_form` may replace.
bool has_window_form(ir::Value value);

/// A resize, or an average pool whose divisor varies, as a `Resample` of each axis. A maximum over
/// all of an image's pixels as max pools that fit any target's buffer. A sum or mean over rows or
/// columns as an average pool. Nothing if a size is open, or a filter is too long.
std::optional<ir::Value> window_form(ir::Builder& b, ir::Value value);

/// An image of one pixel, repeated to the static rows and columns of `shape` unless they are too
/// many.
std::optional<ir::Value> repeat_pixel(ir::Builder& b, ir::Value pixel, const ir::Shape& shape);

}  // namespace ferrule::quantizer
