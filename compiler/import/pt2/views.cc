// Operators whose results may share their argument's storage, and those that write through one.
#include <algorithm>

#include "compiler/import/pt2/operators.h"
#include "compiler/ops/arrange.h"
#include "compiler/ops/indexing.h"
#include "compiler/ops/positions.h"

namespace ferrule::pt2 {
namespace {

using ops::Axes;

Value same(Builder&, Call& c) { return c.self(); }

Value convert(Builder&, Call& c) {
  c.ignore({"dtype", "other", "copy"});
  return c.self_as_result();
}

/// The argument `name`, or else the shape of "other".
Shape target_shape(Call& c, std::string_view name) {
  return c.has("other") ? c.value("other").shape() : c.sizes(name);
}

Value reshape(Builder& b, Call& c) {
  require(!c.has("dtype"), "viewing a tensor as another type isn't supported");
  const Value x = c.self();
  return ops::reshape(b, x, target_shape(c, c.has("shape") ? "shape" : "size"));
}

Value flatten(Builder& b, Call& c) {
  const Value x = c.self();
  const std::int64_t rank = std::max<std::int64_t>(x.rank(), 1);
  const std::int64_t first = ops::resolve_axis(c.integer("start_dim", 0), rank);
  const std::int64_t count = ops::resolve_axis(c.integer("end_dim", -1), rank) + 1 - first;
  require(count > 0, "'start_dim' comes after 'end_dim'");
  if (x.rank() == 0) return ops::reshape(b, x, {1});
  const Dim joined = ir::product(std::span(x.shape()).subspan(first, count));
  return ops::reshape(b, x, ops::splice(x.shape(), first, count, {joined}));
}

Value unflatten(Builder& b, Call& c) {
  const Value x = c.self();
  const std::int64_t axis = ops::resolve_axis(c.integer("dim"), x.rank());
  return ops::reshape(b, x, ops::splice(x.shape(), axis, 1, c.sizes("sizes")));
}

/// PyTorch keeps a symbolic size, even one that --shape has since fixed at 1. Its record of an
/// LSTM's state has another rank, and so is no guide.
Value squeeze(Builder& b, Call& c) {
  const Value x = c.self();
  Axes axes = c.has("dim") ? c.integers("dim") : ops::axes_from(0, x.rank());
  if (x.rank() == 0) return x;
  const std::vector<std::string>& recorded = c.record(c.tensor_name("self")).sizes;
  std::erase_if(axes, [&](std::int64_t axis) {
    axis = ops::resolve_axis(axis, x.rank());
    return std::ssize(recorded) == x.rank() ? recorded[axis] != "1" : x.dim(axis) != 1;
  });
  return ops::squeeze(b, x, axes);
}

Value transpose(Builder& b, Call& c) {
  const Value x = c.self();
  const std::int64_t first = c.integer(c.has("axis0") ? "axis0" : "dim0", -2);
  const std::int64_t second = c.integer(c.has("axis1") ? "axis1" : "dim1", -1);
  return x.rank() < 2 ? x : ops::swap_axes(b, x, first, second);
}

Value reverse_axes(Builder& b, Call& c) {
  const Axes axes = ops::axes_from(0, c.self().rank());
  return ops::permute(b, c.self(), {axes.rbegin(), axes.rend()});
}

Value move_axes(Builder& b, Value x, const Axes& sources, const Axes& destinations) {
  require(sources.size() == destinations.size(), "expected a destination for each axis");
  const Axes moved = ops::resolve_axes(sources, x.rank());
  Axes order = ops::axes_from(0, x.rank());
  std::erase_if(order, [&](std::int64_t axis) { return std::ranges::binary_search(moved, axis); });
  for (const std::int64_t place : ops::resolve_axes(destinations, x.rank())) {
    const auto given = std::ranges::find_if(
        destinations, [&](std::int64_t axis) { return axis == place || axis == place - x.rank(); });
    order.insert(order.begin() + place, sources[given - destinations.begin()]);
  }
  return ops::permute(b, x, order);
}

Value select(Builder& b, Call& c) {
  const Value x = c.self();
  return ops::select(b, x, c.integer("dim"), c.size("index"));
}

Value slice(Builder& b, Call& c) {
  const Value x = c.self();
  return ops::slice(b, x, c.integer("dim", 0), c.size("start", 0),
                    c.size("end", ir::Range::unbounded), c.integer("step", 1));
}

Value narrow(Builder& b, Call& c) {
  const Value x = c.self();
  const std::int64_t axis = ops::resolve_axis(c.integer("dim"), x.rank());
  return b.add(ir::Slice{axis, ops::from_start(c.size("start"), x.dim(axis)), c.size("length")}, x);
}

/// Into as many parts as the node has results, of which only the last may be shorter.
Value split(Builder& b, Call& c) {
  const Value x = c.self();
  const std::int64_t axis = ops::resolve_axis(c.integer("dim", 0), x.rank());
  const std::int64_t count = std::ssize(c.node().outputs);
  Shape sizes = c.has("chunks") ? Shape{-(-x.dim(axis) / c.size("chunks"))}
                                : c.sizes(c.has("split_sizes") ? "split_sizes" : "split_size");
  if (sizes.size() == 1 && count > 0) {
    const Dim size = sizes[0];
    sizes.assign(count, size);
    sizes.back() = min(x.dim(axis) - size * (count - 1), size);
  }
  return c.set_outputs(ops::split(b, x, axis, sizes));
}

Value unbind(Builder& b, Call& c) {
  const Value x = c.self();
  const std::int64_t axis = c.integer("dim", 0);
  std::vector<Value> parts = ops::split(b, x, axis, Shape(c.node().outputs.size(), 1));
  for (Value& part : parts) part = ops::squeeze(b, part, {axis});
  return c.set_outputs(parts);
}

/// Replaces `axis` by `sizes`, whose elements lie `steps` apart from `offset` on.
Value stride_through(Builder& b, Value x, std::int64_t axis, const Shape& sizes, const Shape& steps,
                     const Dim& offset) {
  require(sizes.size() == steps.size(), "expected a stride for each of the sizes {}", sizes);
  Array positions(b, offset, DType::int64);
  for (std::int64_t k = 0; k < std::ssize(sizes); ++k) {
    const Array index = ops::along(b, ops::iota(b, sizes[k]), k, std::ssize(sizes));
    positions = positions + index * ops::size_value(b, steps[k]);
  }
  const Value picked = b.add(ir::Gather{axis}, x, Value(ops::along(b, positions, axis, x.rank())));
  return b.add(ir::Reshape{ops::splice(x.shape(), axis, 1, sizes)}, picked);
}

Value diagonal(Builder& b, Call& c) {
  const Value x = c.self();
  const Value matrices = move_axes(b, x, {c.integer("dim1", 0), c.integer("dim2", 1)}, {-2, -1});
  const Dim offset = c.size("offset", 0);
  const Dim row = max(-offset, 0);
  const Dim column = max(offset, 0);
  const Dim& width = matrices.dim(-1);
  const Dim count = max(min(matrices.dim(-2) - row, width - column), 0);
  const Shape flat = ops::splice(matrices.shape(), x.rank() - 2, 2, {matrices.dim(-2) * width});
  return stride_through(b, ops::reshape(b, matrices, flat), x.rank() - 2, {count}, {width + 1},
                        row * width + column);
}

Value unfold(Builder& b, Call& c) {
  const Value x = c.self();
  const std::int64_t axis = ops::resolve_axis(c.integer("dimension"), x.rank());
  const Dim size = c.size("size");
  const Dim step = c.size("step");
  const Shape windows = {(x.dim(axis) - size) / step + 1, size};
  return move_axes(b, stride_through(b, x, axis, windows, {step, 1}, 0), {axis + 1}, {-1});
}

Value as_strided(Builder& b, Call& c) {
  Storages& storages = c.context().storages;
  const std::string& name = c.tensor_name("self");
  const Strides& whole = c.record(storages.owner(name)).example;
  const std::optional<Extents> order = whole.dense_order();
  require(order && whole.offset == 0, "the tensor's storage has gaps; make it contiguous() first");
  const Value flat =
      ops::reshape(b, ops::permute(b, storages.read(storages.owner(name)), *order), {-1});

  const Shape sizes = c.sizes("size");
  const Shape steps = c.sizes("stride");
  const Strides& result = c.result().example;
  if (result.offset == 0 && result.is_contiguous() && ir::product(sizes) == flat.dim(0)) {
    c.ignore({"storage_offset"});
    return ops::reshape(b, flat, sizes);
  }
  require(c.has("storage_offset") || result.offset == 0 || flat.dim(0).is_static(),
          "the offset into the storage would depend on a size; fix it with --shape");
  return stride_through(b, flat, 0, sizes, steps, c.size("storage_offset", result.offset));
}

template <Value (*view)(Builder&, Call&)>
Value scatter_into(Builder& b, Call& c) {
  const Value viewed = view(b, c);
  return put_back(b, c.self(), viewed, c.value("src"));
}

constexpr Operator view_table[] = {
    {"clone lift_fresh_copy", same},
    {"alias detach lift_fresh", same, Role::view},
    {"contiguous", same, Role::conversion},
    {"to type_as", convert, Role::conversion},
    {"_to_copy", convert},
    {"view view_as _unsafe_view", reshape, Role::view},
    {"reshape reshape_as", reshape, Role::reshape},
    {"flatten", flatten, Role::reshape},
    {"unflatten", unflatten, Role::view},
    {"squeeze", squeeze, Role::view},
    {"unsqueeze",
     [](Builder& b, Call& c) { return ops::unsqueeze(b, c.self(), {c.integer("dim")}); },
     Role::view},
    {"permute", [](Builder& b, Call& c) { return ops::permute(b, c.self(), c.integers("dims")); },
     Role::view},
    {"transpose swapaxes swapdims t mT", transpose, Role::view},
    {"numpy_T", reverse_axes, Role::view},
    {"movedim moveaxis",
     [](Builder& b, Call& c) {
       return move_axes(b, c.self(), c.integers("source"), c.integers("destination"));
     },
     Role::view},
    {"expand expand_as broadcast_to",
     [](Builder& b, Call& c) {
       c.ignore({"implicit"});
       const Value x = c.self();
       return ops::expand(b, x, target_shape(c, "size"));
     },
     Role::view},
    {"select", select, Role::view},
    {"slice", slice, Role::view},
    {"narrow", narrow, Role::view},
    {"split split_with_sizes chunk unsafe_split unsafe_chunk", split, Role::view},
    {"unbind", unbind, Role::view},
    {"diagonal", diagonal, Role::view},
    {"unfold", unfold, Role::view},
    {"as_strided", as_strided, Role::storage_view},
    {"copy", scatter_into<same>},
    {"select_scatter", scatter_into<select>},
    {"slice_scatter", scatter_into<slice>},
    {"diagonal_scatter", scatter_into<diagonal>},
};

}  // namespace

std::span<const Operator> view_operators() { return view_table; }

}  // namespace ferrule::pt2
