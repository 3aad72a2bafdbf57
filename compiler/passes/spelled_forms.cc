#include "compiler/passes/spelled_forms.h"

#include <algorithm>
#include <utility>

#include "compiler/ir/interpret.h"
#include "compiler/ops/attention.h"
#include "compiler/ops/normalisations.h"

namespace ferrule::passes {
namespace {

using ir::Builder;
using ir::Function;
using ir::is;
using ir::Reduction;
using ir::Value;
using Inputs = std::span<const Value>;

/// Takes a `Map` of two operands apart into one that meets `is_other`, and the main one, which has
/// the result's shape. The main one is first unless the function commutes.
std::optional<std::pair<Value, Value>> split_map(Value value, Function function,
                                                 const std::function<bool(Value)>& is_other) {
  if (!is(value, function)) return std::nullopt;
  const bool commutes =
      function == Function::add || function == Function::multiply || function == Function::maximum;
  for (std::size_t main = 0; main <= (commutes ? 1 : 0); ++main) {
    if (value.input(main).shape() == value.shape() && is_other(value.input(1 - main))) {
      return std::pair(value.input(main), value.input(1 - main));
    }
  }
  return std::nullopt;
}

struct WithNumber {
  Value operand;
  double number = 0;
};

std::optional<WithNumber> with_number(Value value, Function function) {
  const auto parts = split_map(value, function, [](Value x) { return scalar_of(x).has_value(); });
  return parts ? std::optional(WithNumber{parts->first, *scalar_of(parts->second)}) : std::nullopt;
}

std::optional<Value> operand_of(Value value, Function function) {
  return is(value, function) ? std::optional(value.input(0)) : std::nullopt;
}

std::optional<Value> base_of(Value value, double exponent) {
  if (exponent == 0.5 && is(value, Function::sqrt)) return value.input(0);
  if (exponent == 2 && is(value, Function::multiply) && value.input(0) == value.input(1)) {
    return value.input(0);
  }
  if (exponent < 0 && is(value, Function::divide) && scalar_of(value.input(0)) == 1.0) {
    return base_of(value.input(1), -exponent);
  }
  const std::optional<WithNumber> power = with_number(value, Function::power);
  return power && power->number == exponent ? std::optional(power->operand) : std::nullopt;
}

struct Reduced {
  Value operand;
  ops::Axes axes;

  bool operator==(const Reduced&) const = default;
};

std::optional<Reduced> reduced(Value value, Reduction kind) {
  const auto reduce = ir::match<ir::Reduce>(value);
  if (!reduce || reduce->op.kind != kind) return std::nullopt;
  return Reduced{reduce->input(0), reduce->op.axes};
}

/// `simplify` has made some means pools, and a variance is a sum over its count.
std::optional<Reduced> mean_of(Value value) {
  if (const auto pool = ir::match<ir::Pool>(value)) {
    const Value x = pool->input(0);
    ir::Pool whole{ir::PoolKind::average};
    for (const ir::Dim& extent : std::span(x.shape()).subspan(2)) {
      whole.windows.push_back({.size = extent.is_static() ? extent.value() : 0});
    }
    if (pool->op == whole) return Reduced{x, ops::axes_from(2, x.rank())};
  }
  const std::optional<WithNumber> quotient = with_number(value, Function::divide);
  std::optional<Reduced> sum = quotient ? reduced(quotient->operand, Reduction::sum) : std::nullopt;
  if (!sum) return reduced(value, Reduction::mean);
  ir::Dim count = 1;
  for (const std::int64_t axis : sum->axes) count = count * sum->operand.dim(axis);
  return count.is_static() && static_cast<double>(count.value()) == quotient->number ? sum
                                                                                     : std::nullopt;
}

/// Of x less its mean.
std::optional<Reduced> centred(Value value) {
  std::optional<Reduced> mean =
      is(value, Function::subtract) ? mean_of(value.input(1)) : std::nullopt;
  return mean && mean->operand == value.input(0) ? mean : std::nullopt;
}

/// The numerator and the radicand of a quotient by a square root.
std::optional<std::pair<Value, Value>> over_root(Value value) {
  for (const auto& [function, exponent] :
       {std::pair(Function::divide, 0.5), std::pair(Function::multiply, -0.5)}) {
    const auto parts =
        split_map(value, function, [&](Value x) { return base_of(x, exponent).has_value(); });
    if (parts) return std::pair(parts->first, *base_of(parts->second, exponent));
  }
  return std::nullopt;
}

/// Steps back over arithmetic with a constant, and gives that constant.
std::optional<Value> take_constant(Value& value, Function function) {
  const auto parts = split_map(value, function, ir::is<ir::Constant>);
  if (parts) value = parts->first;
  return parts ? std::optional(parts->second) : std::nullopt;
}

/// Whether a constant that broadcasts to `rank` is the same along all but `axes`, as a norm's own
/// scale and bias are, and a position embedding after it isn't.
bool varies_only_along(Value constant, const ops::Axes& axes, std::int64_t rank) {
  for (std::int64_t axis = rank - constant.rank(); axis < rank; ++axis) {
    if (constant.dim(axis - rank) != 1 && std::ranges::count(axes, axis) == 0) return false;
  }
  return true;
}

/// The parameter called `name` of a composite of that kind, if it has the type `T`.
template <typename T>
const T* parameter_of(Value value, std::string_view kind, std::string_view name) {
  return is_composite(value, kind) ? ir::parameter_of<T>(value, name) : nullptr;
}

/// The axes of a softmax composite.
std::optional<ops::Axes> softmax_axes(Value value) {
  const auto* axes = parameter_of<ops::Axes>(value, "softmax", "axes");
  return axes && value.inputs().size() == 1 ? std::optional(*axes) : std::nullopt;
}

bool is_filled_with(Value value, double number) {
  const Tensor* constant = constant_of(value);
  if (!constant) return false;
  const Tensor numbers = ir::convert(DType::float64, *constant);
  return std::ranges::count(numbers.elements<double>(), number) == numbers.size();
}

/// Steps back over what PyTorch's exporter adds to a softmax, which makes NaN zero.
Value before_nan_is_cleared(Value value) {
  if (!is(value, Function::select) || scalar_of(value.input(1)) != 0.0) return value;
  const Value kept = value.input(2);
  const std::optional<WithNumber> negation = with_number(value.input(0), Function::equal);
  const bool tests_nan = negation && negation->number == 0 &&
                         is(negation->operand, Function::equal) &&
                         std::ranges::count(negation->operand.inputs(), kept) == 2;
  return tests_nan ? kept : value;
}

}  // namespace

std::optional<SpelledForm> match_softmax(Value result) {
  const std::optional<Reduced> sum =
      is(result, Function::divide) ? reduced(result.input(1), Reduction::sum) : std::nullopt;
  if (!sum || sum->operand != result.input(0)) return std::nullopt;
  std::optional<Value> x = operand_of(sum->operand, Function::exp);
  if (!x) return std::nullopt;
  if (is(*x, Function::subtract) &&
      reduced(x->input(1), Reduction::max) == Reduced{x->input(0), sum->axes}) {
    x = x->input(0);
  }
  return SpelledForm{
      {*x}, [axes = sum->axes](Builder& b, Inputs in) { return ops::softmax(b, in[0], axes); }};
}

std::optional<SpelledForm> match_log_softmax(Value result) {
  const std::optional<Value> softmax = operand_of(result, Function::log);
  const std::optional<ops::Axes> axes = softmax ? softmax_axes(*softmax) : std::nullopt;
  if (!axes) return std::nullopt;
  return SpelledForm{{softmax->input(0)},
                     [axes](Builder& b, Inputs in) { return ops::log_softmax(b, in[0], *axes); }};
}

std::optional<SpelledForm> match_layer_or_rms_norm(Value result) {
  const std::optional<Value> bias = take_constant(result, Function::add);
  const std::optional<Value> scale = take_constant(result, Function::multiply);
  const auto quotient = over_root(result);
  const auto padded = quotient ? with_number(quotient->second, Function::add) : std::nullopt;
  const std::optional<Reduced> mean = padded ? mean_of(padded->operand) : std::nullopt;
  const std::optional<Value> squared = mean ? base_of(mean->operand, 2) : std::nullopt;
  if (!squared) return std::nullopt;

  // The deviation may be computed twice, once for the variance and once for the result.
  const std::optional<Reduced> deviation = centred(quotient->first);
  const bool is_layer_norm =
      deviation && deviation == centred(*squared) && deviation->axes == mean->axes;
  if (!is_layer_norm && (bias || *squared != quotient->first)) return std::nullopt;
  for (const std::optional<Value>& constant : {scale, bias}) {
    if (constant && !varies_only_along(*constant, mean->axes, result.rank())) return std::nullopt;
  }

  SpelledForm form{{is_layer_norm ? deviation->operand : *squared}};
  if (scale) form.inputs.push_back(*scale);
  if (bias) form.inputs.push_back(*bias);
  form.make = [=, axes = mean->axes, epsilon = padded->number](Builder& b, Inputs in) {
    const ops::Affine affine{scale ? std::optional(in[1]) : std::nullopt,
                             bias ? std::optional(in.back()) : std::nullopt};
    return is_layer_norm ? ops::layer_norm(b, in[0], axes, affine, epsilon).result
                         : ops::rms_norm(b, in[0], axes, affine.scale, epsilon);
  };
  return form;
}

std::optional<SpelledForm> match_l2_norm(Value result) {
  if (!is(result, Function::divide)) return std::nullopt;
  const Value x = result.input(0);
  Value divisor = result.input(1);
  if (is<ir::Broadcast>(divisor) && divisor.shape() == x.shape()) divisor = divisor.input(0);
  const std::optional<WithNumber> floored = with_number(divisor, Function::maximum);
  const std::optional<Value> total = base_of(floored ? floored->operand : divisor, 0.5);
  const std::optional<Reduced> sum = total ? reduced(*total, Reduction::sum) : std::nullopt;
  if (!sum || base_of(sum->operand, 2) != x) return std::nullopt;
  const double floor = floored ? floored->number : 0;
  return SpelledForm{{x}, [axes = sum->axes, floor](Builder& b, Inputs in) {
                       return ops::lp_norm(b, in[0], 2, axes, floor);
                     }};
}

std::optional<SpelledForm> match_group_norm(Value result) {
  if (!is<ir::Reshape>(result) || result.rank() < 2) return std::nullopt;
  const Value norm = result.input(0);
  const auto* epsilon = parameter_of<double>(norm, "instance_norm", "epsilon");
  if (!epsilon || norm.inputs().size() != 3 || !is_filled_with(norm.input(1), 1) ||
      !is_filled_with(norm.input(2), 0) || !is<ir::Reshape>(norm.input(0)) || norm.rank() != 3) {
    return std::nullopt;
  }
  const Value x = norm.input(0).input(0);
  const ir::Dim& groups = norm.dim(1);
  if (x.type() != result.type() || x.dim(0) != norm.dim(0) || !groups.is_static() || groups == 0 ||
      x.dim(1) % groups != 0) {
    return std::nullopt;
  }
  return SpelledForm{{x}, [count = groups.value(), epsilon = *epsilon](Builder& b, Inputs in) {
                       return ops::group_norm(b, in[0], count, {}, epsilon);
                     }};
}

std::optional<SpelledForm> match_attention(Value result) {
  // A product by constant weights is a linear layer.
  const auto is_product = [](Value value) {
    return is<ir::MatMul>(value) && value.inputs().size() == 2 && !is<ir::Constant>(value.input(1));
  };
  if (!is_product(result)) return std::nullopt;
  const Value weights = before_nan_is_cleared(result.input(0));
  if (softmax_axes(weights) != ops::Axes{weights.rank() - 1}) return std::nullopt;

  constexpr std::size_t most_masks = 4;
  const auto without_scale = [](Value scores) {
    if (const auto product = with_number(scores, Function::multiply)) return *product;
    const std::optional<WithNumber> quotient = with_number(scores, Function::divide);
    return quotient ? WithNumber{quotient->operand, 1 / quotient->number} : WithNumber{scores, 1};
  };
  std::vector<Value> masks;
  Value scores = weights.input(0);
  while (masks.size() < most_masks) {
    const auto parts = split_map(scores, Function::add, [&](Value mask) {
      return !is_product(without_scale(mask).operand) || mask.shape() != scores.shape();
    });
    if (!parts) break;
    scores = parts->first;
    masks.insert(masks.begin(), parts->second);
  }
  const auto [product, scale] = without_scale(scores);
  if (!is_product(product)) return std::nullopt;

  SpelledForm form{{product.input(0), product.input(1), result.input(1)}};
  form.inputs.insert(form.inputs.end(), masks.begin(), masks.end());
  form.make = [scale](Builder& b, Inputs in) {
    const ops::AttentionOptions options{
        .masks = {in.begin() + 3, in.end()}, .scale = scale, .keys_are_columns = true};
    return ops::attention(b, in[0], in[1], in[2], options).result;
  };
  return form;
}

}  // namespace ferrule::passes
