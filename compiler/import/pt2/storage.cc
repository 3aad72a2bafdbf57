#include "compiler/import/pt2/storage.h"

#include "compiler/ops/indexing.h"
#include "compiler/ops/positions.h"

namespace ferrule::pt2 {
namespace {

using ir::Builder;
using ir::Value;

Value put_slice(Builder& b, Value x, const ir::Slice& slice, Value update) {
  if (slice.step != 1) {
    const Value start = ops::size_value(b, slice.start);
    const Value positions = ops::range(b, start, ops::size_value(b, slice.step), slice.count);
    return b.add(ir::Scatter{slice.axis}, x, Value(ops::along(b, positions, slice.axis, x.rank())),
                 update);
  }
  const ir::Dim end = slice.start + slice.count;
  const ir::Dim rest = x.dim(slice.axis) - end;
  std::vector<Value> parts;
  if (slice.start != 0) parts.push_back(b.add(ir::Slice{slice.axis, 0, slice.start}, x));
  parts.push_back(update);
  if (rest != 0) parts.push_back(b.add(ir::Slice{slice.axis, end, rest}, x));
  return ops::concat(b, std::move(parts), slice.axis);
}

/// The first input of `step`, with `update` in place of its result.
Value undo(Builder& b, Value step, Value update) {
  const Value x = step.input(0);
  if (const auto slice = ir::match<ir::Slice>(step)) return put_slice(b, x, slice->op, update);
  if (const auto gather = ir::match<ir::Gather>(step)) {
    return b.add(ir::Scatter{gather->op.axis}, x, step.input(1), update);
  }
  if (const auto transpose = ir::match<ir::Transpose>(step)) {
    ops::Axes inverse(x.rank());
    for (std::int64_t axis = 0; axis < x.rank(); ++axis) inverse[transpose->op.order[axis]] = axis;
    return b.add(ir::Transpose{inverse}, update);
  }
  require(ir::is<ir::Reshape>(step) || step.type().size() == x.type().size(),
          "it writes to a tensor that repeats its elements; clone() the tensor first");
  return b.add(ir::Reshape{x.shape()}, update);
}

/// The nodes from `view` back to `source`, which is left out.
std::vector<Value> steps_between(Value source, Value view) {
  std::vector<Value> steps;
  for (; view != source; view = view.input(0)) {
    require(!view.inputs().empty(), "it writes to something that isn't a view of a tensor");
    steps.push_back(view);
  }
  return steps;
}

}  // namespace

Value put_back(Builder& b, Value source, Value view, Value update) {
  update = ops::cast(b, update, view.dtype());
  if (update.shape() != view.shape()) update = b.add(ir::Broadcast{view.shape()}, update);
  for (const Value step : steps_between(source, view)) update = undo(b, step, update);
  return update.shape() == source.shape() ? update : b.add(ir::Reshape{source.shape()}, update);
}

void Storages::define(const std::string& name, Value value) {
  add(name, {storages_.size(), value, value});
  storages_.push_back({name, value});
}

void Storages::define_view(const std::string& name, const std::string& source, Value view) {
  const View& viewed = tensors_.at(source);
  add(name, {viewed.storage, viewed.contents, view});
}

void Storages::add(const std::string& name, const View& view) {
  require(tensors_.emplace(name, view).second, "two values are called '{}'", name);
}

const std::string& Storages::owner(const std::string& name) const {
  return storages_[tensors_.at(name).storage].owner;
}

Value Storages::read(const std::string& name) {
  require(contains(name), "nothing that is supported gives '{}'", name);
  View& view = tensors_.at(name);
  const Value contents = storages_[view.storage].contents;
  if (view.contents == contents) return view.value;

  Value value = contents;
  const std::vector<Value> steps = steps_between(view.contents, view.value);
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    std::vector<Value> inputs(step->inputs().begin(), step->inputs().end());
    inputs[0] = value;
    value = b_.copy(*step, std::move(inputs));
  }
  view = {view.storage, contents, value};
  return value;
}

void Storages::write(const std::string& name, Value value) {
  const Value view = read(name);
  Storage& storage = storages_[tensors_.at(name).storage];
  require(
      !storage.is_frozen,
      "it changes a tensor that shares its storage with a complex one; clone() the tensor first");
  storage.contents = put_back(b_, storage.contents, view, value);
}

}  // namespace ferrule::pt2
