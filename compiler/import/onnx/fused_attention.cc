// ONNX Runtime's own attention operators.
#include "compiler/import/onnx/operators.h"
#include "compiler/ops/arrange.h"
#include "compiler/ops/array.h"
#include "compiler/ops/attention.h"
#include "compiler/ops/indexing.h"
#include "compiler/ops/layers.h"
#include "compiler/ops/quantized.h"

namespace ferrule::onnx {
namespace {

using ops::Array;

/// Which keys may be seen, from a flag for each or from where each sequence ends and then starts.
Array visible_keys(Builder& b, Value mask, const ir::Dim& batch, const ir::Dim& keys) {
  require(is_integer(mask.dtype()) && mask.rank() >= 1 && mask.rank() <= 3,
          "expected a mask of integers with 1 to 3 axes, got {}", mask.type());
  if (mask.rank() > 1)
    return Array(b, ops::unsqueeze(b, mask, ops::axes_from(1, 5 - mask.rank()))) > 0;
  const Array key(b, ops::iota(b, keys, mask.dtype()));
  const auto bound = [&](Value each) { return key.like(each).reshaped({batch, 1, 1, 1}); };
  require(mask.dim(0) != batch * 3 + 2, "a mask of 3 * batch + 2 numbers isn't supported");
  if (mask.dim(0) != batch * 2) return key < bound(mask);
  const std::vector<Value> bounds = ops::split(b, mask, 0, {batch, batch});
  return (key < bound(bounds[0])).apply(ir::Function::bit_and, bound(bounds[1]) <= key);
}

/// Each is [batch, heads, sequence, features], and the keys and values have any past ones first.
struct Heads {
  Value queries, keys, values;
};

Value attend(Builder& b, Call& call, const Heads& heads, std::optional<Value> mask,
             std::optional<Value> bias) {
  ops::AttentionOptions options;
  const float hidden = call.number("mask_filter_value", -10000);
  if (mask) {
    const Array visible = visible_keys(b, *mask, heads.queries.dim(0), heads.keys.dim(2));
    const Array zero(b, ops::scalar(b, ops::working_float(heads.queries.dtype()), 0));
    options.masks.push_back(zero.where(visible, hidden));
  }
  if (bias) options.masks.push_back(*bias);
  if (call.flag("unidirectional")) options.causal_offset = heads.keys.dim(2) - heads.queries.dim(2);
  if (const float scale = call.number("scale", 0); scale != 0) options.scale = scale;
  return ops::join_heads(
      b, ops::attention(b, heads.queries, heads.keys, heads.values, options).result);
}

Value after(Builder& b, std::optional<Value> past, Value present) {
  return past ? ops::concat(b, {*past, present}, 2) : present;
}

/// The operators that project their input themselves. `project` gives the product with some columns
/// of the weights, so that queries, keys and values are three layers with a format each.
Value self_attention(Builder& b, Call& call, const std::function<Value(const ir::Slice&)>& project,
                     std::size_t mask, std::size_t past, std::optional<Value> added) {
  require(!call.flag("do_rotary") && !call.flag("past_present_share_buffer"),
          "do_rotary and past_present_share_buffer aren't supported");
  call.ignore("rotary_embedding_dim");
  const Value weights = call.input(1);
  require(weights.rank() == 2, "expected a matrix of weights, got {}", weights.type());
  const std::optional<Integers> given = call.find<Integers>("qkv_hidden_sizes");
  const ir::Shape sizes = given ? ir::to_shape(*given) : ir::Shape(3, weights.dim(1) / 3);
  require(sizes.size() == 3 && sizes[0] + sizes[1] + sizes[2] == weights.dim(1),
          "the sizes {} don't suit the weights {}", sizes, weights.type());

  std::vector<Value> parts;
  for (ir::Dim start = 0; const ir::Dim& size : sizes) {
    Array part(b, project({1, start, size}));
    if (const auto bias = call.optional_input(2))
      part = part + b.add(ir::Slice{0, start, size}, *bias);
    parts.push_back(ops::split_heads(b, part, call.get<std::int64_t>("num_heads")));
    start = start + size;
  }
  if (const std::optional<Value> both = call.optional_input(past)) {
    for (const std::int64_t k : {1, 2})
      parts[k] = after(b, ops::select(b, *both, 0, k - 1), parts[k]);
  }
  if (call.wants(1)) call.set_output(1, ops::stack(b, {parts[1], parts[2]}, 0));
  return attend(b, call, {parts[0], parts[1], parts[2]}, call.optional_input(mask), added);
}

Value float_attention(Builder& b, Call& call) {
  const auto project = [&](const ir::Slice& columns) {
    return ops::matmul(b, call.input(0), b.add(columns, call.input(1)));
  };
  return self_attention(b, call, project, 3, 4, call.optional_input(5));
}

Value quantized_attention(Builder& b, Call& call) {
  const auto project = [&](const ir::Slice& columns) {
    const auto own = [&](Value numbers) {
      return numbers.type().size() == 1
                 ? numbers
                 : b.add(ir::Slice{0, columns.start, columns.count}, numbers);
    };
    ops::Scaling of_weights{own(call.input(4))};
    if (const auto zero_point = call.optional_input(7)) of_weights.zero_point = own(*zero_point);
    return ops::scaled_matmul(b, call.input(0), {call.input(3), call.optional_input(6)},
                              b.add(columns, call.input(1)), of_weights);
  };
  return self_attention(b, call, project, 5, 8, std::nullopt);
}

Value multi_head_attention(Builder& b, Call& call) {
  std::vector<Value> parts;
  ir::Dim start = 0;
  for (const std::size_t position : {0, 1, 2}) {
    Array part(b, call.input(position));
    // Keys and values that have heads already have had their bias too.
    if (part->rank() == 4 && position > 0) {
      parts.push_back(part);
      continue;
    }
    require(part->rank() == 3, "expected [batch, sequence, features], got {}", part->type());
    if (const auto bias = call.optional_input(3))
      part = part + b.add(ir::Slice{0, start, part->dim(2)}, *bias);
    start = start + part->dim(2);
    parts.push_back(ops::split_heads(b, part, call.get<std::int64_t>("num_heads")));
  }
  require(!call.flag("unidirectional") || parts[0].dim(2) == parts[1].dim(2),
          "a causal mask needs as many new keys as queries, not {} and {}", parts[1].dim(2),
          parts[0].dim(2));
  for (const std::size_t k : {1, 2}) {
    parts[k] = after(b, call.optional_input(5 + k), parts[k]);
    call.set_output(k, parts[k]);
  }
  return attend(b, call, {parts[0], parts[1], parts[2]}, call.optional_input(4),
                call.optional_input(5));
}

constexpr auto plain_attention = "No rotary embedding, 4-D mask or shared buffer for the past.";

constexpr auto fused_attention_table = std::to_array<Operator>({
    {"com.microsoft.Attention", float_attention, plain_attention},
    {"com.microsoft.MultiHeadAttention", multi_head_attention,
     "Queries, keys and values must be separate inputs."},
    {"com.microsoft.QAttention", quantized_attention, plain_attention},
});

}  // namespace

std::span<const Operator> fused_attention_operators() { return fused_attention_table; }

}  // namespace ferrule::onnx
