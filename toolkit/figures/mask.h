// A model's output, read as a segmentation mask that covers its input.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/bundle.h"

namespace ferrule {

/// Whether it is integers [batch, height, width], or has an axis of classes before or after those
/// two. Of the two axes that could be the classes, the shorter is.
bool holds_masks(const Port& output);

/// The class of each of the photo's pixels, row by row, and 0 where the model didn't see it.
///
/// Several channels are scores. A single channel of integers holds the classes. One of floats gives
/// class 1 where it is over 0.5, if all its values could be probabilities, and else over 0.
std::vector<std::int32_t> mask_on_photo(const Tensor& output, std::int64_t image,
                                        const Preprocessing& input, const Framing& framing);

}  // namespace ferrule
