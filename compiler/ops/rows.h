// Norms, softmax and attention in the forms that the row unit runs, still in float. A *row* is one
// pixel's or token's channels.
#pragma once

#include <optional>
#include <string_view>

#include "compiler/ops/shapes.h"

namespace ferrule::ops {

inline constexpr std::string_view row_norm_kind = "row_norm", row_softmax_kind = "row_softmax",
                                  packed_attention_kind = "packed_attention", gate_kind = "gate";

struct RowNorm {
  std::int64_t axis = 0;
  bool is_centred = false;  ///< Whether the row's mean is subtracted first.
  double epsilon = 0;       ///< Added to the mean square.
};

/// `x` over its root mean square along the axis, times `gains`, a constant with one for each index.
Value row_norm(Builder& b, Value x, Value gains, const RowNorm& norm);

/// Along the last axis.
Value row_softmax(Builder& b, Value x);

struct Heads {
  std::int64_t count = 1;
  std::int64_t key_count = 1;  ///< Each head of keys and values serves a run of the queries'.

  std::int64_t key_head(std::int64_t head) const { return head / (count / key_count); }
};

/// Attention on [batch, sequence, heads * features], whose scores are multiplied by `scale`. The
/// `bias` is [batch or 1, heads or 1, queries or 1, keys], and is added to them.
Value packed_attention(Builder& b, Value queries, Value keys, Value values,
                       std::optional<Value> bias, Heads heads, double scale);

/// A product that belongs in a job though an operand may come from the host, as a recurrent state
/// does. `factor` has the shape of `x`, or one number for each channel.
Value gate(Builder& b, Value x, Value factor);

/// The parameters of one of these composites, or of its integer form; and the reverse.
ir::Parameters parameters_of(const RowNorm& norm);
ir::Parameters parameters_of(Heads heads);
RowNorm row_norm_of(Value value);
Heads heads_of(Value value);

/// Refuses a composite that lacks the parameter.
double number_of(Value value, std::string_view name);

}  // namespace ferrule::ops
