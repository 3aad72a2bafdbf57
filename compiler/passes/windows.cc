#include <algorithm>
#include <limits>
#include <utility>

#include "compiler/ops/shapes.h"
#include "compiler/passes/rules.h"

namespace ferrule::passes {
namespace {

using ir::match;
using ir::Window;

/// The real number that `pad` fills with, if it is a constant.
std::optional<double> fill_of(const ir::Match<ir::Pad>& pad) {
  if (pad.op.mode != ir::PadMode::constant) return std::nullopt;
  return pad.value.inputs().size() == 1 ? 0 : ir::scalar_of(pad.input(1));
}

/// Adds the amounts of `pad` to `windows`, if they are all ones that windows can have.
bool take_amounts(const ir::Pad& pad, std::vector<Window>& windows) {
  for (std::size_t axis = 0; axis < pad.before.size(); ++axis) {
    const ir::Dim& before = pad.before[axis];
    const ir::Dim& after = pad.after[axis];
    if (before == 0 && after == 0) continue;
    if (axis < 2 || !before.is_static() || !after.is_static()) return false;
    Window& window = windows[axis - 2];
    if (!ir::Range{0, Window::max_member - window.pad_before}.contains(before.value()) ||
        !ir::Range{0, Window::max_member - window.pad_after}.contains(after.value())) {
      return false;
    }
    window.pad_before += before.value();
    window.pad_after += after.value();
  }
  return true;
}

/// Whether the pool's own padding can stand for elements of `fill`.
bool pads_with(const ir::Pool& pool, double fill) {
  // Whether there is an overhanging window depends on where the input ends.
  if (pool.ceil_mode) return false;
  if (pool.kind == ir::PoolKind::max) return fill == -std::numeric_limits<double>::infinity();
  return fill == 0 &&
         (pool.count_padding || std::ranges::none_of(pool.windows, &Window::is_padded));
}

}  // namespace

std::optional<Value> fold_padding(Rewriter& b, Value value) {
  if (!ir::is<ir::Conv>(value) && !ir::is<ir::Pool>(value)) return std::nullopt;
  const auto pad = match<ir::Pad>(value.input(0));
  const std::optional<double> fill = pad ? fill_of(*pad) : std::nullopt;
  if (!fill) return std::nullopt;

  if (const auto conv = match<ir::Conv>(value)) {
    ir::Conv op = conv->op;
    if (*fill != 0 || !take_amounts(pad->op, op.windows)) return std::nullopt;
    return b.add(std::move(op), pad->input(0), value.input(1), value.input(2));
  }
  ir::Pool op = std::get<ir::Pool>(value.op());
  if (!pads_with(op, *fill) || !take_amounts(pad->op, op.windows)) return std::nullopt;
  op.count_padding = op.kind == ir::PoolKind::average;
  return b.add(std::move(op), pad->input(0));
}

std::optional<Value> drop_ceil_mode(Rewriter& b, Value value) {
  const auto pool = match<ir::Pool>(value);
  if (!pool || !pool->op.ceil_mode) return std::nullopt;
  const Value x = value.input(0);
  ir::Pool op = pool->op;
  op.ceil_mode = false;
  if (pool->op.may_overhang(x.shape())) {
    // Overhang is padding that isn't counted.
    const bool is_padded = std::ranges::any_of(op.windows, &Window::is_padded);
    if (op.kind == ir::PoolKind::average && op.count_padding && is_padded) return std::nullopt;
    op.count_padding = false;
    for (std::size_t k = 0; k < op.windows.size(); ++k) {
      Window& window = op.windows[k];
      const ir::Dim& extent = x.shape()[k + 2];
      if (!extent.is_static()) return std::nullopt;
      const ir::Dim last_tap = window.at(value.shape()[k + 2] - 1, window.size - 1);
      window.pad_after = std::max(window.pad_after, last_tap.value() + 1 - extent.value());
      if (window.pad_after > Window::max_member) return std::nullopt;
    }
  }
  return b.add(std::move(op), x);
}

std::optional<Value> mean_to_pool(Rewriter& b, Value value) {
  const auto mean = match<ir::Reduce>(value);
  if (!mean || mean->op.kind != ir::Reduction::mean || value.rank() < 3 ||
      mean->op.axes != ops::axes_from(2, value.rank())) {
    return std::nullopt;
  }
  ir::Pool pool{ir::PoolKind::average};
  for (const std::int64_t axis : mean->op.axes) {
    const ir::Dim& extent = mean->input(0).dim(axis);
    if (!extent.is_static() || !ir::Range{1, Window::max_member}.contains(extent.value()))
      return std::nullopt;
    pool.windows.push_back({.size = extent.value()});
  }
  return b.add(std::move(pool), mean->input(0));
}

}  // namespace ferrule::passes
