// Elementwise arithmetic, comparisons and logic.
#include <limits>
#include <numbers>

#include "compiler/import/pt2/operators.h"
#include "compiler/ops/activations.h"
#include "compiler/ops/elementwise.h"

namespace ferrule::pt2 {
namespace {

using ops::Comparison;

/// A node's operands in the one type that PyTorch computes in: 16-bit floats are widened, and
/// integers become floats if the result is one.
class Promoted {
 public:
  Promoted(Builder& b, Call& call, std::initializer_list<std::string_view> names)
      : b_(b), call_(call), common_(call.common_type(names)) {
    if (is_float(call.result().dtype)) common_ = promote(common_, call.result().dtype);
  }

  Array operator[](std::string_view name) const {
    const Array operand(b_, call_.value(name));
    if (!is_float(common_)) return operand.as(common_);
    return (operand->rank() == 0 ? operand : operand.as(common_)).as(ops::working_float(common_));
  }

  /// `operand` times the optional argument `factor`.
  Array scaled(const Array& operand, std::string_view factor) const {
    return call_.has(factor) ? operand * (*this)[factor] : operand;
  }

 private:
  Builder& b_;
  Call& call_;
  DType common_;
};

Array operand(Builder& b, Call& c) { return Promoted(b, c, {"self"})["self"]; }

template <Function function>
Value unary(Builder& b, Call& c) {
  return operand(b, c).apply(function);
}

template <Value (*function)(Builder&, Value)>
Value unary_of(Builder& b, Call& c) {
  return function(b, operand(b, c));
}

/// On bools, it is `logical` instead.
template <Function function, Function logical = function>
Value binary(Builder& b, Call& c) {
  const Promoted x(b, c, {"self", "other"});
  const Array left = x["self"];
  return left.apply(left->dtype() == DType::boolean ? logical : function,
                    x.scaled(x["other"], "alpha"));
}

template <Value (*function)(Builder&, Value, Value)>
Value binary_of(Builder& b, Call& c) {
  const Promoted x(b, c, {"self", "other"});
  const Value left = x["self"];
  return function(b, left, x["other"]);
}

template <Value (*function)(Builder&, Value, Value)>
Value logical(Builder& b, Call& c) {
  const Value left = c.self();
  return function(b, left, c.value("other"));
}

template <Comparison comparison>
Value compare(Builder& b, Call& c) {
  const DType dtype = c.common_type({"self", "other"});
  const Value left = ops::cast(b, c.self(), dtype);
  return ops::compare(b, comparison, left, ops::cast(b, c.value("other"), dtype));
}

Value divide(Builder& b, Call& c) {
  const std::optional<std::string> rounding = c.text("rounding_mode");
  if (rounding == "floor") return binary_of<ops::floor_divide>(b, c);
  const Value quotient = binary<Function::divide>(b, c);
  return rounding ? ops::round_towards_zero(b, quotient) : quotient;
}

Value reverse_subtract(Builder& b, Call& c) {
  const Promoted x(b, c, {"self", "other"});
  const Array taken = x.scaled(x["self"], "alpha");
  return x["other"] - taken;
}

Value power(Builder& b, Call& c) {
  const Promoted x(b, c, {"self", "exponent"});
  const Value base = x["self"];
  const Value exponent = c.value("exponent");
  return ops::power(b, base, exponent.rank() == 0 ? exponent : Value(x["exponent"]));
}

Value clamp(Builder& b, Call& c) {
  const Promoted x(b, c, {"self", "min", "max"});
  const auto limit = [&](std::string_view name) {
    return c.has(name) ? std::optional<Value>(x[name]) : std::nullopt;
  };
  const Value input = x["self"];
  const std::optional<Value> low = limit("min");
  return ops::clip(b, input, low, limit("max"));
}

Value where(Builder& b, Call& c) {
  if (c.node().arguments.size() == 1) return true_indices(b, c);
  const Value condition = c.value("condition");
  const Value if_true = c.self_as_result();
  return ops::where(b, condition, if_true, ops::cast(b, c.value("other"), if_true.dtype()));
}

Value masked_fill(Builder& b, Call& c) {
  const Value x = c.self();
  return Array(b, c.value("value")).as(x.dtype()).where({b, c.value("mask")}, x);
}

Value interpolate(Builder& b, Call& c) {
  const Promoted x(b, c, {"self", "end", "weight"});
  const Array start = x["self"];
  return start + x.scaled(x["end"] - start, "weight");
}

template <Function function>
Value add_combined(Builder& b, Call& c) {
  const Promoted x(b, c, {"self", "tensor1", "tensor2"});
  const Array term = x.scaled(x["tensor1"], "value").apply(function, x["tensor2"]);
  return x["self"] + term;
}

Value logit(Builder& b, Call& c) {
  Array x = operand(b, c);
  if (c.has("eps")) x = x.at_least(c.number("eps")).at_most(1 - c.number("eps"));
  return (x / (x.like(1) - x)).apply(Function::log);
}

double largest_float(DType dtype) {
  if (dtype == DType::float16) return 0x1.ffcp15;
  if (dtype == DType::bfloat16) return 0x1.fep127;
  return dtype == DType::float32 ? std::numeric_limits<float>::max()
                                 : std::numeric_limits<double>::max();
}

Value replace_non_finite(Builder& b, Call& c) {
  const Array x(b, c.self());
  const double largest = largest_float(x->dtype());
  const double high = c.number("posinf", largest);
  const double low = c.number("neginf", -largest);
  const double undefined = c.number("nan", 0);
  if (!is_float(x->dtype())) return x;
  const Array bounded = x.like(high).where(x > largest, x.like(low).where(x < -largest, x));
  return bounded.where(x.equals(x), undefined);
}

Value is_finite(Builder& b, Call& c) {
  const Array is_nan(b, ops::is_nan(b, c.self()));
  return ops::logical_not(b, is_nan | ops::is_infinite(b, c.self()));
}

Value round(Builder& b, Call& c) {
  const Array x = operand(b, c);
  return is_float(x->dtype()) ? x.apply(Function::round) : x;
}

Value fraction(Builder& b, Call& c) {
  const Array x = operand(b, c);
  return x - ops::round_towards_zero(b, x);
}

template <int base>
Value logarithm(Builder& b, Call& c) {
  return operand(b, c).apply(Function::log) / (base == 2 ? std::numbers::ln2 : std::numbers::ln10);
}

constexpr Operator arithmetic_table[] = {
    {"abs", unary<Function::abs>},
    {"neg", unary<Function::negate>},
    {"sqrt", unary<Function::sqrt>},
    {"exp", unary<Function::exp>},
    {"expm1", unary<Function::expm1>},
    {"log", unary<Function::log>},
    {"log1p", unary<Function::log1p>},
    {"erf", unary<Function::erf>},
    {"sin", unary<Function::sin>},
    {"cos", unary<Function::cos>},
    {"tan", unary<Function::tan>},
    {"asin", unary<Function::asin>},
    {"acos", unary<Function::acos>},
    {"atan", unary<Function::atan>},
    {"sinh", unary<Function::sinh>},
    {"cosh", unary<Function::cosh>},
    {"tanh", unary<Function::tanh>},
    {"asinh", unary<Function::asinh>},
    {"acosh", unary<Function::acosh>},
    {"atanh", unary<Function::atanh>},
    {"sigmoid", unary_of<ops::sigmoid>},
    {"sign sgn", unary_of<ops::sign>},
    {"floor", unary_of<ops::floor>},
    {"ceil", unary_of<ops::ceil>},
    {"trunc", unary_of<ops::round_towards_zero>},
    {"reciprocal", unary_of<ops::reciprocal>},
    {"rsqrt", unary_of<ops::reciprocal_sqrt>},
    {"bitwise_not", unary_of<ops::bit_not>},
    {"logical_not", unary_of<ops::logical_not>},
    {"isnan", unary_of<ops::is_nan>},
    {"isinf", [](Builder& b, Call& c) { return ops::is_infinite(b, c.self()); }},
    {"isfinite", is_finite},
    {"nan_to_num", replace_non_finite},
    {"round", round},
    {"frac", fraction},
    {"log2", logarithm<2>},
    {"log10", logarithm<10>},
    {"logit", logit},
    {"exp2",
     [](Builder& b, Call& c) {
       const Array x = operand(b, c);
       return ops::power(b, x.like(2), x);
     }},
    {"erfc", [](Builder& b, Call& c) -> Value { return -operand(b, c).apply(Function::erf) + 1; }},
    {"square",
     [](Builder& b, Call& c) -> Value {
       const Array x(b, c.self_as_result());
       return x * x;
     }},

    {"add", binary<Function::add, Function::bit_or>},
    {"sub subtract", binary<Function::subtract>},
    {"rsub", reverse_subtract},
    {"mul multiply", binary<Function::multiply, Function::bit_and>},
    {"div divide true_divide", divide},
    {"floor_divide", binary_of<ops::floor_divide>},
    {"remainder", binary_of<ops::modulo>},
    {"fmod", binary<Function::remainder>},
    {"pow", power},
    {"atan2", binary_of<ops::arctangent>},
    {"minimum", minimum},
    {"maximum", maximum},
    {"clamp clip clamp_min clamp_max", clamp},
    {"lerp", interpolate},
    {"addcmul", add_combined<Function::multiply>},
    {"addcdiv", add_combined<Function::divide>},

    {"bitwise_and __and__", binary<Function::bit_and>},
    {"bitwise_or __or__", binary<Function::bit_or>},
    {"bitwise_xor __xor__", binary<Function::bit_xor>},
    {"bitwise_left_shift __lshift__", binary<Function::shift_left>},
    {"bitwise_right_shift __rshift__", binary<Function::shift_right>},
    {"logical_and", logical<ops::logical_and>},
    {"logical_or", logical<ops::logical_or>},
    {"logical_xor", logical<ops::logical_xor>},
    {"eq", compare<Comparison::equal>},
    {"ne not_equal", compare<Comparison::not_equal>},
    {"lt less", compare<Comparison::less>},
    {"le less_equal", compare<Comparison::less_equal>},
    {"gt greater", compare<Comparison::greater>},
    {"ge greater_equal", compare<Comparison::greater_equal>},
    {"where", where},
    {"masked_fill", masked_fill},
};

}  // namespace

Value minimum(Builder& b, Call& c) { return binary<Function::minimum, Function::bit_and>(b, c); }

Value maximum(Builder& b, Call& c) { return binary<Function::maximum, Function::bit_or>(b, c); }

std::span<const Operator> arithmetic_operators() { return arithmetic_table; }

}  // namespace ferrule::pt2
