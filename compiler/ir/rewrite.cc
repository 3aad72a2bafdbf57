#include "compiler/ir/rewrite.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "compiler/ir/analysis.h"

namespace ferrule::ir {
namespace {

/// Copies the needed part of a graph once, applying the rules as it goes.
class Sweep final : public Rewriter {
 public:
  explicit Sweep(std::span<const Rule> rules) : rules_(rules) {}

  bool is_shared(Value value) const override {
    const auto found = uses_.find(value);
    return found == uses_.end() || found->second > 1;
  }

  bool has_applied_rule() const { return has_applied_rule_; }

  Graph run(const Graph& graph) {
    const std::vector<std::int64_t> old_uses = count_uses(graph, output_values(graph));
    std::vector<std::optional<Value>> images(old_uses.size());
    const std::unordered_set<Value> ports(graph.inputs().begin(), graph.inputs().end());
    for (const Value old : graph.values()) {
      if (old_uses[old.id()] == 0 && !ports.contains(old)) continue;
      std::vector<Value> inputs;
      for (const Value input : old.inputs()) inputs.push_back(*images[input.id()]);
      const Value image = apply_rules(copy(old, std::move(inputs)));
      images[old.id()] = image;
      uses_[image] += old_uses[old.id()];
    }
    std::vector<Output> outputs;
    for (const auto& [label, value] : graph.outputs())
      outputs.push_back({label, *images[value.id()]});
    return finish(std::move(outputs));
  }

 private:
  /// A loop, since one node may absorb a whole chain, one link at a time.
  Value apply_rules(Value value) {
    while (const std::optional<Value> replacement = apply_first_rule(value)) {
      // An older value has met the rules already.
      if (replacement->id() <= value.id()) return *replacement;
      value = *replacement;
    }
    return value;
  }

  std::optional<Value> apply_first_rule(Value value) {
    for (const Rule& rule : rules_) {
      set_location(value.location());
      if (const std::optional<Value> replacement = rule(*this, value)) {
        invariant(replacement->type() == value.type(), "a rewrite keeps the type");
        has_applied_rule_ = true;
        return replacement;
      }
    }
    return std::nullopt;
  }

  std::span<const Rule> rules_;
  /// The uses of all that a value stands for. Nodes inside a replacement wait for the next sweep.
  std::unordered_map<Value, std::int64_t> uses_;
  bool has_applied_rule_ = false;
};

}  // namespace

Graph rewrite(const Graph& graph, const std::vector<Rule>& rules) {
  Graph current = graph;
  while (!rules.empty()) {
    Sweep sweep(rules);
    current = sweep.run(current);
    if (!sweep.has_applied_rule()) break;
  }
  // A rule may add nodes and then decline.
  return Sweep({}).run(current);
}

std::vector<Value> copy_nodes(const Graph& graph, const NodeCopier& copy) {
  std::vector<Value> copies;
  copies.reserve(graph.values().size());
  for (const Value value : graph.values()) {
    std::vector<Value> inputs;
    for (const Value input : value.inputs()) inputs.push_back(copies[input.id()]);
    copies.push_back(copy(value, std::move(inputs)));
  }
  return copies;
}

Graph copy_graph(Builder& b, const Graph& graph, const NodeCopier& copy) {
  const std::vector<Value> copies = copy_nodes(graph, copy);
  std::vector<Output> outputs;
  for (const auto& [label, value] : graph.outputs()) outputs.push_back({label, copies[value.id()]});
  return b.finish(std::move(outputs));
}

std::vector<Value> copy_onto(const Graph& graph, std::span<const Value> inputs,
                             const NodeCopier& copy) {
  invariant(inputs.size() == graph.inputs().size(), "a value stands for each input");
  auto next = inputs.begin();
  const std::vector<Value> copies = copy_nodes(graph, [&](Value value, std::vector<Value> own) {
    return is<Input>(value) ? *next++ : copy(value, std::move(own));
  });
  std::vector<Value> outputs;
  for (const Output& output : graph.outputs()) outputs.push_back(copies[output.value.id()]);
  return outputs;
}

Graph extract(std::span<const Value> inputs, std::span<const Output> outputs) {
  Builder b;
  std::unordered_map<Value, Value> images;
  for (const Value input : inputs) {
    const auto own = match<Input>(input);
    b.set_location(input.location());
    images.emplace(input,
                   b.input(own ? own->op.label : fmt::format("%{}", input.id()), input.type()));
  }

  std::vector<Value> part;
  std::unordered_set<Value> seen(inputs.begin(), inputs.end());
  const auto reach = [&](Value value) {
    if (seen.insert(value).second) part.push_back(value);
  };
  for (const Output& output : outputs) reach(output.value);
  for (std::size_t next = 0; next < part.size();) {
    for (const Value input : part[next++].inputs()) reach(input);
  }
  std::ranges::sort(part, {}, &Value::id);

  for (const Value value : part) {
    invariant(!is<Input>(value), "an extracted part is given all of its inputs");
    std::vector<Value> operands;
    for (const Value input : value.inputs()) operands.push_back(images.at(input));
    images.emplace(value, b.copy(value, std::move(operands)));
  }
  std::vector<Output> results;
  for (const auto& [label, value] : outputs) results.push_back({label, images.at(value)});
  return b.finish(std::move(results));
}

}  // namespace ferrule::ir
