#include "compiler/ops/normalisations.h"

#include <utility>

#include "compiler/ops/array.h"
#include "compiler/ops/composite.h"
#include "compiler/ops/elementwise.h"
#include "compiler/ops/statistics.h"

namespace ferrule::ops {
namespace {

using ir::Function;
using ir::Reduction;

ir::Parameter over(const Axes& axes, Value x) { return {"axes", resolve_axes(axes, x.rank())}; }

/// Composites of `x` and what `affine` has.
std::vector<Value> with_affine(
    Builder& b, const std::string& kind, ir::Parameters parameters, Value x, const Affine& affine,
    const std::function<std::vector<Value>(const Array&, const Affine&)>& formula) {
  std::vector<Value> inputs = {x};
  if (affine.scale) inputs.push_back(*affine.scale);
  if (affine.bias) inputs.push_back(*affine.bias);
  parameters.push_back(
      {"inputs", fmt::format("x{}{}", affine.scale ? " scale" : "", affine.bias ? " bias" : "")});
  return composites(b, kind, parameters, inputs, [&](Builder& body, std::span<const Value> own) {
    return formula({body, own[0]}, {affine.scale ? std::optional(own[1]) : std::nullopt,
                                    affine.bias ? std::optional(own.back()) : std::nullopt});
  });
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

Normalized standardize(const Array& x, const Axes& axes, const Affine& affine, double epsilon) {
  const Array a = widened(x);
  const Array centre = a.mean(axes);
  const Array deviation = a - centre;
  const Value factor = reciprocal_sqrt(x.builder(), (deviation * deviation).mean(axes) + epsilon);
  return {apply(deviation * factor, affine, x->dtype()), centre, factor};
}

Affine for_channels(Affine affine, const Array& x) {
  for (std::optional<Value>* parameter : {&affine.scale, &affine.bias}) {
    if (!*parameter) continue;
    const Value vector = **parameter;
    require(vector.rank() == 1 && equal(vector.dim(0), x->dim(1)).decide().value_or(true),
            "expected parameters for each channel of {}, got {}", x->type(), vector.type());
    *parameter = per_channel(x.builder(), vector, x->rank());
  }
  return affine;
}

void require_channels(Value x) {
  require(x.rank() >= 2, "expected a batch and channels, got {}", x.type());
}

}  // namespace

Value softmax(Builder& b, Value x, const Axes& axes) {
  return composite(b, "softmax", {over(axes, x)}, x, [&](Builder& body, Value own) {
    const Array a(body, own);
    const Array weights = (a - reduce(body, a, Reduction::max, axes, true)).apply(Function::exp);
    return weights / weights.sum(axes, true);
  });
}

Value log_softmax(Builder& b, Value x, const Axes& axes) {
  return composite(b, "log_softmax", {over(axes, x)}, x, [&](Builder& body, Value own) {
    const Array a = widened({body, own});
    const Array shifted = a - reduce(body, a, Reduction::max, axes, true);
    const Array total = shifted.apply(Function::exp).sum(axes, true);
    return (shifted - total.apply(Function::log)).as(x.dtype());
  });
}

Value masked_softmax(Builder& b, Value x) {
  const ir::Parameters parameters = {over({-1}, x), {"hidden_rows", "zero"}};
  return composite(b, "softmax", parameters, x, [](Builder& body, Value own) {
    const Array a(body, own);
    const Array largest(body, reduce(body, a, Reduction::max, {-1}, true));
    const Array is_hidden = largest.equals(-infinity);
    const Array powers = (a - largest.like(0).where(is_hidden, largest)).apply(Function::exp);
    return powers / powers.like(1).where(is_hidden, powers.sum({-1}, true));
  });
}

Affine affine_of(Value norm) {
  const auto* names = ir::parameter_of<std::string>(norm, "inputs");
  Affine affine;
  if (names == nullptr) return affine;
  if (names->find("scale") != std::string::npos) affine.scale = norm.input(1);
  if (names->ends_with("bias")) affine.bias = norm.inputs().back();
  return affine;
}

Normalized layer_norm(Builder& b, Value x, const Axes& axes, const Affine& affine, double epsilon) {
  const std::vector<Value> results =
      with_affine(b, "layer_norm", {over(axes, x), {"epsilon", epsilon}}, x, affine,
                  [&](const Array& a, const Affine& own) {
                    const auto [result, mean, factor] = standardize(a, axes, own, epsilon);
                    return std::vector{result, mean, factor};
                  });
  return {results[0], results[1], results[2]};
}

Value rms_norm(Builder& b, Value x, const Axes& axes, std::optional<Value> scale, double epsilon) {
  const auto formula = [&](const Array& own, const Affine& affine) {
    const Array a = widened(own);
    const Value factor = reciprocal_sqrt(a.builder(), (a * a).mean(axes) + epsilon);
    return std::vector{apply(a * factor, affine, x.dtype())};
  };
  return with_affine(b, "rms_norm", {over(axes, x), {"epsilon", epsilon}}, x, {scale}, formula)[0];
}

Value group_norm(Builder& b, Value x, std::int64_t groups, const Affine& affine, double epsilon) {
  require_channels(x);
  require(groups >= 1 && equal(x.dim(1) % groups, 0).decide().value_or(true),
          "the channels of {} don't split into {} groups", x.type(), groups);
  ir::Shape shape = x.shape();
  shape[1] = shape[1] / groups;
  shape.insert(shape.begin() + 1, groups);
  const auto formula = [&](const Array& a, const Affine& own) {
    const Array grouped = widened(a).reshaped(shape);
    const Value result = standardize(grouped, axes_from(2, x.rank() + 1), {}, epsilon).result;
    return std::vector{apply(a.like(result).reshaped(x.shape()), for_channels(own, a), x.dtype())};
  };
  const ir::Parameters parameters = {{"groups", static_cast<double>(groups)}, {"epsilon", epsilon}};
  return with_affine(b, "group_norm", parameters, x, affine, formula)[0];
}

Value instance_norm(Builder& b, Value x, const Affine& affine, double epsilon) {
  require_channels(x);
  const auto formula = [&](const Array& a, const Affine& own) {
    return std::vector{
        standardize(a, axes_from(2, x.rank()), for_channels(own, a), epsilon).result};
  };
  return with_affine(b, "instance_norm", {{"epsilon", epsilon}}, x, affine, formula)[0];
}

Value local_response_norm(Builder& b, Value x, std::int64_t size, double alpha, double beta,
                          double bias) {
  require_channels(x);
  require(size >= 1, "expected 1 or more neighbouring channels, got {}", size);
  const ir::Window across{.size = size, .pad_before = (size - 1) / 2, .pad_after = size / 2};
  const ir::Dim area = product(std::span(x.shape()).subspan(2));
  const ir::Parameters parameters = {
      {"size", static_cast<double>(size)}, {"alpha", alpha}, {"beta", beta}, {"bias", bias}};
  return composite(b, "local_response_norm", parameters, x, [&](Builder& body, Value own) {
    const Array a = widened({body, own});
    const Value squares = (a * a).reshaped({x.dim(0), 1, x.dim(1), area});
    const Value energy =
        body.add(ir::Pool{ir::PoolKind::average, {across, {}}, false, true}, squares);
    const Array divisor = a.like(energy).reshaped(x.shape()) * alpha + bias;
    return (a / divisor.apply(Function::power, beta)).as(x.dtype());
  });
}

Value lp_norm(Builder& b, Value x, double order, const Axes& axes, double floor) {
  const ir::Parameters parameters = {over(axes, x), {"order", order}, {"floor", floor}};
  return composite(b, "lp_norm", parameters, x, [&](Builder& body, Value own) {
    const Array a(body, own);
    const Array norm = a.like(vector_norm(body, a, order, axes, true));
    return floor > 0 ? a / norm.at_least(floor) : a.like(0.0).where(norm.equals(0), a / norm);
  });
}

Value mean_variance_norm(Builder& b, Value x, const Axes& axes, double epsilon) {
  const ir::Parameters parameters = {over(axes, x), {"epsilon", epsilon}};
  return composite(b, "mean_variance_norm", parameters, x, [&](Builder& body, Value own) {
    const Array a(body, own);
    const Array deviation = a.like(variance(body, a, axes, 0, true)).apply(Function::sqrt);
    return (a - a.mean(axes)) / (deviation + epsilon);
  });
}

}  // namespace ferrule::ops
