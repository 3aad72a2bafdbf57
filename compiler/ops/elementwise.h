// Comparisons, logic and arithmetic beyond the IR's own functions. Operands broadcast together and,
// unless it says otherwise, have one element type.
#pragma once

#include "compiler/ops/arithmetic.h"

namespace ferrule::ops {

enum class Comparison { equal, not_equal, less, less_equal, greater, greater_equal };

/// With a NaN, only `not_equal` holds. False is less than true.
Value compare(Builder& b, Comparison comparison, Value left, Value right);
Value is_nan(Builder& b, Value x);
Value is_infinite(Builder& b, Value x, bool positive = true, bool negative = true);

/// These take any types, and count what isn't zero as true.
Value logical_and(Builder& b, Value left, Value right);
Value logical_or(Builder& b, Value left, Value right);
Value logical_xor(Builder& b, Value left, Value right);
Value logical_not(Builder& b, Value x);
Value where(Builder& b, Value condition, Value if_true, Value if_false);

/// Of an integer or bool.
Value bit_not(Builder& b, Value x);

/// -1, 0 or 1, or NaN for NaN.
Value sign(Builder& b, Value x);
/// These three give an integer back unchanged.
Value floor(Builder& b, Value x);
Value ceil(Builder& b, Value x);
Value round_towards_zero(Builder& b, Value x);

Value reciprocal(Builder& b, Value x);
Value reciprocal_sqrt(Builder& b, Value x);

/// The angle of the point (x, y), from -pi to pi.
Value arctangent(Builder& b, Value y, Value x);

/// Python's `//` and `%`: the quotient rounds down, and the remainder has the divisor's sign.
Value floor_divide(Builder& b, Value left, Value right);
Value modulo(Builder& b, Value left, Value right);

/// Has the type of `base`; `exponent` may have any. Powers of integers by integers are exact
/// unless they overflow.
Value power(Builder& b, Value base, Value exponent);

}  // namespace ferrule::ops
