#include "compiler/ir/interpret.h"

#include <algorithm>

#include "compiler/ir/analysis.h"
#include "compiler/ir/interpreter/evaluator.h"

namespace ferrule::ir {
namespace {

using interpreter::SymbolValues;

SymbolValues bind_symbols(std::span<const Value> inputs, std::span<const Tensor> tensors) {
  require(tensors.size() == inputs.size(), "expected {} inputs, got {}", inputs.size(),
          tensors.size());
  const auto check = [&](std::size_t i, bool fits) {
    if (fits) return;
    fail("expected {} for the input '{}', got {}", inputs[i].type(),
         std::get<Input>(inputs[i].op()).label, describe(tensors[i].dtype(), tensors[i].shape()));
  };
  SymbolValues symbols;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Extents& extents = tensors[i].shape();
    check(i, tensors[i].dtype() == inputs[i].dtype() && std::ssize(extents) == inputs[i].rank());
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      const Symbol* symbol = inputs[i].shape()[axis].as_symbol();
      if (!symbol) continue;
      require(symbol->range.contains(extents[axis]),
              "the dimension '{}' can't be {}: its range is {}", symbol->name, extents[axis],
              to_string(symbol->range));
      symbols.emplace(*symbol, extents[axis]);
    }
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Extents& extents = tensors[i].shape();
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      check(i, interpreter::evaluate(inputs[i].shape()[axis], symbols) == extents[axis]);
    }
  }
  return symbols;
}

/// All results of a composite or loop, by `result`.
std::vector<Tensor> run_body(Value value, std::span<const Tensor> operands, SymbolValues& symbols);

std::vector<Tensor> run_graph(const Graph& graph, std::span<const Tensor> inputs,
                              std::span<const Value> wanted, SymbolValues& symbols) {
  std::vector<std::int64_t> uses = count_uses(graph, wanted);
  std::vector<Tensor> tensors(uses.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) tensors[graph.inputs()[i].id()] = inputs[i];

  std::optional<Value> previous;
  std::vector<Tensor> body_results;
  for (const Value value : graph.values()) {
    if (uses[value.id()] == 0 || is<Input>(value)) continue;
    std::vector<Tensor> operands;
    for (const Value input : value.inputs()) {
      operands.push_back(tensors[input.id()]);
      if (--uses[input.id()] == 0) tensors[input.id()] = {};
    }
    if (!previous || !are_siblings(*previous, value)) body_results.clear();
    previous = value;
    if (const Tensor* constant = constant_of(value)) {
      tensors[value.id()] = *constant;
    } else if (body_of(value.op())) {
      if (body_results.empty()) body_results = run_body(value, operands, symbols);
      tensors[value.id()] = body_results[result_of(value.op())];
    } else {
      tensors[value.id()] = interpreter::run(value.computation(), operands, symbols);
    }
  }

  std::vector<Tensor> results;
  for (const Value value : wanted) results.push_back(tensors[value.id()]);
  return results;
}

/// The part of a sequence that one iteration reads or writes.
template <typename Byte>
std::span<Byte> bytes_at(std::span<Byte> sequence, const Loop& loop, std::int64_t iteration) {
  const std::size_t size = sequence.size() / loop.iterations;
  return sequence.subspan(loop.position(iteration) * size, size);
}

std::vector<Tensor> run_loop(const Loop& loop, std::span<const Tensor> operands,
                             SymbolValues& symbols) {
  const Graph& body = loop.body.graph();
  const std::vector<Value> wanted = output_values(body);
  std::vector<Tensor> inputs(operands.begin(), operands.end());
  std::vector<Tensor> results(wanted.size());
  for (std::int64_t iteration = 0; iteration < loop.iterations; ++iteration) {
    for (std::int64_t i = loop.states; i < loop.states + loop.sequences; ++i) {
      const Extents& shape = operands[i].shape();
      inputs[i] = Tensor(operands[i].dtype(), Extents(shape.begin() + 1, shape.end()));
      std::ranges::copy(bytes_at(operands[i].bytes(), loop, iteration), inputs[i].bytes().begin());
    }
    const std::vector<Tensor> outputs = run_graph(body, inputs, wanted, symbols);
    for (std::int64_t i = 0; i < loop.states; ++i) results[i] = inputs[i] = outputs[i];
    for (std::size_t i = loop.states; i < outputs.size(); ++i) {
      if (iteration == 0) {
        Extents shape = outputs[i].shape();
        shape.insert(shape.begin(), loop.iterations);
        results[i] = Tensor(outputs[i].dtype(), shape);
      }
      std::ranges::copy(outputs[i].bytes(), bytes_at(results[i].bytes(), loop, iteration).begin());
    }
  }
  return results;
}

std::vector<Tensor> run_while(const Graph& body, std::span<const Tensor> operands,
                              const SymbolValues& symbols) {
  std::vector<Tensor> inputs(operands.begin(), operands.end());
  while (inputs[0].elements<bool>()[0]) {
    SymbolValues own = symbols;
    std::ranges::move(run_graph(body, inputs, output_values(body), own), inputs.begin());
  }
  return inputs;
}

std::vector<Tensor> run_body(Value value, std::span<const Tensor> operands, SymbolValues& symbols) {
  try {
    if (const auto loop = match<Loop>(value)) return run_loop(loop->op, operands, symbols);
    const Graph& body = body_of(value.op())->graph();
    return is<While>(value) ? run_while(body, operands, symbols)
                            : run_graph(body, operands, output_values(body), symbols);
  } catch (const Error& error) {
    throw error.reworded(fmt::format("{}: {}", describe(value), error.what()));
  }
}

}  // namespace

std::vector<Tensor> interpret(const Graph& graph, std::span<const Tensor> inputs) {
  return interpret(graph, inputs, output_values(graph));
}

std::vector<Tensor> interpret(const Graph& graph, std::span<const Tensor> inputs,
                              std::span<const Value> wanted) {
  SymbolValues symbols = bind_symbols(graph.inputs(), inputs);
  return run_graph(graph, inputs, wanted, symbols);
}

std::optional<Tensor> evaluate_node(Value value, std::span<const Tensor> operands) {
  if (const Tensor* constant = constant_of(value)) return *constant;
  if (is<Input>(value) || !symbols_of(value).empty()) return std::nullopt;
  SymbolValues symbols;
  if (body_of(value.op())) return run_body(value, operands, symbols)[result_of(value.op())];
  return interpreter::run(value.computation(), operands, symbols);
}

}  // namespace ferrule::ir
