// Branches and loops.
#include "compiler/ops/control.h"

#include "compiler/import/onnx/operators.h"
#include "compiler/ops/arrange.h"
#include "compiler/ops/array.h"
#include "compiler/ops/positions.h"

namespace ferrule::onnx {
namespace {

Value conditional(Builder& b, Call& call) {
  const auto block = [&](const std::string& name) -> ops::Block {
    return [&call, graph = call.get<Subgraph>(name)] { return call.add_graph(*graph); };
  };
  return call.set_outputs(
      ops::branch(b, call.known(), call.input(0), block("then_branch"), block("else_branch")));
}

/// From a body's outputs, which are the states and then the elements.
ops::Iteration iteration_of(std::span<const Value> outputs, std::size_t states) {
  require(outputs.size() >= states, "its body gives too few outputs for {} states", states);
  const std::span elements = outputs.subspan(states);
  return {std::nullopt, {outputs.begin(), elements.begin()}, {elements.begin(), elements.end()}};
}

Value loop(Builder& b, Call& call) {
  const Subgraph body = call.get<Subgraph>("body");
  const auto iterate = [&](Value index, std::span<const Value> states) {
    std::vector<Value> inputs = {index, ops::scalar(b, DType::boolean, 1)};
    inputs.insert(inputs.end(), states.begin(), states.end());
    const std::vector<Value> outputs = call.add_graph(*body, inputs);
    require(!outputs.empty(), "its body gives no condition");
    ops::Iteration next = iteration_of(std::span(outputs).subspan(1), states.size());
    // ONNX Runtime heeds it even if the node has no condition, where the specification doesn't.
    next.goes_on = outputs[0];
    return next;
  };
  return call.set_outputs(ops::repeat(b, call.known(), call.optional_input(0),
                                      call.optional_input(1), call.all_inputs(2), iterate));
}

/// The attribute `name`, which has a number for each of `count` sequences.
Integers for_each_sequence(Call& call, const std::string& name, std::size_t count) {
  Integers numbers = call.find<Integers>(name).value_or(Integers(count));
  require(numbers.size() == count, "expected {} numbers in '{}', got {}", count, name,
          numbers.size());
  return numbers;
}

/// The same with `axis` moved to the front, or the front moved there.
Value move_axis(Builder& b, Value x, std::int64_t axis, bool to_front) {
  ops::Axes order = ops::axes_from(0, x.rank());
  const auto end = order.begin() + ops::resolve_axis(axis, x.rank()) + 1;
  std::rotate(order.begin(), to_front ? end - 1 : order.begin() + 1, end);
  return ops::permute(b, x, order);
}

Value element_at(Builder& b, Value sequence, Value index) {
  return ops::read_positions(b, sequence, index, 0);
}

std::vector<Value> scan_one(Builder& b, Call& call, std::vector<Value> states) {
  const Subgraph body = call.get<Subgraph>("body");
  const std::int64_t count = call.get<std::int64_t>("num_scan_inputs");
  require(count >= 1 && count <= std::ssize(states), "{} of its {} inputs can't be sequences",
          count, states.size());
  std::vector<Value> sequences(states.end() - count, states.end());
  states.erase(states.end() - count, states.end());
  const Integers axes = for_each_sequence(call, "scan_input_axes", count);
  const Integers reverses =
      for_each_sequence(call, call.opset() < 9 ? "directions" : "scan_input_directions", count);
  for (std::int64_t k = 0; k < count; ++k) {
    const Value x = move_axis(b, sequences[k], axes[k], true);
    const ir::Dim length = (k == 0 ? x : sequences[0]).dim(0);
    require(equal(x.dim(0), length).decide().value_or(true),
            "its sequences have {} and {} elements", length, x.dim(0));
    sequences[k] = b.add(ir::Reshape{ops::splice(x.shape(), 0, 1, {length})},
                         reverses[k] != 0 ? ops::flip(b, x, {0}) : x);
  }

  const auto iterate = [&](Value index, std::span<const Value> last) {
    std::vector<Value> inputs(last.begin(), last.end());
    for (const Value sequence : sequences) inputs.push_back(element_at(b, sequence, index));
    return iteration_of(call.add_graph(*body, inputs), last.size());
  };
  std::vector<Value> results = ops::repeat(b, call.known(), ops::size_value(b, sequences[0].dim(0)),
                                           std::nullopt, states, iterate);

  const std::span made = std::span(results).subspan(states.size());
  const Integers places = for_each_sequence(call, "scan_output_axes", made.size());
  const Integers prepends = for_each_sequence(call, "scan_output_directions", made.size());
  for (std::size_t k = 0; k < made.size(); ++k)
    made[k] =
        move_axis(b, prepends[k] != 0 ? ops::flip(b, made[k], {0}) : made[k], places[k], false);
  return results;
}

/// In opset 8, every tensor has a batch, whose members are scanned one by one.
Value scan(Builder& b, Call& call) {
  if (call.opset() >= 9) return call.set_outputs(scan_one(b, call, call.all_inputs()));
  const std::vector<Value> batches = call.all_inputs(1);
  require(!batches.empty() && std::ranges::count(batches, 0, &Value::rank) == 0,
          "expected inputs with a batch");
  const auto iterate = [&](Value index, std::span<const Value>) {
    std::vector<Value> members;
    members.reserve(batches.size());
    for (const Value batch : batches) members.push_back(element_at(b, batch, index));
    return ops::Iteration{.elements = scan_one(b, call, members)};
  };
  return call.set_outputs(ops::repeat(b, call.known(), ops::size_value(b, batches[0].dim(0)),
                                      std::nullopt, {}, iterate));
}

constexpr auto control_table = std::to_array<Operator>({
    {"If", conditional, "See [control flow](import.md#control-flow)."},
    {"Loop", loop, "See [control flow](import.md#control-flow)."},
    {"Scan", scan, "Without opset 8's `sequence_lens`."},
});

}  // namespace

std::span<const Operator> control_operators() { return control_table; }

}  // namespace ferrule::onnx
