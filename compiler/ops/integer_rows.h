// The integer forms of rows.h. Each is a composite whose body does just what the accelerator's
// instructions do. A *plan* holds the formats in between, which the body and the back end share.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "compiler/ops/rows.h"

namespace ferrule::ops {

inline constexpr std::string_view integer_norm_kind = "integer_norm",
                                  integer_softmax_kind = "integer_softmax",
                                  integer_attention_kind = "integer_attention";

bool is_integer_row(Value value);

struct NormPlan {
  RowNorm norm;
  std::vector<std::int64_t> signs;  ///< Of each channel's gain: -1, 0 or 1.
  ir::Quantization row_sums;        ///< Makes a row's sum its mean.
  ir::Requantize mean;
  std::int32_t floor = 0;   ///< Epsilon, as it is added to the sum of squares.
  ir::Quantization scaled;  ///< Makes a value over the row's norm one over its root mean square.
  ir::ScaleRows result;
};

/// `x` is int16 with one scale and a zero point of 0. The result leaves out the gains but for their
/// `signs`, so its format is the wanted one with each scale divided by the gain's size.
Value integer_norm(Builder& b, Value x, const RowNorm& norm, const std::vector<std::int64_t>& signs,
                   const ir::Requantize& rounding);

/// The finest scale that `x` may have, for epsilon to fit the hardware.
double finest_norm_input(const RowNorm& norm, std::int64_t channels);

struct SoftmaxPlan {
  ir::Curve exponential;  ///< Of a score less its row's largest. It gives int16.
  /// The most that minus a row's largest score counts as. If every key is masked, each is then far
  /// below that, and the row is zeros.
  std::optional<std::int32_t> ceiling;
  ir::Quantization scaled;  ///< Of what is divided by the sum of the exponentials.
  ir::ScaleRows result;
};

/// Along the last axis of an `x` like a norm's.
Value integer_softmax(Builder& b, Value x, const ir::Requantize& rounding);

struct AttentionPlan {
  Heads heads;
  ir::Quantization products;  ///< Of queries and keys, for each head along axis 1.
  ir::Requantize scores;      ///< Likewise. It gives int16.
  SoftmaxPlan softmax;
};

/// All of [batch, sequence, heads * features], in int8 with zero points of 0:
/// - A query's scale is that of its product with a key, and is the same throughout a head.
/// - The keys' scales are therefore ignored.
/// - The values have a scale for each channel.
///
/// The `bias` is int16 of [batch, most keys, heads or 1, queries or 1], with `bias_scale`. Its
/// least value hides a key, and it hides all past the keys' end.
Value integer_attention(Builder& b, Value queries, Value keys, Value values,
                        std::optional<Value> bias, Heads heads, const ir::Requantize& rounding);

float bias_scale(const ir::Type& queries, Heads heads);

/// Each refuses a composite that the function of its kind wouldn't have made.
ir::Requantize rounding_of(Value value);
NormPlan norm_plan(Value value);
SoftmaxPlan softmax_plan(Value value);
AttentionPlan attention_plan(Value value);

}  // namespace ferrule::ops
