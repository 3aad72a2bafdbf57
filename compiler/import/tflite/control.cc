// Branches, loops and variables.
#include "compiler/ops/control.h"
#include "compiler/import/tflite/operators.h"

namespace ferrule::tflite {
namespace {

std::vector<Value> stored_inputs(Call& c, std::size_t first) {
  std::vector<Value> values;
  while (first < c.input_count()) values.push_back(c.stored(first++));
  return values;
}

Results conditional(Builder& b, Call& c) {
  const auto& options = c.options<fb::If>();
  const std::vector<Value> operands = stored_inputs(c, 1);
  const auto block = [&](std::int64_t graph) -> ops::Block {
    return [&, graph] { return c.context().add_graph(graph, operands); };
  };
  return ops::branch(b, c.context().known, c.stored(0), block(options.then_graph()),
                     block(options.else_graph()));
}

Results loop(Builder& b, Call& c) {
  const auto& options = c.options<fb::While>();
  const auto goes_on = [&](std::span<const Value> states) {
    const std::vector<Value> outputs = c.context().add_graph(options.condition(), states);
    require(outputs.size() == 1, "its condition has {} outputs", outputs.size());
    return outputs[0];
  };
  const auto iterate = [&](Value, std::span<const Value> states) {
    const std::vector<Value> next = c.context().add_graph(options.body(), states);
    return ops::Iteration{goes_on(next), next};
  };
  const std::vector<Value> states = stored_inputs(c, 0);
  return ops::repeat(b, c.context().known, std::nullopt, goes_on(states), states, iterate);
}

Results call_once(Builder&, Call& c) {
  Context& context = c.context();
  require(context.depth == 1, "it must be in the main graph");
  context.is_initialising = true;
  context.add_graph(c.options<fb::CallOnce>().graph(), {});
  context.is_initialising = false;
  return {};
}

Results name_variable(Builder&, Call& c) {
  const auto& options = c.options<fb::Variable>();
  File& file = c.context().file;
  c.scope().handles[c.output_index(0)] = file.copy(options.container()) + file.copy(options.name());
  return {};
}

const std::string& variable_of(Call& c) {
  require(c.context().depth == (c.context().is_initialising ? 2 : 1),
          "a variable can't be used in a branch or a loop");
  const auto found = c.scope().handles.find(c.input_index(0));
  require(found != c.scope().handles.end(), "its first input isn't from VAR_HANDLE");
  return found->second;
}

Results read_variable(Builder&, Call& c) {
  return c.context().variables.read(variable_of(c), c.scope().real_type(c.output_index(0)));
}

Results assign_variable(Builder&, Call& c) {
  Context& context = c.context();
  if (!context.is_initialising) {
    context.variables.write(variable_of(c), c.input(1));
    return {};
  }
  const std::optional<Tensor> first = context.known.tensor(c.input(1));
  require(first.has_value(), "a variable's first value must be a constant");
  context.variables.initialise(variable_of(c), *first);
  return {};
}

constexpr auto control_table = std::to_array<Operator>({
    {"ASSIGN_VARIABLE", assign_variable},
    {"CALL_ONCE", call_once},
    {"IF", conditional},
    {"READ_VARIABLE", read_variable},
    {"VAR_HANDLE", name_variable},
    {"WHILE", loop},
});

}  // namespace

std::span<const Operator> control_operators() { return control_table; }

}  // namespace ferrule::tflite
