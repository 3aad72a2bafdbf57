// Products, normalisations and attention.
#include "compiler/ops/layers.h"

#include <limits>

#include "compiler/import/pt2/operators.h"
#include "compiler/ops/arrange.h"
#include "compiler/ops/attention.h"
#include "compiler/ops/einsum.h"
#include "compiler/ops/normalisations.h"
#include "compiler/ops/statistics.h"

namespace ferrule::pt2 {
namespace {

constexpr double default_epsilon = 1e-5;

Value matmul(Builder& b, Call& c) {
  require(c.node().arguments.size() == 2, "expected two tensors");
  const Value left = c.self();
  return ops::matmul(b, left, c.value(c.node().arguments[1].name));
}

Value linear(Builder& b, Call& c) {
  const Value x = c.self();
  const Value weights = c.value("weight");
  const Value columns = weights.rank() == 2 ? ops::swap_axes(b, weights, 0, 1) : weights;
  const Array product(b, ops::matmul(b, x, columns));
  return c.has("bias") ? product + c.value("bias") : product;
}

/// beta * self + alpha * left @ right.
Value add_product(Builder& b, Call& c, std::string_view left, std::string_view right) {
  const auto times = [&](Value x, double factor) -> Value {
    return factor == 1 ? x : Value(Array(b, x) * factor);
  };
  const Value addend = c.self();
  const Value first = c.value(left);
  const Array product(b, times(ops::matmul(b, first, c.value(right)), c.number("alpha", 1)));
  const double beta = c.number("beta", 1);
  return beta == 0 ? product : product + times(addend, beta);
}

Value outer(Builder& b, Call& c) {
  const Array column(b, ops::unsqueeze(b, c.self_as_result(), {1}));
  return column * ops::cast(b, c.value("vec2"), column->dtype());
}

Value einsum(Builder& b, Call& c) {
  c.ignore({"path"});
  return ops::einsum(b, c.text("equation").value_or(""), c.values("tensors"));
}

ops::Affine affine(Call& c) { return {c.optional_value("weight"), c.optional_value("bias")}; }

Value with_running_statistics(Builder& b, Call& c) {
  const Value x = c.self();
  const Value mean = c.value("running_mean");
  const auto [scale, bias] = affine(c);
  const ops::BatchNorm parameters{scale ? *scale : ops::full(b, mean.dtype(), mean.shape(), 1),
                                  bias ? *bias : ops::zeros(b, mean.dtype(), mean.shape()), mean,
                                  c.value("running_var")};
  return ops::batch_norm(b, x, parameters, c.number("eps"));
}

/// Whether the statistics are the input's own, as the argument `flag` says.
bool measures_input(Call& c, std::string_view flag) {
  c.ignore({"momentum", "cudnn_enabled"});
  require(!c.flag(flag) || !c.has("running_mean"),
          "it updates its running statistics; call eval() before exporting");
  return c.flag(flag);
}

Value batch_norm(Builder& b, Call& c) {
  if (!measures_input(c, "training")) return with_running_statistics(b, c);
  const Value x = c.self();
  ops::Axes axes = ops::axes_from(2, x.rank());
  axes.push_back(0);
  ops::Affine parameters = affine(c);
  for (std::optional<Value>* vector : {&parameters.scale, &parameters.bias}) {
    if (*vector) *vector = ops::per_channel(b, **vector, x.rank());
  }
  return ops::layer_norm(b, x, axes, parameters, c.number("eps")).result;
}

Value instance_norm(Builder& b, Call& c) {
  if (!measures_input(c, "use_input_stats")) return with_running_statistics(b, c);
  return ops::instance_norm(b, c.self(), affine(c), c.number("eps"));
}

Value group_norm(Builder& b, Call& c) {
  c.ignore({"cudnn_enabled", "N", "C", "HxW"});
  const std::int64_t groups = c.integer(c.has("group") ? "group" : "num_groups");
  return ops::group_norm(b, c.self(), groups, affine(c), c.number("eps", default_epsilon));
}

ops::Axes normalized_axes(Call& c) {
  const std::int64_t rank = c.self().rank();
  return ops::axes_from(rank - std::ssize(c.sizes("normalized_shape")), rank);
}

Value layer_norm(Builder& b, Call& c) {
  c.ignore({"cudnn_enable"});
  const auto [result, mean, inverse_deviation] =
      ops::layer_norm(b, c.self(), normalized_axes(c), affine(c), c.number("eps", default_epsilon));
  return c.set_outputs({result, mean, inverse_deviation});
}

Value rms_norm(Builder& b, Call& c) {
  const Value x = c.self();
  const double epsilon = x.dtype() == DType::float64 ? std::numeric_limits<double>::epsilon()
                                                     : std::numeric_limits<float>::epsilon();
  return ops::rms_norm(b, x, normalized_axes(c), c.optional_value("weight"),
                       c.number("eps", epsilon));
}

/// g * v / |v|, where the norm is over all axes but "dim", or over all for -1.
Value weight_norm(Builder& b, Call& c) {
  const Value v = c.value("v");
  ops::Axes axes = ops::axes_from(0, v.rank());
  if (const std::int64_t kept = c.integer("dim", 0); kept != -1)
    std::erase(axes, ops::resolve_axis(kept, v.rank()));
  const Value norm = ops::vector_norm(b, v, 2, axes, true);
  return c.set_outputs({Array(b, c.value("g")) / norm * v, norm});
}

Value cosine_similarity(Builder& b, Call& c) {
  const ops::Axes axes = {c.integer("dim", 1)};
  const Value left =
      ops::expand(b, ops::cast(b, c.value("x1"), c.result().dtype), c.value("x2").shape());
  const Value right = ops::expand(b, ops::cast(b, c.value("x2"), left.dtype()), left.shape());
  const auto unit = [&](Value x) {
    return Array(b, ops::lp_norm(b, x, 2, axes, c.number("eps", 1e-8)));
  };
  const Array first = unit(left);
  return (first * unit(right)).sum(axes);
}

Value attention(Builder& b, Call& c) {
  require(c.number("dropout_p", 0) == 0, "dropout is on; call eval() before exporting");
  c.ignore({"enable_gqa"});
  ops::AttentionOptions options{.masks = c.values("attn_mask")};
  if (c.flag("is_causal")) options.causal_offset = 0;
  if (c.has("scale")) options.scale = c.number("scale");
  return ops::attention(b, c.value("query"), c.value("key"), c.value("value"), options).result;
}

constexpr Operator layer_table[] = {
    {"matmul mm bmm mv dot vdot", matmul},
    {"linear", linear},
    {"addmm", [](Builder& b, Call& c) { return add_product(b, c, "mat1", "mat2"); }},
    {"baddbmm", [](Builder& b, Call& c) { return add_product(b, c, "batch1", "batch2"); }},
    {"outer", outer},
    {"einsum", einsum},
    {"batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training", batch_norm},
    {"instance_norm", instance_norm},
    {"group_norm native_group_norm", group_norm},
    {"layer_norm native_layer_norm", layer_norm},
    {"rms_norm", rms_norm},
    {"_weight_norm _weight_norm_interface", weight_norm},
    {"cosine_similarity", cosine_similarity},
    {"scaled_dot_product_attention", attention},
};

}  // namespace

std::span<const Operator> layer_operators() { return layer_table; }

}  // namespace ferrule::pt2
