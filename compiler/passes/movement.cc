#include <algorithm>
#include <utility>

#include "compiler/passes/rules.h"

namespace ferrule::passes {
namespace {

using ir::is;
using ir::match;

/// Whether `value` keeps every element in its place, given that it keeps the type.
bool keeps_places(Value value) {
  if (const auto transpose = match<ir::Transpose>(value))
    return std::ranges::is_sorted(transpose->op.order);
  if (const auto slice = match<ir::Slice>(value))
    return slice->op.start == 0 && slice->op.step == 1;
  if (const auto pad = match<ir::Pad>(value))
    return pad->op.before == ir::Shape(value.shape().size());
  return is<ir::Reshape>(value) || is<ir::Broadcast>(value) || is<ir::Concat>(value) ||
         is<ir::Cast>(value);
}

/// A node that is dropped would take its guards with it.
bool is_unguarded(Value value) { return value.computation().guards.empty(); }

}  // namespace

std::optional<Value> drop_idle(Rewriter&, Value value) {
  if (!keeps_places(value) || value.type() != value.input(0).type() || !is_unguarded(value))
    return std::nullopt;
  return value.input(0);
}

std::optional<Value> merge_reshapes(Rewriter& b, Value value) {
  if (!is<ir::Reshape>(value) || value.type().scaled_axis()) return std::nullopt;
  const Value inner = value.input(0);
  if (!is<ir::Reshape>(inner) || !is_unguarded(inner)) return std::nullopt;
  return b.add(value.op(), inner.input(0));
}

std::optional<Value> merge_transposes(Rewriter& b, Value value) {
  const auto outer = match<ir::Transpose>(value);
  if (!outer) return std::nullopt;
  const auto inner = match<ir::Transpose>(outer->input(0));
  if (!inner) return std::nullopt;
  ir::Transpose merged;
  for (const std::int64_t axis : outer->op.order) merged.order.push_back(inner->op.order[axis]);
  return b.add(std::move(merged), inner->input(0));
}

std::optional<Value> transpose_to_reshape(Rewriter& b, Value value) {
  const auto transpose = match<ir::Transpose>(value);
  if (!transpose || value.type().scaled_axis()) return std::nullopt;
  std::vector<std::int64_t> order = transpose->op.order;
  std::erase_if(order, [&](std::int64_t axis) { return value.input(0).dim(axis) == 1; });
  if (!std::ranges::is_sorted(order)) return std::nullopt;
  return b.add(ir::Reshape{value.shape()}, value.input(0));
}

std::optional<Value> gather_to_slice(Rewriter& b, Value value) {
  const auto gather = match<ir::Gather>(value);
  if (!gather || !value.location().repeat) return std::nullopt;
  const Tensor* positions = ir::constant_of(gather->input(1));
  if (!positions || positions->size() != 1) return std::nullopt;
  const std::int64_t position = positions->elements<std::int64_t>()[0];
  const Value x = gather->input(0);
  if (position < 0 || position >= x.dim(gather->op.axis).range().min) return std::nullopt;
  return b.add(ir::Slice{gather->op.axis, position, 1}, x);
}

}  // namespace ferrule::passes
