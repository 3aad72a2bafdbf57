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

/// The stored value of real zero: one for a whole tensor, or one for each channel. Channels that
/// all have the same count as one, so that equal formats compare equal.
class ZeroPoints {
 public:
  ZeroPoints(std::int32_t shared = 0) : values_{shared} {}
  explicit ZeroPoints(std::vector<std::int32_t> each);

  bool is_shared() const { return values_.size() == 1; }
  const std::vector<std::int32_t>& values() const { return values_; }

  bool operator==(const ZeroPoints&) const = default;

 private:
  std::vector<std::int32_t> values_;
};

/// real = scale * (stored - zero_point). A channel is an index of `axis`.
struct Quantization {
  std::vector<float> scales;  ///< Positive and finite: one, or with an axis one for each channel.
  ZeroPoints zero_points;
  std::optional<std::int64_t> axis;

  /// Without an axis, every channel has the same scale and zero point.
  float scale(std::int64_t channel = 0) const { return scales[axis ? channel : 0]; }
  std::int32_t zero_point(std::int64_t channel) const {
    return zero_points.values()[zero_points.is_shared() ? 0 : channel];
  }
  /// The zero point that all channels must share.
  std::int32_t zero_point() const;

  static constexpr auto attributes() {
    return std::tuple{Attribute{"scales", &Quantization::scales},
                      Attribute{"zero_point", &Quantization::zero_points},
                      Attribute{"axis", &Quantization::axis}};
  }
};

/// Whether real values can be rounded to `dtype`. The other quantized type, int32, holds sums.
constexpr bool is_activation_width(DType dtype) {
  return dtype == DType::int8 || dtype == DType::int16;
}

/// The values of int8, int16 or int32.
Range stored_range(DType dtype);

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
  /// The stored value of real zero, which all channels must share.
  std::int32_t zero_point() const { return quantization ? quantization->zero_point() : 0; }
  /// Whether it is quantized int8 or int16 with one scale and zero point.
  bool is_per_tensor() const {
    return is_activation_width(dtype) && quantization && !quantization->axis;
  }
  bool is_per_tensor_int8() const { return dtype == DType::int8 && is_per_tensor(); }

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
