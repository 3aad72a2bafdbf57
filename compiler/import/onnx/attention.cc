// The operators of transformers.
#include "compiler/ops/attention.h"

#include "compiler/import/onnx/operators.h"
#include "compiler/ops/arrange.h"
#include "compiler/ops/array.h"
#include "compiler/ops/indexing.h"

namespace ferrule::onnx {
namespace {

/// The input as [batch, heads, sequence, features]. If its heads are joined, the attribute `count`
/// says how many there are.
Value with_heads(Builder& b, Call& call, std::size_t position, const std::string& count) {
  const Value x = call.input(position);
  if (x.rank() == 3) return ops::split_heads(b, x, call.get<std::int64_t>(count));
  require(x.rank() == 4, "expected [batch, heads, sequence, features], got {}", x.type());
  call.ignore(count);
  return x;
}

std::vector<Value> attention_masks(Builder& b, Call& call, const ir::Dim& key_count) {
  std::vector<Value> masks;
  if (std::optional<Value> mask = call.optional_input(3)) {
    // From opset 24, a short mask hides the keys beyond its end.
    if (call.opset() >= 24 && mask->rank() > 0 && mask->dim(-1) != key_count) {
      const ir::Shape before(mask->shape().size());
      ir::Shape after = before;
      after.back() = max(key_count - mask->dim(-1), 0);
      const double hidden = mask->dtype() == DType::boolean ? 0 : -ops::infinity;
      mask = ops::pad(b, *mask, before, after, ir::PadMode::constant,
                      ops::scalar(b, mask->dtype(), hidden));
    }
    masks.push_back(*mask);
  }
  if (const std::optional<Value> lengths = call.optional_input(6)) {
    masks.push_back(ops::Array(b, ops::iota(b, key_count)) <
                    ops::reshape(b, *lengths, {-1, 1, 1, 1}));
  }
  return masks;
}

Value attention(Builder& b, Call& call) {
  const Value queries = with_heads(b, call, 0, "q_num_heads");
  const auto after_past = [&](std::size_t position) {
    const Value present = with_heads(b, call, position, "kv_num_heads");
    const std::optional<Value> past = call.optional_input(position + 3);
    const Value all = past ? ops::concat(b, {*past, present}, 2) : present;
    call.set_output(position, all);
    return all;
  };
  const Value keys = after_past(1);
  const Value values = after_past(2);

  ops::AttentionOptions options{.masks = attention_masks(b, call, keys.dim(2)),
                                .scale = call.find<float>("scale"),
                                .softcap = call.number("softcap", 0)};
  const std::optional<Value> past = call.optional_input(4);
  if (call.flag("is_causal")) options.causal_offset = past ? past->dim(2) : 0;
  if (const auto code = call.find<std::int64_t>("softmax_precision")) {
    options.softmax_dtype = to_dtype(*code);
  }

  const auto [scores, masked, weights, result] = ops::attention(b, queries, keys, values, options);
  const std::array stages = {scores, masked, masked, weights};
  const std::int64_t stage = call.integer("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage < std::ssize(stages), "qk_matmul_output_mode can't be {}", stage);
  // After 1.21, ONNX moved the cap ahead of the mask, which it undid, and renumbered these two.
  require(options.softcap <= 0 || stage == 0 || stage == 3,
          "with a softcap, ONNX's releases disagree on what qk_matmul_output_mode {} gives", stage);
  call.set_output(3, stages.at(stage));
  return call.input(0).rank() == 3 ? ops::join_heads(b, result) : result;
}

Value rotary_embedding(Builder& b, Call& call) {
  const Value x = with_heads(b, call, 0, "num_heads");
  const std::int64_t given = call.integer("rotary_embedding_dim", 0);
  const ir::Dim pairs = (given == 0 ? x.dim(3) : given) / 2;
  const auto angles = [&](std::size_t position) {
    const std::optional<Value> steps = call.optional_input(3);
    const Value table =
        steps ? ops::gather(b, call.input(position), *steps, 0) : call.input(position);
    require(table.rank() == 3 && table.dim(2) == pairs,
            "expected angles of [batch, sequence, {}], got {}", pairs, table.type());
    return ops::unsqueeze(b, table, {1});
  };
  const Value cos = angles(1);
  const Value result = ops::rotate_features(b, x, cos, angles(2), call.flag("interleaved"));
  return call.input(0).rank() == 3 ? ops::join_heads(b, result) : result;
}

Value tensor_scatter(Builder& b, Call& call) {
  const Value starts = call.optional_input(2).value_or(ops::zeros(b, DType::int64, {1}));
  return ops::write_cache(b, call.input(0), call.input(1), starts, call.integer("axis", -2),
                          call.choice("mode", false, {"linear", "circular"}));
}

constexpr auto attention_table = std::to_array<Operator>({
    {"Attention", attention},
    {"RotaryEmbedding", rotary_embedding},
    {"TensorScatter", tensor_scatter},
});

}  // namespace

std::span<const Operator> attention_operators() { return attention_table; }

}  // namespace ferrule::onnx
