#include "compiler/ir/type.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace ferrule::ir {
namespace {

void check_quantization(const Type& type) {
  const auto& [scales, zero_point, axis] = *type.quantization;
  require(type.dtype == DType::int8 || type.dtype == DType::int32,
          "only int8 and int32 can be quantized, not {}", type);
  require(type.dtype == DType::int32 || (zero_point >= -128 && zero_point <= 127),
          "the zero point {} doesn't fit int8", zero_point);
  require(!axis || (*axis >= 0 && *axis < type.rank()), "{} has no axis {} to quantize along", type,
          axis.value_or(0));
  const Dim expected = axis ? type.dim(*axis) : 1;
  require(expected == std::ssize(scales), "expected {} scales for {}, got {}", expected, type,
          scales.size());
  for (const float scale : scales) {
    require(std::isfinite(scale) && scale > 0, "a scale must be positive and finite, not {}",
            scale);
  }
}

}  // namespace

Shape to_shape(std::span<const std::int64_t> extents) { return {extents.begin(), extents.end()}; }

bool is_static(const Shape& shape) { return std::ranges::all_of(shape, &Dim::is_static); }

Extents to_extents(const Shape& shape) {
  Extents extents;
  for (const Dim& dim : shape) extents.push_back(dim.value());
  return extents;
}

const Dim& Type::dim(std::int64_t axis) const {
  invariant(axis >= -rank() && axis < rank(), "an axis is within the rank");
  return shape[axis < 0 ? axis + rank() : axis];
}

void check(const Type& type) {
  check_rank(type.shape.size());
  std::int64_t bytes = size_bytes(type.dtype);
  for (const Dim& dim : type.shape) {
    const Range range = dim.range();
    require(range.max >= 0, "{} has a negative dimension", type);
    const std::int64_t extent = std::max<std::int64_t>(range.min, 1);
    require(extent <= max_tensor_bytes / bytes, "{} is too large: a tensor has at most {} GiB",
            type, max_tensor_bytes >> 30);
    bytes *= extent;
  }
  if (type.quantization) check_quantization(type);
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const Dim& dim : shape) text += (text.empty() ? "" : ", ") + to_string(dim);
  return "[" + text + "]";
}

std::string to_string(const Type& type) {
  return fmt::format("{}{}", name_of(type.dtype), type.shape);
}

}  // namespace ferrule::ir
