// Operators that join, repeat, pad or shuffle tensors.
#include <algorithm>

#include "compiler/import/pt2/operators.h"
#include "compiler/ops/arrange.h"
#include "compiler/ops/indexing.h"
#include "compiler/ops/positions.h"

namespace ferrule::pt2 {
namespace {

using ir::PadMode;

std::vector<Value> promoted_parts(Builder& b, Call& c) {
  std::vector<Value> parts = c.values("tensors");
  for (Value& part : parts) part = ops::cast(b, part, c.result().dtype);
  return parts;
}

/// An empty vector may be joined to anything.
Value concat(Builder& b, Call& c) {
  std::vector<Value> parts = promoted_parts(b, c);
  const std::int64_t axis = c.integer("dim", 0);
  std::erase_if(parts, [](Value part) { return part.shape() == Shape{0}; });
  return parts.empty() ? ops::zeros(b, c.result().dtype, {0}) : ops::concat(b, parts, axis);
}

/// Vectors are joined end to end, and anything else along its second axis.
Value stack_horizontally(Builder& b, Call& c) {
  std::vector<Value> parts = promoted_parts(b, c);
  for (Value& part : parts) part = part.rank() == 0 ? ops::reshape(b, part, {1}) : part;
  return ops::concat(b, parts, !parts.empty() && parts[0].rank() == 1 ? 0 : 1);
}

/// A vector stands for a row if the parts are joined along axis 0 or 2, and else for a column.
template <std::int64_t axis>
Value stack_along(Builder& b, Call& c) {
  std::vector<Value> parts = promoted_parts(b, c);
  for (Value& part : parts) {
    if (part.rank() < 2) part = ops::along(b, part, axis == 1 ? 0 : 1, 2);
    if (part.rank() == axis) part = ops::unsqueeze(b, part, {axis});
  }
  return ops::concat(b, parts, axis);
}

Value broadcast_together(Builder& b, Call& c, std::vector<Value> parts) {
  require(!parts.empty(), "it has no tensors");
  Value widest = parts[0];
  for (const Value part : parts) widest = ops::expand(b, widest, part.shape());
  for (Value& part : parts) part = b.add(ir::Broadcast{widest.shape()}, part);
  return c.set_outputs(parts);
}

Value meshgrid(Builder& b, Call& c) {
  std::vector<Value> parts = c.values("tensors");
  const std::int64_t rank = std::ssize(parts);
  const bool swaps = c.text("indexing") == "xy" && rank >= 2;
  for (std::int64_t k = 0; k < rank; ++k) {
    parts[k] = ops::along(b, parts[k], swaps && k < 2 ? 1 - k : k, rank);
  }
  return broadcast_together(b, c, parts);
}

Value repeat_each(Builder& b, Call& c) {
  c.ignore({"output_size"});
  const Value x = c.has("dim") ? c.self() : ops::reshape(b, c.self(), {-1});
  const std::int64_t axis = ops::resolve_axis(c.integer("dim", 0), x.rank());
  const Dim count = c.size("repeats");
  const Shape spread = ops::splice(x.shape(), axis + 1, 0, {count});
  const Value copies = b.add(ir::Broadcast{spread}, ops::unsqueeze(b, x, {axis + 1}));
  return ops::reshape(b, copies, ops::splice(x.shape(), axis, 1, {x.dim(axis) * count}));
}

Value roll(Builder& b, Call& c) {
  const Shape shifts = c.sizes("shifts");
  Integers axes = c.integers("dims");
  Value x = axes.empty() ? ops::reshape(b, c.self(), {-1}) : c.self();
  if (axes.empty()) axes = {0};
  require(axes.size() == shifts.size(), "expected an axis for each of the shifts {}", shifts);
  for (std::size_t k = 0; k < axes.size(); ++k) {
    const std::int64_t axis = ops::resolve_axis(axes[k], x.rank());
    const Dim moved = shifts[k] % x.dim(axis);
    const std::vector<Value> parts = ops::split(b, x, axis, {x.dim(axis) - moved, moved});
    x = ops::concat(b, {parts[1], parts[0]}, axis);
  }
  return ops::reshape(b, x, c.self().shape());
}

/// The amounts are in pairs, from the last axis backwards.
Value pad_in(Builder& b, Call& c, PadMode mode) {
  const Value x = c.self();
  const Shape amounts = c.sizes(c.has("pad") ? "pad" : "padding");
  require(amounts.size() % 2 == 0 && std::ssize(amounts) <= 2 * x.rank(),
          "expected pairs of amounts for the last axes of {}, got {}", x.type(), amounts);
  Shape before(x.rank(), 0);
  Shape after(x.rank(), 0);
  for (std::int64_t k = 0; k < std::ssize(amounts) / 2; ++k) {
    before.rbegin()[k] = amounts[2 * k];
    after.rbegin()[k] = amounts[2 * k + 1];
  }
  std::optional<Value> value = c.optional_value("value");
  if (value)
    value =
        ir::scalar_of(*value) == 0 ? std::nullopt : std::optional(ops::cast(b, *value, x.dtype()));
  return ops::pad(b, x, before, after, mode, value);
}

Value pad(Builder& b, Call& c) {
  const std::string mode = c.text("mode").value_or("constant");
  if (mode == "reflect") return pad_in(b, c, PadMode::reflect);
  if (mode == "replicate") return pad_in(b, c, PadMode::edge);
  if (mode == "circular") return pad_in(b, c, PadMode::wrap);
  require(mode == "constant", "there is no mode '{}'", mode);
  return pad_in(b, c, PadMode::constant);
}

Value channel_shuffle(Builder& b, Call& c) {
  const Value x = c.self();
  require(x.rank() >= 2, "expected a batch and channels, got {}", x.type());
  const Value grouped = ops::reshape(b, x, ops::splice(x.shape(), 1, 1, {c.size("groups"), -1}));
  return ops::reshape(b, ops::swap_axes(b, grouped, 1, 2), x.shape());
}

template <bool upper>
Value triangle(Builder& b, Call& c) {
  const Value x = c.self();
  return ops::triangle(b, x, ops::size_value(b, c.size("diagonal", 0)), upper);
}

constexpr Operator arrangement_table[] = {
    {"cat concat concatenate", concat},
    {"stack",
     [](Builder& b, Call& c) { return ops::stack(b, promoted_parts(b, c), c.integer("dim", 0)); }},
    {"hstack", stack_horizontally},
    {"vstack row_stack", stack_along<0>},
    {"column_stack", stack_along<1>},
    {"dstack", stack_along<2>},
    {"broadcast_tensors",
     [](Builder& b, Call& c) { return broadcast_together(b, c, c.values("tensors")); }},
    {"meshgrid", meshgrid},
    {"repeat tile",
     [](Builder& b, Call& c) {
       return ops::tile(b, c.self(), c.sizes(c.has("dims") ? "dims" : "repeats"));
     }},
    {"repeat_interleave", repeat_each},
    {"flip", [](Builder& b, Call& c) { return ops::flip(b, c.self(), c.integers("dims")); }},
    {"roll", roll},
    {"pad constant_pad_nd", pad},
    {"reflection_pad1d reflection_pad2d reflection_pad3d",
     [](Builder& b, Call& c) { return pad_in(b, c, PadMode::reflect); }},
    {"replication_pad1d replication_pad2d replication_pad3d",
     [](Builder& b, Call& c) { return pad_in(b, c, PadMode::edge); }},
    {"pixel_shuffle",
     [](Builder& b, Call& c) {
       return ops::depth_to_space(b, c.self(), c.integer("upscale_factor"),
                                  ops::BlockOrder::channel_first);
     }},
    {"pixel_unshuffle",
     [](Builder& b, Call& c) {
       return ops::space_to_depth(b, c.self(), c.integer("downscale_factor"),
                                  ops::BlockOrder::channel_first);
     }},
    {"channel_shuffle", channel_shuffle},
    {"tril", triangle<false>},
    {"triu", triangle<true>},
};

}  // namespace

std::span<const Operator> arrangement_operators() { return arrangement_table; }

}  // namespace ferrule::pt2
