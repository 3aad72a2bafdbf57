#include "compiler/ops/integer_rows.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/ops/arrange.h"
#include "compiler/ops/array.h"
#include "compiler/ops/attention.h"
#include "compiler/ops/composite.h"
#include "hw/isa/curve.h"

namespace ferrule::ops {
namespace {

constexpr double largest_int32 = std::numeric_limits<std::int32_t>::max();

/// The exponential of a score this far below the largest is zero, even in 16 bits.
constexpr double exponential_reach = 16;

/// Scores have room for a bias of this size either way.
constexpr double bias_room = 32;

/// No head's scores are finer than this share of another's, so that one bias serves all.
constexpr float finest_head = 1.0F / 32;

Array stored(Builder& b, Value x, DType dtype) {
  return Array(b, b.add(ir::Bitcast{x.dtype()}, x)).as(dtype);
}

Value in_format(const Array& x, const ir::Quantization& format) {
  return x.builder().add(ir::Bitcast{x->dtype(), format}, Value(x));
}

Array within_int16(const Array& x) { return x.at_least(-32768).at_most(32767); }

bool has_plain_zero(const ir::Type& type, DType dtype) {
  return type.dtype == dtype && type.quantization && type.quantization->zero_points == 0;
}

void require_row_input(const ir::Type& x, std::int64_t axis) {
  require(has_plain_zero(x, DType::int16) && !x.scaled_axis() && x.rank() >= 1 &&
              x.dim(axis).is_static() && x.dim(axis) != 0,
          "expected rows of int16 with one scale and a zero point of 0, got {}", x);
}

ir::ScaleRows scaled_to(const ir::Requantize& rounding) {
  return {rounding.quantization, rounding.min, rounding.max, rounding.dtype};
}

ir::Parameters with_bounds(ir::Parameters parameters, const ir::Requantize& rounding) {
  if (rounding.min) parameters.push_back({"min", static_cast<double>(*rounding.min)});
  if (rounding.max) parameters.push_back({"max", static_cast<double>(*rounding.max)});
  return parameters;
}

NormPlan plan_norm(const ir::Type& x, const RowNorm& norm, std::vector<std::int64_t> signs,
                   const ir::Requantize& rounding) {
  require_row_input(x, norm.axis);
  require(x.dim(norm.axis) == std::ssize(signs) &&
              std::ranges::all_of(signs, [](std::int64_t sign) { return sign >= -1 && sign <= 1; }),
          "expected a sign for each channel of {}", x);
  const auto channels = static_cast<double>(signs.size());
  const double step = x.quantization->scale();
  NormPlan plan{.norm = norm,
                .signs = std::move(signs),
                .row_sums = {{static_cast<float>(1 / channels)}},
                .mean = {.quantization = {{1}}, .dtype = DType::int16},
                .scaled = {{static_cast<float>(std::sqrt(channels))}},
                .result = scaled_to(rounding)};
  plan.floor = static_cast<std::int32_t>(
      std::clamp(std::round(channels * norm.epsilon / (step * step)),
                 static_cast<double>(plan.result.least_total(plan.scaled, true)), largest_int32));
  return plan;
}

/// The largest exponential is `peak`.
ir::Curve exponential_curve(double peak) {
  constexpr auto step = static_cast<float>(exponential_reach / 32768);
  std::vector<std::int16_t> knots;
  for (int i = 0; i <= isa::curve_segments; ++i) {
    const double argument = std::min(isa::curve_knot(i), 0) * double{step};
    knots.push_back(static_cast<std::int16_t>(std::lround(32767 * std::exp(argument))));
  }
  return {.argument = {{step}},
          .knots = Tensor::of({std::ssize(knots)}, knots),
          .knot_format = {{1.0F / 32767}},
          .quantization = {{static_cast<float>(1 / peak)}},
          .dtype = DType::int16};
}

SoftmaxPlan plan_softmax(const ir::Type& x, const ir::Requantize& rounding) {
  require_row_input(x, -1);
  return {.exponential = exponential_curve(32767), .scaled = {{1}}, .result = scaled_to(rounding)};
}

struct Exponentials {
  Value values;   ///< With a scale of 1.
  Value factors;  ///< For their rows' sums.
};

Exponentials exponentials(Builder& b, Value scores, const SoftmaxPlan& plan) {
  const Array x = stored(b, scores, DType::int32);
  Array start = within_int16(-x.like(reduce(b, x, ir::Reduction::max, {-1}, true)));
  if (plan.ceiling) start = start.at_most(*plan.ceiling);
  const Value powers = b.add(plan.exponential, in_format(x + start, *scores.type().quantization));
  return {b.add(ir::Bitcast{DType::int16, ir::Quantization{{1}}}, powers),
          b.add(ir::Inverse{}, Value(stored(b, powers, DType::int64).sum({-1}, true)))};
}

/// The scores cover the largest that their operands could give. That needs no calibration, and
/// their steps are still finer than the noise that rounding those operands has made.
std::vector<float> score_scales(const ir::Type& queries, Heads heads, bool has_bias) {
  const std::int64_t features = queries.dim(2).value() / heads.count;
  std::vector<float> scales;
  for (std::int64_t head = 0; head < heads.count; ++head) {
    const double largest =
        128.0 * 128 * static_cast<double>(features) * queries.quantization->scale(head * features);
    // With a bias, the lowest quarter is kept for hidden keys.
    const double reach =
        has_bias ? (largest + bias_room + exponential_reach) * 4 / 3 : largest + exponential_reach;
    scales.push_back(static_cast<float>(reach / 32767));
  }
  const float finest = std::ranges::max(scales) * finest_head;
  for (float& scale : scales) scale = std::max(scale, finest);
  return scales;
}

void require_attention_inputs(std::span<const Value> in, Heads heads) {
  require(in.size() >= 3 && in.size() <= 4, "attention takes 3 or 4 inputs, not {}", in.size());
  for (std::size_t i = 0; i < 3; ++i) {
    const ir::Type& x = in[i].type();
    require(has_plain_zero(x, DType::int8) && x.rank() == 3 && x.scaled_axis().value_or(2) == 2 &&
                x.dim(0) == in[0].dim(0) && x.dim(2).is_static() && x.dim(2) != 0 &&
                x.dim(2) % (i == 0 ? heads.count : heads.key_count) == 0 &&
                x.dim(1).range().max < ir::Range::unbounded,
            "expected int8 of [batch, sequence, heads * features] with zero points of 0, got {}",
            x);
  }
  const ir::Dim& keys = in[1].dim(1);
  require(in[2].dim(1) == keys && in[0].dim(2) / heads.count == in[1].dim(2) / heads.key_count,
          "the keys {} don't suit the queries {} and values {}", in[1].type(), in[0].type(),
          in[2].type());
  require(in.size() == 4 || keys.is_static(), "attention on {} keys needs a bias", keys);
  if (in.size() == 3) return;
  const ir::Type& bias = in[3].type();
  require(bias.rank() == 4 && (bias.dim(2) == 1 || bias.dim(2) == heads.count) &&
              (bias.dim(3) == 1 || bias.dim(3) == in[0].dim(1)) &&
              bias == ir::Type{DType::int16,
                               {in[0].dim(0), keys.range().max, bias.dim(2), bias.dim(3)},
                               ir::Quantization{{bias_scale(in[0].type(), heads)}}},
          "the bias {} doesn't suit the queries {}", bias, in[0].type());
}

AttentionPlan plan_attention(std::span<const Value> in, Heads heads,
                             const ir::Requantize& rounding) {
  require_attention_inputs(in, heads);
  const bool has_bias = in.size() == 4;
  const std::int64_t features = in[0].dim(2).value() / heads.count;
  const std::int64_t width = in[2].dim(2).value() / heads.key_count;
  AttentionPlan plan{.heads = heads,
                     .products = {.axis = 1},
                     .scores = {.quantization = {score_scales(in[0].type(), heads, has_bias), 0, 1},
                                .dtype = DType::int16}};
  ir::Quantization mixed{.axis = 2};
  for (std::int64_t head = 0; head < heads.count; ++head) {
    plan.products.scales.push_back(in[0].type().quantization->scale(head * features));
    for (std::int64_t c = 0; c < width; ++c) {
      mixed.scales.push_back(in[2].type().quantization->scale(heads.key_head(head) * width + c));
    }
  }
  // However many keys have the largest score, the sum of their values must fit int32.
  const auto keys = static_cast<double>(std::max<std::int64_t>(in[1].dim(1).range().max, 1));
  plan.softmax = {.exponential = exponential_curve(
                      std::min(32767.0, std::floor(largest_int32 / 128 / keys) - 1)),
                  .ceiling = has_bias ? std::optional(3 * 32768 / 4 - 1) : std::nullopt,
                  .scaled = std::move(mixed),
                  .result = scaled_to(rounding)};
  return plan;
}

Value attend_in_integers(Builder& b, std::span<const Value> in, const AttentionPlan& plan) {
  const Heads heads = plan.heads;
  const ir::Dim &batch = in[0].dim(0), &queries = in[0].dim(1), &keys = in[1].dim(1);
  const auto by_head = [&](Value x, std::int64_t count) {
    return split_heads(b, b.add(ir::Bitcast{DType::int8, ir::Quantization{{1}}}, x), count);
  };
  // The rows of the heads that share keys are stacked, so nothing is repeated.
  const auto times = [&](Value left, Value right) {
    const ir::Shape stacked = {batch, heads.key_count, heads.count / heads.key_count * queries,
                               left.dim(3)};
    const Value sums = b.add(ir::MatMul{}, b.add(ir::Reshape{stacked}, left), right);
    return stored(b, sums, DType::int32).reshaped({batch, heads.count, queries, right.dim(3)});
  };

  std::vector<Value> terms = {in_format(
      times(by_head(in[0], heads.count), swap_axes(b, by_head(in[1], heads.key_count), 2, 3)),
      plan.products)};
  if (in.size() == 4) {
    const Value bias = b.add(ir::Transpose{{0, 2, 3, 1}}, b.add(ir::Slice{1, 0, keys}, in[3]));
    terms.push_back(b.add(ir::Broadcast{terms[0].shape()}, bias));
  }
  const auto [powers, factors] = exponentials(b, b.add(plan.scores, terms), plan.softmax);
  const Array mixed = times(powers, by_head(in[2], heads.key_count));
  return b.add(plan.softmax.result,
               in_format(mixed.like(join_heads(b, mixed)), plan.softmax.scaled),
               join_heads(b, b.add(ir::Broadcast{mixed->shape()}, factors)));
}

}  // namespace

bool is_integer_row(Value value) {
  return is_composite(value, integer_norm_kind) || is_composite(value, integer_softmax_kind) ||
         is_composite(value, integer_attention_kind);
}

Value integer_norm(Builder& b, Value x, const RowNorm& norm, const std::vector<std::int64_t>& signs,
                   const ir::Requantize& rounding) {
  const NormPlan plan = plan_norm(x.type(), norm, signs, rounding);
  ir::Parameters parameters = with_bounds(parameters_of(norm), rounding);
  parameters.push_back({"signs", signs});
  return composite(b, std::string(integer_norm_kind), parameters, x, [&](Builder& body, Value own) {
    Array row = stored(body, own, DType::int32);
    if (norm.is_centred) {
      const Value mean = body.add(plan.mean, in_format(-row.sum({norm.axis}, true), plan.row_sums));
      row = within_int16(row + stored(body, mean, DType::int32));
    }
    const Array total = (row * row).as(DType::int64).sum({norm.axis}, true) + plan.floor;
    Extents shape(x.rank() - norm.axis, 1);
    shape.front() = std::ssize(signs);
    const Value each = body.constant(Tensor::of<std::int32_t>(shape, {signs.begin(), signs.end()}));
    return body.add(plan.result, in_format(row * each, plan.scaled),
                    body.add(ir::Inverse{.takes_root = true}, Value(total)));
  });
}

double finest_norm_input(const RowNorm& norm, std::int64_t channels) {
  return std::sqrt(static_cast<double>(channels) * norm.epsilon / largest_int32);
}

Value integer_softmax(Builder& b, Value x, const ir::Requantize& rounding) {
  const SoftmaxPlan plan = plan_softmax(x.type(), rounding);
  return composite(b, std::string(integer_softmax_kind), with_bounds({}, rounding), x,
                   [&](Builder& body, Value own) {
                     const auto [powers, factors] = exponentials(body, own, plan);
                     return body.add(plan.result, powers, factors);
                   });
}

Value integer_attention(Builder& b, Value queries, Value keys, Value values,
                        std::optional<Value> bias, Heads heads, const ir::Requantize& rounding) {
  std::vector<Value> inputs = {queries, keys, values};
  if (bias) inputs.push_back(*bias);
  const AttentionPlan plan = plan_attention(inputs, heads, rounding);
  return composites(b, std::string(integer_attention_kind),
                    with_bounds(parameters_of(heads), rounding), inputs,
                    [&](Builder& body, std::span<const Value> in) {
                      return std::vector{attend_in_integers(body, in, plan)};
                    })[0];
}

/// Twice the scores' reach takes any score to their least. A power of two lets layers share a mask.
float bias_scale(const ir::Type& queries, Heads heads) {
  return std::exp2(std::ceil(std::log2(2 * std::ranges::max(score_scales(queries, heads, true)))));
}

ir::Requantize rounding_of(Value value) {
  require(ir::is_activation_width(value.dtype()) && value.type().quantization,
          "expected {} to give quantized int8 or int16", ir::describe(value));
  const auto bound = [&](std::string_view name) -> std::optional<std::int32_t> {
    const auto* number = ir::parameter_of<double>(value, name);
    if (number == nullptr) return std::nullopt;
    require(ir::stored_range(value.dtype()).contains(std::llround(*number)), "{} has a bound of {}",
            ir::describe(value), *number);
    return static_cast<std::int32_t>(*number);
  };
  return {*value.type().quantization, bound("min"), bound("max"), value.dtype()};
}

NormPlan norm_plan(Value value) {
  const auto* signs = ir::parameter_of<std::vector<std::int64_t>>(value, "signs");
  require(signs != nullptr && value.inputs().size() == 1 && value.shape() == value.input(0).shape(),
          "{} isn't a norm with 'signs'", ir::describe(value));
  return plan_norm(value.input(0).type(), row_norm_of(value), *signs, rounding_of(value));
}

SoftmaxPlan softmax_plan(Value value) {
  require(value.inputs().size() == 1 && value.shape() == value.input(0).shape(),
          "{} isn't a softmax", ir::describe(value));
  return plan_softmax(value.input(0).type(), rounding_of(value));
}

AttentionPlan attention_plan(Value value) {
  AttentionPlan plan = plan_attention(value.inputs(), heads_of(value), rounding_of(value));
  const Value queries = value.input(0);
  require(value.shape() ==
              ir::Shape{queries.dim(0), queries.dim(1), std::ssize(plan.softmax.scaled.scales)},
          "{} gives {}, which attention doesn't", ir::describe(value), value.type());
  return plan;
}

}  // namespace ferrule::ops
