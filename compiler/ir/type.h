// The types of values.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "compiler/ir/attributes.h"
#include "compiler/ir/dim.h"
#include "runtime/tensor.h"

namespace ferrule::ir {

using Shape = std::vector<Dim>;

/// Keeps arithmetic on sizes and strides far from overflow. A symbolic dimension counts as its
/// least value, and an empty one as 1, since the other axes still have strides.
inline constexpr std::int64_t max_tensor_bytes = std::int64_t{1} << 40;

Shape to_shape(std::span<const std::int64_t> extents);
bool is_static(const Shape& shape);
/// The values of a static shape.
Extents to_extents(const Shape& shape);

/// real = scale * (stored - zero_point).
struct Quantization {
  std::vector<float> scales;  ///< Positive and finite: one, or one for each index of `axis`.
  std::int32_t zero_point = 0;
  std::optional<std::int64_t> axis;

  /// The scale at `index` along the axis; without an axis, at any index.
  float scale(std::int64_t index = 0) const { return scales[axis ? index : 0]; }

  static constexpr auto attributes() {
    return std::tuple{Attribute{"scales", &Quantization::scales},
                      Attribute{"zero_point", &Quantization::zero_point},
                      Attribute{"axis", &Quantization::axis}};
  }
};

struct Type {
  DType dtype = DType::float32;
  Shape shape;
  std::optional<Quantization> quantization;

  std::int64_t rank() const { return std::ssize(shape); }
  /// Counts from the end if `axis` is negative.
  const Dim& dim(std::int64_t axis) const;
  /// The number of elements.
  Dim size() const { return product(shape); }
  /// The axis that has a scale for each index, if any.
  std::optional<std::int64_t> scaled_axis() const {
    return quantization ? quantization->axis : std::nullopt;
  }
  /// The stored value of real zero.
  std::int32_t zero_point() const { return quantization ? quantization->zero_point : 0; }

  bool operator==(const Type&) const = default;
};

/// Refuses a type that no value may have, such as one too large or with fewer scales than channels.
void check(const Type& type);

/// Such as "[n, 3]".
std::string to_string(const Shape& shape);
/// Such as "int8[n, 3]". For messages: the quantization is left out.
std::string to_string(const Type& type);

}  // namespace ferrule::ir

template <>
struct fmt::formatter<ferrule::ir::Shape> : ferrule::ir::Printable {};
template <>
struct fmt::formatter<ferrule::ir::Type> : ferrule::ir::Printable {};
