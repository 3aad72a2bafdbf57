// Quantized operators. Most are a float operator between dequantizes and a quantize, as in the QDQ
// format, so that `adopt_quantization` has one format to turn into integers.
#include "compiler/ops/quantized.h"

#include "compiler/import/onnx/operators.h"
#include "compiler/ops/arrange.h"
#include "compiler/ops/array.h"
#include "compiler/ops/layers.h"
#include "compiler/ops/normalisations.h"

namespace ferrule::onnx {
namespace {

/// The scale at `position` and the zero point after it, as constants if they are known.
ops::Scaling scaling_at(Builder& b, Call& call, std::size_t position, std::int64_t axis = 1) {
  const auto settled = [&](std::size_t k) {
    const std::optional<Tensor> known = call.known_input(k);
    return known ? b.constant(*known) : call.input(k);
  };
  ops::Scaling scaling{.scale = settled(position), .axis = axis};
  if (call.optional_input(position + 1)) scaling.zero_point = settled(position + 1);
  return scaling;
}

ops::Scaling linear_scaling(Builder& b, Call& call) {
  ops::Scaling scaling = scaling_at(b, call, 1, call.integer("axis", 1));
  scaling.block_size = call.integer("block_size", 0);
  return scaling;
}

DType dtype_attribute(Call& call, const std::string& name, DType fallback) {
  const std::int64_t code = call.integer(name, 0);
  return code == 0 ? fallback : to_dtype(code);
}

Value quantize_linear(Builder& b, Call& call) {
  call.ignore("saturate");  // It concerns 8-bit floats.
  ops::Scaling scaling = linear_scaling(b, call);
  scaling.scale =
      ops::cast(b, scaling.scale, dtype_attribute(call, "precision", scaling.scale.dtype()));
  const DType implied = scaling.zero_point ? scaling.zero_point->dtype() : DType::uint8;
  return ops::quantize(b, call.input(0), scaling, dtype_attribute(call, "output_dtype", implied));
}

Value dequantize_linear(Builder& b, Call& call) {
  const ops::Scaling scaling = linear_scaling(b, call);
  return ops::cast(b, ops::dequantize(b, call.input(0), scaling),
                   dtype_attribute(call, "output_dtype", scaling.scale.dtype()));
}

Value dynamic_quantize_linear(Builder& b, Call& call) {
  const ops::Scaling scaling = ops::covering_scaling(b, call.input(0));
  call.set_output(1, scaling.scale);
  call.set_output(2, *scaling.zero_point);
  return ops::dynamic_quantize(b, call.input(0), scaling);
}

Value conv_integer(Builder& b, Call& call) {
  const Value x = ops::centered(b, call.input(0), call.scalar_input(2), 1);
  return call.import_as(b, "Conv", {x, ops::centered(b, call.input(1), call.optional_input(3), 0)});
}

Value matmul_integer(Builder& b, Call& call) {
  const Value left = ops::centered(b, call.input(0), call.optional_input(2), -2);
  return ops::matmul(b, left, ops::centered(b, call.input(1), call.optional_input(3), -1));
}

Value with_bias(Builder& b, Value x, std::optional<Value> bias) {
  return bias ? ops::Array(b, x) + *bias : x;
}

Value matmul_integer_to_float(Builder& b, Call& call) {
  return with_bias(b,
                   ops::scaled_matmul(b, call.input(0), {call.input(2), call.optional_input(4)},
                                      call.input(1), {call.input(3), call.optional_input(5)}),
                   call.optional_input(6));
}

Value dynamic_quantize_matmul(Builder& b, Call& call) {
  const ops::Scaling scaling = ops::covering_scaling(b, call.input(0));
  const Value left = ops::dynamic_quantize(b, call.input(0), scaling);
  return with_bias(
      b,
      ops::scaled_matmul(b, left, scaling, call.input(1), {call.input(2), call.optional_input(3)}),
      call.optional_input(4));
}

/// In float, on the weights' real numbers.
Value dynamic_quantize_lstm(Builder& b, Call& call) {
  std::vector<std::optional<Value>> inputs;
  while (inputs.size() < 8) inputs.push_back(call.optional_input(inputs.size()));
  for (const std::size_t k : {1, 2}) {
    const Value weights = call.input(k);
    require(weights.rank() == 3, "expected weights [directions, inputs, 4 * hidden], got {}",
            weights.type());
    const auto spread = [&](std::size_t position) {
      return ops::reshape(b, call.input(position), {weights.dim(0), 1, -1});
    };
    inputs[k] = ops::swap_axes(
        b, ops::dequantize(b, weights, {spread(6 + 2 * k), spread(7 + 2 * k)}), 1, 2);
  }
  return call.import_as(b, "LSTM", inputs);
}

/// In float, on the weights' real numbers. Those are stored as [N, blocks of K, bytes].
Value matmul_n_bits(Builder& b, Call& call) {
  call.ignore("accuracy_level");  // It lets the activations be rounded.
  const ir::Dim inputs = call.get<std::int64_t>("K"), outputs = call.get<std::int64_t>("N");
  const std::int64_t bits = call.integer("bits", 4), block = call.get<std::int64_t>("block_size");
  require(block >= 1, "a block can't have {} elements", block);
  const ir::Dim blocks = (inputs - 1) / block + 1;
  const auto by_block = [&](Value numbers) {
    const Value rows = ops::reshape(b, numbers, {outputs, -1});
    return ops::Array(b, b.add(ir::Slice{1, 0, blocks}, rows))
        .as(DType::float32)
        .reshaped({outputs, blocks, 1});
  };
  const ops::Array levels = ops::Array(b, ops::unpack_bits(b, call.input(1), bits))
                                .reshaped({outputs, blocks, block})
                                .as(DType::float32);
  const std::optional<Value> zeros = call.optional_input(3);
  const ops::Array zero =
      !zeros ? levels.like(1 << (bits - 1))
             : by_block(is_float(zeros->dtype()) ? *zeros : ops::unpack_bits(b, *zeros, bits));
  const Value rows = ((levels - zero) * by_block(call.input(2)))
                         .as(call.input(0).dtype())
                         .reshaped({outputs, blocks * block});
  const Value weights = ops::swap_axes(b, b.add(ir::Slice{1, 0, inputs}, rows), 0, 1);
  return with_bias(b, ops::matmul(b, call.input(0), weights), call.optional_input(5));
}

/// The input at `position`, by the scale and zero point after it.
Value real_input(Builder& b, Call& call, std::size_t position, std::int64_t axis = 1) {
  return ops::dequantize(b, call.input(position), scaling_at(b, call, position + 1, axis));
}

/// `real` by the scale at `position`. Without a zero point, it has the type of `operand`.
Value stored_result(Builder& b, Call& call, Value real, std::size_t position, Value operand) {
  ops::Scaling scaling = scaling_at(b, call, position);
  scaling.scale = ops::cast(b, scaling.scale, DType::float32);
  return ops::quantize(b, real, scaling, scaling.zero_point.value_or(operand).dtype());
}

/// The int32 input at `position`, whose scale is that of the first two operands' products.
std::optional<Value> real_bias(Builder& b, Call& call, std::size_t position, float factor = 1) {
  const std::optional<Value> bias = call.optional_input(position);
  if (!bias) return std::nullopt;
  const ops::Array scale =
      ops::Array(b, call.input(1)).as(DType::float32) * ops::cast(b, call.input(4), DType::float32);
  return ops::dequantize(b, *bias, {.scale = scale * factor, .axis = -1});
}

Value qlinear_conv(Builder& b, Call& call) {
  const Value real = call.import_as(
      b, "Conv", {real_input(b, call, 0), real_input(b, call, 3, 0), real_bias(b, call, 8)});
  return stored_result(b, call, real, 6, call.input(0));
}

Value qlinear_matmul(Builder& b, Call& call) {
  require(call.input(7).dtype() != DType::int8 || call.known_input(6).has_value(),
          "ONNX's tests wrap an int8 result where its specification saturates; to have it "
          "saturate, make y_scale a constant, as quantizers do, or fix it with --bind");
  const Value left = real_input(b, call, 0, -2);
  return stored_result(b, call, ops::matmul(b, left, real_input(b, call, 3, -1)), 6, call.input(0));
}

Value qgemm(Builder& b, Call& call) {
  const Value real =
      call.import_as(b, "Gemm",
                     {real_input(b, call, 0), real_input(b, call, 3, call.flag("transB") ? 0 : 1),
                      real_bias(b, call, 6, call.number("alpha", 1))});
  return call.optional_input(7) ? stored_result(b, call, real, 7, call.input(0)) : real;
}

/// The standard operator that is named as this one is, but for "QLinear".
template <std::size_t Operands>
Value qlinear(Builder& b, Call& call) {
  constexpr std::string_view prefix = "com.microsoft.QLinear";
  require(!call.flag("channels_last"), "channels_last=1 isn't supported");
  std::vector<std::optional<Value>> operands;
  operands.reserve(Operands);
  for (std::size_t k = 0; k < Operands; ++k) operands.emplace_back(real_input(b, call, 3 * k));
  const Value real = call.import_as(b, call.node().operator_name.substr(prefix.size()), operands);
  return stored_result(b, call, real, 3 * Operands, call.input(0));
}

Value qlinear_softmax(Builder& b, Call& call) {
  const Value x = real_input(b, call, 0);
  const std::int64_t axis = ops::resolve_axis(call.integer("axis", -1), x.rank());
  const bool flattens = call.get<std::int64_t>("opset") < 13;
  const Value real =
      ops::softmax(b, x, flattens ? ops::axes_from(axis, x.rank()) : ops::Axes{axis});
  return stored_result(b, call, real, 3, call.input(0));
}

Value qlinear_concat(Builder& b, Call& call) {
  std::vector<std::optional<Value>> parts;
  for (std::size_t k = 2; call.optional_input(k); k += 3)
    parts.emplace_back(real_input(b, call, k));
  const Value first = call.input(2);
  return stored_result(b, call, call.import_as(b, "Concat", parts), 0, first);
}

Value qlinear_where(Builder& b, Call& call) {
  const Value real =
      call.import_as(b, "Where", {call.input(0), real_input(b, call, 1), real_input(b, call, 4)});
  return stored_result(b, call, real, 7, call.input(1));
}

constexpr auto whole_bytes = "Integers of 8 bits or more.";
constexpr auto on_the_host =
    "On the host, unless the model is [calibrated](import.md#quantized-models).";
constexpr auto channels_first_only = "Channels first.";

constexpr auto quantized_table = std::to_array<Operator>({
    {"ConvInteger", conv_integer, on_the_host},
    {"DequantizeLinear", dequantize_linear, whole_bytes},
    {"DynamicQuantizeLinear", dynamic_quantize_linear},
    {"MatMulInteger", matmul_integer, on_the_host},
    {"QLinearConv", qlinear_conv},
    {"QLinearMatMul", qlinear_matmul, "An int8 result needs a constant scale."},
    {"QuantizeLinear", quantize_linear, whole_bytes},
    {"com.microsoft.DequantizeLinear", dequantize_linear, whole_bytes},
    {"com.microsoft.DynamicQuantizeLSTM", dynamic_quantize_lstm, "Its activations aren't rounded."},
    {"com.microsoft.DynamicQuantizeMatMul", dynamic_quantize_matmul, on_the_host},
    {"com.microsoft.MatMulIntegerToFloat", matmul_integer_to_float, on_the_host},
    {"com.microsoft.MatMulNBits", matmul_n_bits,
     "Weights of 2, 4 or 8 bits, which become floats. No `g_idx`."},
    {"com.microsoft.QGemm", qgemm},
    {"com.microsoft.QLinearAdd", qlinear<2>},
    {"com.microsoft.QLinearAveragePool", qlinear<1>, channels_first_only},
    {"com.microsoft.QLinearConcat", qlinear_concat},
    {"com.microsoft.QLinearGlobalAveragePool", qlinear<1>, channels_first_only},
    {"com.microsoft.QLinearLeakyRelu", qlinear<1>},
    {"com.microsoft.QLinearMul", qlinear<2>},
    {"com.microsoft.QLinearSigmoid", qlinear<1>},
    {"com.microsoft.QLinearSoftmax", qlinear_softmax},
    {"com.microsoft.QLinearWhere", qlinear_where},
    {"com.microsoft.QuantizeLinear", quantize_linear, whole_bytes},
});

}  // namespace

std::span<const Operator> quantized_operators() { return quantized_table; }

}  // namespace ferrule::onnx
