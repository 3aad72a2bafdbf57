#include "compiler/ops/rows.h"

#include <cmath>

#include "compiler/ops/array.h"
#include "compiler/ops/attention.h"
#include "compiler/ops/composite.h"
#include "compiler/ops/normalisations.h"

namespace ferrule::ops {
namespace {

std::int64_t count_of(Value value, std::string_view name) {
  const double number = number_of(value, name);
  require(number >= 0 && number < 1e9, "{} has a '{}' of {}", ir::describe(value), name, number);
  return std::llround(number);
}

}  // namespace

Value row_norm(Builder& b, Value x, Value gains, const RowNorm& norm) {
  const auto formula = [&](Builder& body, std::span<const Value> in) {
    ir::Shape shape(x.rank() - norm.axis, 1);
    shape.front() = x.dim(norm.axis);
    const Value scale = body.add(ir::Reshape{shape}, in[1]);
    return std::vector{norm.is_centred
                           ? layer_norm(body, in[0], {norm.axis}, {scale}, norm.epsilon).result
                           : rms_norm(body, in[0], {norm.axis}, scale, norm.epsilon)};
  };
  return composites(b, std::string(row_norm_kind), parameters_of(norm), {x, gains}, formula)[0];
}

Value row_softmax(Builder& b, Value x) {
  return composite(b, std::string(row_softmax_kind), {}, x,
                   [](Builder& body, Value own) { return softmax(body, own, {-1}); });
}

Value gate(Builder& b, Value x, Value factor) {
  const auto formula = [](Builder& body, std::span<const Value> in) {
    return std::vector<Value>{Array(body, in[0]) * in[1]};
  };
  return composites(b, std::string(gate_kind), {}, {x, factor}, formula)[0];
}

Value packed_attention(Builder& b, Value queries, Value keys, Value values,
                       std::optional<Value> bias, Heads heads, double scale) {
  std::vector<Value> inputs = {queries, keys, values};
  if (bias) inputs.push_back(*bias);
  ir::Parameters parameters = parameters_of(heads);
  parameters.push_back({"scale", scale});
  const auto formula = [&](Builder& body, std::span<const Value> in) {
    const Attention found = attention(body, split_heads(body, in[0], heads.count),
                                      split_heads(body, in[1], heads.key_count),
                                      split_heads(body, in[2], heads.key_count),
                                      {.masks = {in.begin() + 3, in.end()}, .scale = scale});
    return std::vector{join_heads(body, found.result)};
  };
  return composites(b, std::string(packed_attention_kind), parameters, inputs, formula)[0];
}

ir::Parameters parameters_of(const RowNorm& norm) {
  return {{"axis", static_cast<double>(norm.axis)},
          {"centred", norm.is_centred ? 1.0 : 0.0},
          {"epsilon", norm.epsilon}};
}

ir::Parameters parameters_of(Heads heads) {
  return {{"heads", static_cast<double>(heads.count)},
          {"key_heads", static_cast<double>(heads.key_count)}};
}

RowNorm row_norm_of(Value value) {
  const RowNorm norm{count_of(value, "axis"), count_of(value, "centred") != 0,
                     number_of(value, "epsilon")};
  require(norm.axis < value.rank() && norm.epsilon >= 0, "{} has parameters that don't suit {}",
          ir::describe(value), value.type());
  return norm;
}

Heads heads_of(Value value) {
  const Heads heads{count_of(value, "heads"), count_of(value, "key_heads")};
  require(heads.key_count >= 1 && heads.count >= 1 && heads.count % heads.key_count == 0,
          "in {}, {} heads can't share {} of keys", ir::describe(value), heads.count,
          heads.key_count);
  return heads;
}

double number_of(Value value, std::string_view name) {
  const auto* number = ir::parameter_of<double>(value, name);
  require(number != nullptr, "{} lacks the parameter '{}'", ir::describe(value), name);
  return *number;
}

}  // namespace ferrule::ops
