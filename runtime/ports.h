// Whether an array suits a model's input, and what to tell the user if it doesn't.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/bundle.h"
#include "runtime/tensor.h"

namespace ferrule {

inline bool is_static(const PortDimension& dimension) { return dimension.min == dimension.max; }

inline bool admits(const PortDimension& dimension, std::int64_t extent) {
  return dimension.min <= extent && extent <= dimension.max;
}

/// The size at which a bundle's figures are given: the smallest positive one.
std::int64_t nominal_extent(const PortDimension& dimension);

/// A tensor of zeros for each port, at those sizes.
std::vector<Tensor> nominal_zeros(std::span<const Port> ports);

/// Such as "float32[batch, 3, 224, 224]".
std::string describe(const Port& port);

/// Such as "'image' float32[1, 3, 224, 224], 'mask' bool[1]", or "none".
std::string describe(std::span<const Port> ports);

/// Refuses the array that was given for `port`, with the likeliest way out.
[[noreturn]] void refuse_input(const Port& port, DType dtype, std::span<const std::int64_t> shape);

/// Refuses unless an array of this type and shape suits `port`.
void check_input(const Port& port, DType dtype, std::span<const std::int64_t> shape);

/// Refuses a count of inputs that isn't the model's.
void check_input_count(std::span<const Port> ports, std::size_t count);

/// Refuses unless each input has its port's type and shape, and dimensions of one name have one
/// size. Allocates only to refuse.
void check_inputs(std::span<const Port> ports, std::span<const Tensor> inputs);

}  // namespace ferrule
