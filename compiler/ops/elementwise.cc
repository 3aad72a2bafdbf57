#include "compiler/ops/elementwise.h"

#include <limits>
#include <numbers>

#include "compiler/ops/array.h"

namespace ferrule::ops {
namespace {

using ir::Function;

Value on_truths(Builder& b, Function function, Value left, Value right) {
  left = cast(b, left, DType::boolean);
  return map(b, function, left, cast(b, right, DType::boolean));
}

Value ordered(Builder& b, Function function, Value left, Value right) {
  if (left.dtype() == DType::boolean && right.dtype() == DType::boolean) {
    left = cast(b, left, DType::uint8);
    right = cast(b, right, DType::uint8);
  }
  return map(b, function, left, right);
}

/// Where rounding the quotient down, rather than towards zero, changes it.
Array rounds_differently(const Array& remainder, const Array& divisor) {
  return (remainder < 0).where(divisor > 0, remainder > 0);
}

Value integer_power(Array base, const Array& exponent) {
  // Above this only the powers of 0, 1 and -1 fit, and those follow from the exponent's parity.
  constexpr int bits = 6;
  const Array parity = exponent.apply(Function::bit_and, 1);
  const Array count = exponent.at_least(0).at_most(parity + ((1 << bits) - 2));
  const Array inverse = base.where(parity.equals(1), 1).where(base.abs().equals(1), 0);
  Array result = base.like(1.0);
  for (int bit = 0; bit < bits; ++bit) {
    result = result.where(count.apply(Function::bit_and, 1 << bit).equals(0), result * base);
    base = base * base;
  }
  return inverse.where(exponent < 0, result);
}

}  // namespace

Value compare(Builder& b, Comparison comparison, Value left, Value right) {
  switch (comparison) {
    case Comparison::equal: return map(b, Function::equal, left, right);
    case Comparison::not_equal: return logical_not(b, map(b, Function::equal, left, right));
    case Comparison::less: return ordered(b, Function::less, left, right);
    case Comparison::less_equal: return ordered(b, Function::less_equal, left, right);
    case Comparison::greater: return ordered(b, Function::less, right, left);
    case Comparison::greater_equal: return ordered(b, Function::less_equal, right, left);
  }
  internal_error("every comparison is handled");
}

Value is_nan(Builder& b, Value x) { return compare(b, Comparison::not_equal, x, x); }

Value is_infinite(Builder& b, Value x, bool positive, bool negative) {
  if (!is_float(x.dtype()) || (!positive && !negative)) return zeros(b, DType::boolean, x.shape());
  const Array a(b, x);
  return (positive && negative ? a.abs() : a).equals(positive ? infinity : -infinity);
}

Value logical_and(Builder& b, Value left, Value right) {
  return on_truths(b, Function::bit_and, left, right);
}

Value logical_or(Builder& b, Value left, Value right) {
  return on_truths(b, Function::bit_or, left, right);
}

Value logical_xor(Builder& b, Value left, Value right) {
  return on_truths(b, Function::bit_xor, left, right);
}

Value logical_not(Builder& b, Value x) { return Array(b, x).equals(0); }

Value where(Builder& b, Value condition, Value if_true, Value if_false) {
  return map(b, Function::select, cast(b, condition, DType::boolean), if_true, if_false);
}

Value bit_not(Builder& b, Value x) {
  return map(b, Function::bit_xor, x, size_value(b, -1, x.dtype()));
}

Value sign(Builder& b, Value x) {
  const Array a(b, x);
  const Array rest = is_unsigned(x.dtype()) ? a : a.like(-1.0).where(a < 0, a);
  return a.like(1.0).where(a > 0, rest);
}

Value floor(Builder& b, Value x) { return is_float(x.dtype()) ? map(b, Function::floor, x) : x; }

Value ceil(Builder& b, Value x) { return is_float(x.dtype()) ? -(-Array(b, x)).floor() : x; }

Value round_towards_zero(Builder& b, Value x) {
  if (!is_float(x.dtype())) return x;
  const Array a(b, x);
  return a.like(ceil(b, x)).where(a < 0, a.floor());
}

Value reciprocal(Builder& b, Value x) { return Array(b, x).like(1.0) / x; }

Value reciprocal_sqrt(Builder& b, Value x) { return reciprocal(b, map(b, Function::sqrt, x)); }

Value arctangent(Builder& b, Value y, Value x) {
  const Array rise(b, y), run(b, x);
  // The reciprocal tells -0 from 0.
  const auto is_negative = [](const Array& a) { return (a < 0) | (a.like(1) / a < 0); };
  const Array ratio =
      rise.like(0).where(rise.equals(0).apply(ir::Function::bit_and, run.equals(run)), rise / run);
  const Array half_turn = rise.like(-std::numbers::pi).where(is_negative(rise), std::numbers::pi);
  return ratio.apply(ir::Function::atan) + half_turn.where(is_negative(run), 0);
}

Value floor_divide(Builder& b, Value left, Value right) {
  const Array a(b, left);
  const Array remainder = a.apply(Function::remainder, right);
  const Array carry = rounds_differently(remainder, a.like(right)).as(a->dtype());
  if (!is_float(a->dtype())) return a / right - carry;
  // Flooring a / b would be one too high where that rounds up to a whole number.
  const Array quotient = ((a - remainder) / right).apply(Function::round) - carry;
  return (a / right).where(a.like(right).equals(0), quotient);
}

Value modulo(Builder& b, Value left, Value right) {
  const Array remainder = Array(b, left).apply(Function::remainder, right);
  return (remainder + right).where(rounds_differently(remainder, remainder.like(right)), remainder);
}

Value power(Builder& b, Value base, Value exponent) {
  const DType dtype = base.dtype();
  const Array a(b, base);
  const std::optional<double> known =
      exponent.rank() <= base.rank() ? ir::scalar_of(exponent) : std::nullopt;
  if (known == 2) return a * a;
  if (known == 3) return a * a * a;
  if (is_integer(dtype) && is_integer(exponent.dtype())) {
    return integer_power(a, a.like(exponent).as(widest_integer(exponent.dtype())));
  }
  const DType working = is_float(dtype) ? working_float(dtype) : DType::float64;
  return a.as(working).apply(Function::power, cast(b, exponent, working)).as(dtype);
}

}  // namespace ferrule::ops
