// The parts that the definitions of the primitives that round have in common.
#pragma once

#include <type_traits>
#include <vector>

#include "compiler/ir/primitives/elementwise.h"

namespace ferrule::ir {

inline Expr clamp(const Expr& value, const Expr& min, const Expr& max) {
  return call(Function::minimum, {call(Function::maximum, {value, min}), max});
}

/// `function` of the zero point at `indices`, worked out in advance.
template <typename ZeroPointFunction>
Expr of_zero_point(const Quantization& quantization, const Indices& indices,
                   const ZeroPointFunction& function) {
  std::vector<std::invoke_result_t<ZeroPointFunction, std::int32_t>> results;
  for (const std::int32_t zero : quantization.zero_points.values())
    results.push_back(function(zero));
  return for_channel(results, quantization.axis, indices);
}

/// The element type that a `Quantize` or `Requantize` rounds to.
template <typename Rounding>
DType width_of(const Rounding& op) {
  return op.dtype.value_or(DType::int8);
}

inline void check_rounded(const Definition& d, const Type& type) {
  d.require(is_activation_width(type.dtype), "expected a result of int8 or int16, got {}", type);
  check(type);
}

inline void check_bounds(const Definition& d, const Requantize& op) {
  const Range kept = op.bounds();
  const Range stored = stored_range(width_of(op));
  d.require(stored.min <= kept.min && kept.min <= kept.max && kept.max <= stored.max,
            "[{}, {}] isn't a range of {}", kept.min, kept.max, name_of(width_of(op)));
}

/// `isa::requantize` or `requantize_wide`, as an int64 within `kept`.
inline Expr rounded(const Requantize& op, const Expr& terms, const Range& kept,
                    const Indices& indices) {
  const int dropped_bits = width_of(op) == DType::int16 ? 1 : isa::fraction_bits;
  const Expr nearest =
      call(Function::shift_right, {terms + int64(1 << (dropped_bits - 1)), int64(dropped_bits)});
  const Expr zero = of_zero_point(op.quantization, indices, [](std::int64_t wide) { return wide; });
  return clamp(nearest + zero, int64(kept.min), int64(kept.max));
}

}  // namespace ferrule::ir
