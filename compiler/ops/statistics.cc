#include "compiler/ops/statistics.h"

#include <cmath>

#include "compiler/ops/array.h"
#include "compiler/ops/elementwise.h"

namespace ferrule::ops {
namespace {

using ir::Function;
using ir::Reduction;

/// Integers become float64, which holds more of them.
Array widened(Builder& b, Value x) {
  return Array(b, x).as(is_float(x.dtype()) ? working_float(x.dtype()) : DType::float64);
}

Array mean(Builder& b, const Array& x, const Axes& axes) {
  return x.like(reduce(b, x, Reduction::mean, axes, true));
}

/// Back in the type of `x`, from a reduction that kept its axes.
Value finish(Builder& b, const Array& reduced, Value x, const Axes& axes, bool keep_axes) {
  return cast(b, keep_axes ? reduced : squeeze(b, reduced, axes), x.dtype());
}

Value apply(Array x, const Affine& affine, DType dtype) {
  const auto operand = [&](Value parameter) {
    require_broadcasts_to(parameter, x);
    return x.like(parameter).as(x->dtype());
  };
  if (affine.scale) x = x * operand(*affine.scale);
  if (affine.bias) x = x + operand(*affine.bias);
  return x.as(dtype);
}

Affine for_channels(Builder& b, Affine affine, Value x) {
  for (std::optional<Value>* parameter : {&affine.scale, &affine.bias}) {
    if (!*parameter) continue;
    const Value vector = **parameter;
    require(vector.rank() == 1 && equal(vector.dim(0), x.dim(1)).decide().value_or(true),
            "expected parameters for each channel of {}, got {}", x.type(), vector.type());
    *parameter = per_channel(b, vector, x.rank());
  }
  return affine;
}

void require_channels(Value x) {
  require(x.rank() >= 2, "expected a batch and channels, got {}", x.type());
}

}  // namespace

Value any(Builder& b, Value x, const Axes& axes, bool keep_axes) {
  return reduce(b, cast(b, x, DType::boolean), Reduction::max, axes, keep_axes);
}

Value all(Builder& b, Value x, const Axes& axes, bool keep_axes) {
  return reduce(b, cast(b, x, DType::boolean), Reduction::min, axes, keep_axes);
}

Value log_sum_exp(Builder& b, Value x, const Axes& axes, bool keep_axes) {
  const Array a = widened(b, x);
  const Value largest = reduce(b, a, Reduction::max, axes, true);
  const Array shift = a.like(0.0).where(a.like(is_infinite(b, largest)), largest);
  const Array sum = (a - shift).apply(Function::exp).sum(axes, true);
  return finish(b, sum.apply(Function::log) + shift, x, axes, keep_axes);
}

Value vector_norm(Builder& b, Value x, double order, const Axes& axes, bool keep_axes) {
  require(order != 0, "a norm's order can't be 0");
  const Array a = widened(b, x);
  const Array norm = [&] {
    if (order == 1) return a.abs().sum(axes, true);
    if (order == 2) return (a * a).sum(axes, true).apply(Function::sqrt);
    if (std::isinf(order)) {
      return a.like(reduce(b, a.abs(), order > 0 ? Reduction::max : Reduction::min, axes, true));
    }
    return a.abs().apply(Function::power, order).sum(axes, true).apply(Function::power, 1 / order);
  }();
  return finish(b, norm, x, axes, keep_axes);
}

Value variance(Builder& b, Value x, const Axes& axes, double correction, bool keep_axes) {
  const Array a = widened(b, x);
  const Array deviation = a - mean(b, a, axes);
  ir::Dim count = 1;
  for (const std::int64_t axis : axes) count = count * x.dim(axis);
  const Array freedom = (a.like(size_value(b, count, a->dtype())) - correction).at_least(0);
  return finish(b, (deviation * deviation).sum(axes, true) / freedom, x, axes, keep_axes);
}

Value log_softmax(Builder& b, Value x, const Axes& axes) {
  const Array a = widened(b, x);
  const Array shifted = a - reduce(b, a, Reduction::max, axes, true);
  const Array total = shifted.apply(Function::exp).sum(axes, true);
  return (shifted - total.apply(Function::log)).as(x.dtype());
}

Normalized layer_norm(Builder& b, Value x, const Axes& axes, const Affine& affine, double epsilon) {
  const Array a = widened(b, x);
  const Array centre = mean(b, a, axes);
  const Array deviation = a - centre;
  const Value factor = reciprocal_sqrt(b, mean(b, deviation * deviation, axes) + epsilon);
  return {apply(deviation * factor, affine, x.dtype()), centre, factor};
}

Value rms_norm(Builder& b, Value x, const Axes& axes, std::optional<Value> scale, double epsilon) {
  const Array a = widened(b, x);
  return apply(a * reciprocal_sqrt(b, mean(b, a * a, axes) + epsilon), {scale}, x.dtype());
}

Value group_norm(Builder& b, Value x, std::int64_t groups, const Affine& affine, double epsilon) {
  require_channels(x);
  require(groups >= 1 && equal(x.dim(1) % groups, 0).decide().value_or(true),
          "the channels of {} don't split into {} groups", x.type(), groups);
  ir::Shape shape = x.shape();
  shape[1] = shape[1] / groups;
  shape.insert(shape.begin() + 1, groups);
  const Array grouped = widened(b, x).reshaped(shape);
  const Value result = layer_norm(b, grouped, axes_from(2, x.rank() + 1), {}, epsilon).result;
  return apply(grouped.like(result).reshaped(x.shape()), for_channels(b, affine, x), x.dtype());
}

Value instance_norm(Builder& b, Value x, const Affine& affine, double epsilon) {
  require_channels(x);
  return layer_norm(b, x, axes_from(2, x.rank()), for_channels(b, affine, x), epsilon).result;
}

Value local_response_norm(Builder& b, Value x, std::int64_t size, double alpha, double beta,
                          double bias) {
  require_channels(x);
  require(size >= 1, "expected 1 or more neighbouring channels, got {}", size);
  const Array a = widened(b, x);
  const ir::Window across{.size = size, .pad_before = (size - 1) / 2, .pad_after = size / 2};
  const ir::Dim area = product(std::span(x.shape()).subspan(2));
  const Value squares = (a * a).reshaped({x.dim(0), 1, x.dim(1), area});
  const Value energy = b.add(ir::Pool{ir::PoolKind::average, {across, {}}, false, true}, squares);
  const Array divisor = a.like(energy).reshaped(x.shape()) * alpha + bias;
  return (a / divisor.apply(Function::power, beta)).as(x.dtype());
}

}  // namespace ferrule::ops
