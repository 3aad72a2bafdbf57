#include "compiler/ops/shapes.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/ir/interpret.h"

namespace ferrule::ops {
namespace {

using ir::Dim;
using ir::Shape;

/// The quotient of two products. Equal factors cancel first, which the normal form can't do for
/// sums.
Dim divide_products(Shape numerator, const Shape& denominator) {
  Dim divisor = 1;
  for (const Dim& factor : denominator) {
    require(factor != 0, "a dimension can't be inferred beside one of 0");
    if (const auto same = std::ranges::find(numerator, factor); same != numerator.end()) {
      numerator.erase(same);
    } else {
      divisor = divisor * factor;
    }
  }
  return product(numerator) / divisor;
}

/// A slice's `bound`, counted from the start and clamped to [low, extent + high].
Dim resolve_bound(const Dim& bound, const Dim& extent, std::int64_t low, std::int64_t high) {
  // Exporters write "to the end" as the largest integer, which no real extent comes near.
  constexpr std::int64_t huge = std::int64_t{1} << 62;
  if (bound.range().min >= huge) return extent + high;
  if (bound.range().max <= -huge) return min(low, extent + high);
  return min(max(from_start(bound, extent), low), extent + high);
}

}  // namespace

std::int64_t resolve_axis(std::int64_t axis, std::int64_t rank) {
  require(axis >= -rank && axis < rank, "a tensor of rank {} has no axis {}", rank, axis);
  return axis < 0 ? axis + rank : axis;
}

Axes resolve_axes(Axes axes, std::int64_t rank) {
  for (std::int64_t& axis : axes) axis = resolve_axis(axis, rank);
  std::ranges::sort(axes);
  require(std::ranges::adjacent_find(axes) == axes.end(), "the axes {} repeat", ir::to_shape(axes));
  return axes;
}

Axes axes_from(std::int64_t first, std::int64_t rank) {
  Axes axes(std::max<std::int64_t>(rank - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Dim from_start(const Dim& index, const Dim& extent) {
  const Dim is_negative = min(max(-index, 0), 1);
  return index + is_negative * extent;
}

void require_broadcasts_to(Value part, Value whole) {
  bool fits = part.rank() <= whole.rank();
  for (std::int64_t axis = -part.rank(); fits && axis < 0; ++axis) {
    fits = part.dim(axis) == 1 || whole.dim(axis) != 1;
  }
  require(fits, "expected a tensor that broadcasts to {}, got {}", whole.type(), part.type());
}

Value reshape(Builder& b, Value x, Shape shape) {
  if (const auto open = std::ranges::find(shape, Dim(-1)); open != shape.end()) {
    require(std::ranges::count(shape, Dim(-1)) == 1, "the shape {} has more than one -1", shape);
    *open = 1;
    *open = divide_products(x.shape(), shape);
  }
  return b.add(ir::Reshape{std::move(shape)}, x);
}

Value flatten(Builder& b, Value x, std::int64_t axis) {
  if (axis != x.rank()) axis = resolve_axis(axis, x.rank());
  const std::span dims(x.shape());
  return b.add(ir::Reshape{{product(dims.first(axis)), product(dims.subspan(axis))}}, x);
}

Value squeeze(Builder& b, Value x, const Axes& axes) {
  const Axes dropped = resolve_axes(axes, x.rank());
  Shape shape;
  for (const std::int64_t axis : axes_from(0, x.rank())) {
    if (std::ranges::binary_search(dropped, axis)) {
      require(x.dim(axis).range().contains(1), "axis {} of {} isn't 1", axis, x.type());
    } else {
      shape.push_back(x.dim(axis));
    }
  }
  return b.add(ir::Reshape{std::move(shape)}, x);
}

Value unsqueeze(Builder& b, Value x, const Axes& axes) {
  Shape shape = x.shape();
  for (const std::int64_t axis : resolve_axes(axes, x.rank() + std::ssize(axes))) {
    shape.insert(shape.begin() + axis, 1);
  }
  return b.add(ir::Reshape{std::move(shape)}, x);
}

Value per_channel(Builder& b, Value vector, std::int64_t rank) {
  return unsqueeze(b, vector, axes_from(1, rank - 1));
}

Value slice(Builder& b, Value x, std::int64_t axis, const Dim& start, const Dim& end,
            std::int64_t step) {
  require(step != 0, "a slice's step can't be 0");
  axis = resolve_axis(axis, x.rank());
  const std::int64_t edge = step > 0 ? 0 : -1;
  const Dim first = resolve_bound(start, x.dim(axis), 0, edge);
  const Dim stop = resolve_bound(end, x.dim(axis), edge, edge);
  const Dim count = max(-((first - stop) / step), 0);
  return b.add(ir::Slice{axis, first, count, proven(at_most(count, 1)) ? 1 : step}, x);
}

Value concat(Builder& b, std::vector<Value> parts, std::int64_t axis) {
  require(!parts.empty(), "there is nothing to join");
  const ir::Concat join{resolve_axis(axis, parts[0].rank())};
  while (parts.size() > 1) {
    std::vector<Value> joined;
    for (auto first = parts.begin(); first != parts.end();) {
      const auto last = first + std::min<std::int64_t>(ir::Concat::arity.max, parts.end() - first);
      joined.push_back(b.add(join, std::vector(std::exchange(first, last), last)));
    }
    parts = std::move(joined);
  }
  return parts[0];
}

Value take(Builder& b, Value x, const Tensor& indices, std::int64_t axis) {
  require(is_integer(indices.dtype()), "expected integer indices, got {}",
          name_of(indices.dtype()));
  axis = resolve_axis(axis, x.rank());
  invariant(indices.size() == 1, "there is one index to take");
  const std::int64_t index = ir::convert(DType::int64, indices).elements<std::int64_t>()[0];
  const Value part = b.add(ir::Slice{axis, index < 0 ? x.dim(axis) + index : index, 1}, x);
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.shape().begin(), indices.shape().end());
  return b.add(ir::Reshape{std::move(shape)}, part);
}

}  // namespace ferrule::ops
