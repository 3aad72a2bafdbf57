// What ONNX Runtime's optimiser makes of several nodes, apart from attention.
#include <algorithm>

#include "compiler/import/onnx/operators.h"
#include "compiler/ops/activations.h"
#include "compiler/ops/arrange.h"
#include "compiler/ops/array.h"
#include "compiler/ops/indexing.h"
#include "compiler/ops/layers.h"
#include "compiler/ops/normalisations.h"
#include "compiler/ops/quantized.h"

namespace ferrule::onnx {
namespace {

using ops::Array;

/// The standard operator that the attribute "activation" names, if any, with these attributes.
Value activated(Builder& b, Call& call, Value x, Attributes attributes) {
  constexpr auto known = std::to_array<std::string_view>(
      {"Clip", "Elu", "HardSigmoid", "HardSwish", "LeakyRelu", "Relu", "Selu", "Sigmoid",
       "Softplus", "Softsign", "Tanh", "ThresholdedRelu"});
  const Node node{.operator_name = call.text("activation", ""),
                  .attributes = std::move(attributes)};
  if (node.operator_name.empty()) return x;
  require(std::ranges::count(known, node.operator_name) > 0, "the activation '{}' isn't supported",
          node.operator_name);
  // In the oldest opset, all of their parameters are attributes.
  Call inner(b, node, {x}, oldest_opset, call.known());
  return find_operator(node.operator_name)->import(b, inner);
}

Value fused_conv(Builder& b, Call& call) {
  Array sums(b, call.import_as(b, "Conv", {call.input(0), call.input(1), call.optional_input(2)}));
  if (const std::optional<Value> residual = call.optional_input(3)) sums = sums + *residual;
  const auto numbers =
      call.find<std::vector<float>>("activation_params").value_or(std::vector<float>());
  const bool clips = call.text("activation", "") == "Clip";
  Attributes attributes;
  if (!numbers.empty()) attributes[clips ? "min" : "alpha"] = numbers[0];
  if (numbers.size() > 1) attributes[clips ? "max" : "beta"] = numbers[1];
  return activated(b, call, sums, attributes);
}

Value fused_gemm(Builder& b, Call& call) {
  Attributes attributes;
  for (const std::string name : {"alpha", "beta", "gamma"}) {
    if (const auto number = call.find<float>("activation_" + name)) attributes[name] = *number;
  }
  const Value sums =
      call.import_as(b, "Gemm", {call.input(0), call.input(1), call.optional_input(2)});
  return activated(b, call, sums, attributes);
}

Value fused_matmul(Builder& b, Call& call) {
  const auto operand = [&](std::size_t position, const std::string& side) {
    const Value x = call.input(position);
    ops::Axes order = ops::axes_from(0, x.rank());
    const bool moves_first_axis = call.flag("transBatch" + side),
               transposes = call.flag("trans" + side);
    if (x.rank() < 2) return x;
    if (moves_first_axis) std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (transposes) std::swap(order.end()[-2], order.back());
    return ops::permute(b, x, order);
  };
  const Value left = operand(0, "A");
  const Array product(b, ops::matmul(b, left, operand(1, "B")));
  const float alpha = call.number("alpha", 1);
  return alpha == 1 ? product : product * alpha;
}

Array plus(const Array& x, std::optional<Value> term) { return term ? x + *term : x; }

template <bool ApproximatesByTanh>
Value biased_gelu(Builder& b, Call& call) {
  return ops::gelu(b, plus({b, call.input(0)}, call.optional_input(1)), ApproximatesByTanh);
}

Value quick_gelu(Builder& b, Call& call) {
  return ops::swish(b, call.input(0), call.number("alpha", 1.702F));
}

float epsilon_of(Call& call) { return call.number("epsilon", 1e-12F); }

/// The bias goes first, so that it can join the matmul that made the input.
Value skipped_sum(Builder& b, Call& call, std::size_t bias) {
  const Value sum = plus({b, call.input(0)}, call.optional_input(bias)) + call.input(1);
  call.set_output(3, sum);
  return sum;
}

Value skip_layer_norm(Builder& b, Call& call) {
  const Value sum = skipped_sum(b, call, 4);
  return ops::layer_norm(b, sum, {-1}, {call.input(2), call.optional_input(3)}, epsilon_of(call))
      .result;
}

Value skip_rms_norm(Builder& b, Call& call) {
  const Value sum = skipped_sum(b, call, 3);
  return ops::rms_norm(b, sum, {-1}, call.input(2), epsilon_of(call));
}

Value simplified_layer_norm(Builder& b, Call& call) {
  return call.import_as(b, "RMSNormalization", {call.input(0), call.input(1)});
}

/// In the quantized form, inputs 2 to 6 have their scales from input 8 and their zero points
/// from 13.
template <bool IsQuantized>
Value embed_layer_norm(Builder& b, Call& call) {
  call.ignore("mask_index_type");
  const auto real = [&](Value stored, std::size_t position) {
    return IsQuantized
               ? ops::dequantize(b, stored, {call.input(position + 6), call.input(position + 11)})
               : stored;
  };
  const auto look_up = [&](std::size_t table, Value indices) {
    return real(ops::gather(b, call.input(table), indices, 0), table);
  };
  const Value ids = call.input(0);
  require(ids.rank() == 2, "expected ids of [batch, sequence], got {}", ids.type());
  const std::optional<Value> positions = IsQuantized ? std::nullopt : call.optional_input(8);
  Array sum(b, look_up(2, ids));
  sum = sum + look_up(3, positions ? *positions : ops::iota(b, ids.dim(1)));
  if (const std::optional<Value> segments = call.optional_input(1))
    sum = sum + look_up(4, *segments);

  const std::optional<Value> mask = call.optional_input(7);
  call.set_output(1, mask ? Value(Array(b, *mask).equals(1).as(DType::int32).sum({1}))
                          : ops::zeros(b, DType::int32, {ids.dim(0)}));
  call.set_output(2, sum);
  return ops::layer_norm(b, sum, {-1}, {real(call.input(5), 5), real(call.input(6), 6)},
                         epsilon_of(call))
      .result;
}

constexpr auto fused_table = std::to_array<Operator>({
    {"SimplifiedLayerNormalization", simplified_layer_norm},
    {"com.microsoft.BiasGelu", biased_gelu<false>},
    {"com.microsoft.EmbedLayerNormalization", embed_layer_norm<false>},
    {"com.microsoft.FastGelu", biased_gelu<true>},
    {"com.microsoft.FusedConv", fused_conv},
    {"com.microsoft.FusedGemm", fused_gemm},
    {"com.microsoft.FusedMatMul", fused_matmul},
    {"com.microsoft.Gelu", biased_gelu<false>},
    {"com.microsoft.QEmbedLayerNormalization", embed_layer_norm<true>},
    {"com.microsoft.QuickGelu", quick_gelu},
    {"com.microsoft.SkipLayerNormalization", skip_layer_norm},
    {"com.microsoft.SkipSimplifiedLayerNormalization", skip_rms_norm},
});

}  // namespace

std::span<const Operator> fused_operators() { return fused_table; }

}  // namespace ferrule::onnx
