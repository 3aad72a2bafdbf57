#include "runtime/ports.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "base/error.h"

namespace ferrule {
namespace {

using Dimensions = std::span<const PortDimension>;
using Shape = std::span<const std::int64_t>;

bool fits(Dimensions dimensions, Shape shape) {
  return std::ranges::equal(dimensions, shape, admits);
}

std::string describe_range(const PortDimension& dimension) {
  if (is_static(dimension)) return std::to_string(dimension.min);
  if (dimension.max == std::numeric_limits<std::int64_t>::max()) {
    return fmt::format("at least {}", dimension.min);
  }
  return fmt::format("from {} to {}", dimension.min, dimension.max);
}

std::string advise_on_shape(Dimensions dimensions, Shape shape) {
  if (dimensions.size() != shape.size()) {
    if (!dimensions.empty() && fits(dimensions.subspan(1), shape)) {
      return "add the batch dimension, as with array[None]";
    }
    if (!shape.empty() && fits(dimensions, shape.subspan(1))) {
      return "join the samples along their own first dimension, as with numpy.concatenate";
    }
    return fmt::format("give it {} dimensions rather than {}", dimensions.size(), shape.size());
  }
  const bool samples_fit = fits(dimensions.subspan(1), shape.subspan(1));
  if (shape.size() == 4 && !samples_fit) {
    if (fits(dimensions.subspan(1), Extents{shape[3], shape[1], shape[2]})) {
      return "that looks like NHWC where the model takes NCHW: use array.transpose(0, 3, 1, 2)";
    }
    if (fits(dimensions.subspan(1), Extents{shape[2], shape[3], shape[1]})) {
      return "that looks like NCHW where the model takes NHWC: use array.transpose(0, 2, 3, 1)";
    }
  }
  // A longer first dimension may only mean several samples, so it is blamed last.
  std::size_t axis = samples_fit ? 0 : 1;
  while (axis + 1 < shape.size() && admits(dimensions[axis], shape[axis])) ++axis;
  const PortDimension& dimension = dimensions[axis];
  return fmt::format(
      "dimension {}{} must be {}, not {}: resize the array, or compile the model for that shape",
      axis, dimension.name.empty() ? "" : fmt::format(" ({})", dimension.name),
      describe_range(dimension), shape[axis]);
}

/// Refuses if an axis of an input up to `index` shares this axis's name but not its size.
void check_agreement(std::span<const Port> ports, std::span<const Tensor> inputs, std::size_t index,
                     std::size_t axis) {
  const std::string& name = ports[index].shape[axis].name;
  const std::int64_t extent = inputs[index].shape()[axis];
  for (std::size_t other = 0; other <= index; ++other) {
    for (std::size_t i = 0; i < ports[other].shape.size(); ++i) {
      require(ports[other].shape[i].name != name || inputs[other].shape()[i] == extent,
              "dimension '{}' is {} in input '{}' but {} in input '{}'; give both the same size",
              name, inputs[other].shape()[i], ports[other].name, extent, ports[index].name);
    }
  }
}

}  // namespace

std::int64_t nominal_extent(const PortDimension& dimension) {
  return std::min(std::max<std::int64_t>(dimension.min, 1), dimension.max);
}

std::vector<Tensor> nominal_zeros(std::span<const Port> ports) {
  std::vector<Tensor> tensors;
  for (const Port& port : ports) {
    Extents shape(port.shape.size());
    std::ranges::transform(port.shape, shape.begin(), nominal_extent);
    tensors.emplace_back(port.dtype, std::move(shape));
  }
  return tensors;
}

std::string describe(const Port& port) {
  std::vector<std::string> dimensions;
  dimensions.reserve(port.shape.size());
  for (const PortDimension& dimension : port.shape) {
    dimensions.push_back(is_static(dimension) ? std::to_string(dimension.min) : dimension.name);
  }
  return fmt::format("{}[{}]", name_of(port.dtype), fmt::join(dimensions, ", "));
}

std::string describe(std::span<const Port> ports) {
  std::string text;
  for (const Port& port : ports) {
    text += fmt::format("{}'{}' {}", text.empty() ? "" : ", ", port.name, describe(port));
  }
  return text.empty() ? "none" : text;
}

void refuse_input(const Port& port, DType dtype, Shape shape) {
  const std::string advice =
      dtype != port.dtype
          ? fmt::format("convert it, as with array.astype('{}')", name_of(port.dtype))
          : advise_on_shape(port.shape, shape);
  fail("input '{}' has the wrong {}: expected {}, found {}; {}", port.name,
       dtype != port.dtype ? "type" : "shape", describe(port), describe(dtype, shape), advice);
}

void check_input(const Port& port, DType dtype, Shape shape) {
  if (dtype != port.dtype || !fits(port.shape, shape)) refuse_input(port, dtype, shape);
}

void check_input_count(std::span<const Port> ports, std::size_t count) {
  if (count == ports.size()) return;
  fail("the model takes {} input{} ({}), but was given {}", ports.size(),
       ports.size() == 1 ? "" : "s", describe(ports), count);
}

void check_inputs(std::span<const Port> ports, std::span<const Tensor> inputs) {
  check_input_count(ports, inputs.size());
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const Port& port = ports[i];
    check_input(port, inputs[i].dtype(), inputs[i].shape());
    for (std::size_t axis = 0; axis < port.shape.size(); ++axis) {
      if (!port.shape[axis].name.empty()) check_agreement(ports, inputs, i, axis);
    }
  }
}

}  // namespace ferrule
