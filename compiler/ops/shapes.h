// Operators that rearrange a tensor. Here a negative axis counts from the end.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/ir/graph.h"

namespace ferrule::ops {

using ir::Builder;
using ir::Value;
using Axes = std::vector<std::int64_t>;

/// `axis` counted from the start. Refuses one outside [-rank, rank).
std::int64_t resolve_axis(std::int64_t axis, std::int64_t rank);
/// Likewise, in ascending order. Refuses repeats.
Axes resolve_axes(Axes axes, std::int64_t rank);
/// `first`, `first` + 1, and so on below `rank`.
Axes axes_from(std::int64_t first, std::int64_t rank);

/// `index` along an axis of `extent`, which counts from the end if negative.
ir::Dim from_start(const ir::Dim& index, const ir::Dim& extent);

/// Refuses a `part` that would enlarge `whole` if they were broadcast together.
void require_broadcasts_to(Value part, Value whole);

/// One dimension may be -1, which stands for whatever is left.
Value reshape(Builder& b, Value x, ir::Shape shape);
/// To a matrix whose rows span the axes before `axis`, which may equal the rank.
Value flatten(Builder& b, Value x, std::int64_t axis);
/// Drops these axes, of extent 1.
Value squeeze(Builder& b, Value x, const Axes& axes);
/// Adds axes of extent 1, at these positions of the result.
Value unsqueeze(Builder& b, Value x, const Axes& axes);
/// A vector with an element for each channel, shaped to broadcast over [N, C, ...] of `rank`.
Value per_channel(Builder& b, Value vector, std::int64_t rank);

/// Python's x[start:end:step] along `axis`, except that `start` is clamped into the axis.
Value slice(Builder& b, Value x, std::int64_t axis, const ir::Dim& start, const ir::Dim& end,
            std::int64_t step);
Value concat(Builder& b, std::vector<Value> parts, std::int64_t axis);
/// `gather` as a slice, for constant `indices` of one element.
Value take(Builder& b, Value x, const Tensor& indices, std::int64_t axis);

}  // namespace ferrule::ops
