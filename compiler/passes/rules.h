// The rules that `simplify` applies. Each says why it can't apply for ever.
#pragma once

#include <optional>

#include "compiler/ir/rewrite.h"

namespace ferrule::passes {

using ir::Rewriter;
using ir::Value;

/// A node on constants becomes a constant. It leaves one node fewer to compute.
std::optional<Value> fold_constant(Rewriter& b, Value value);

/// `value`, which is new, as a constant if it can be.
inline Value folded(Rewriter& b, Value value) { return fold_constant(b, value).value_or(value); }

/// Drops a movement or cast that changes nothing.
std::optional<Value> drop_idle(Rewriter& b, Value value);
/// Adjacent reshapes become one, which shortens the chain.
std::optional<Value> merge_reshapes(Rewriter& b, Value value);
/// Adjacent transposes become one, which shortens the chain.
std::optional<Value> merge_transposes(Rewriter& b, Value value);
/// A transpose that moves only axes of extent 1 becomes a reshape. No rule makes transposes.
std::optional<Value> transpose_to_reshape(Rewriter& b, Value value);

/// A loop's gather at its index becomes a slice, once the loop is unrolled. No rule makes gathers.
std::optional<Value> gather_to_slice(Rewriter& b, Value value);

/// Gives a float matmul by a constant matrix a bias of zeros. No rule removes a bias.
std::optional<Value> add_bias(Rewriter& b, Value value);
/// Moves arithmetic with a per-channel constant into the float conv or matmul before it, whose
/// weights and bias are constant. It leaves one node fewer.
std::optional<Value> fold_into_weights(Rewriter& b, Value value);

/// Moves a `Pad` into the windows of the conv or pool after it, which shortens the chain.
std::optional<Value> fold_padding(Rewriter& b, Value value);
/// Clears `ceil_mode` where padding gives the same windows. No rule sets it.
std::optional<Value> drop_ceil_mode(Rewriter& b, Value value);
/// A mean over all spatial axes becomes an average pool. No rule makes means.
std::optional<Value> mean_to_pool(Rewriter& b, Value value);

// `simplify` applies the rest only when it is given them.

/// As `fold_into_weights`, for a transposed conv.
std::optional<Value> fold_into_transposed_conv(Rewriter& b, Value value);
/// A 1-D conv becomes a 2-D one of one row. No rule undoes that.
std::optional<Value> lift_conv(Rewriter& b, Value value);
/// A 1-D pool or transposed conv of a static length becomes a 2-D one of one row. No rule undoes
/// that.
std::optional<Value> lift_to_two_axes(Rewriter& b, Value value);
/// Moves a change from an image to channels last, or to one axis, past the node that reads it,
/// until it meets its inverse. Such changes only ever move towards the outputs.
std::optional<Value> delay_layout_change(Rewriter& b, Value value);

}  // namespace ferrule::passes
