#include "compiler/ir/analysis.h"

#include <map>
#include <set>
#include <string_view>

namespace ferrule::ir {
namespace {

Dim count_macs(const Expr& expression) {
  Dim count = 0;
  for (const Expr& child : children(expression)) count = count + count_macs(child);
  if (const auto* fold = expression.as<expr::Fold>()) {
    if (!factors_of(*fold).empty()) count = count + 1;
    for (const Axis& axis : fold->axes) count = count * axis.extent;
  }
  return count;
}

template <typename T>
void collect_dims(const T& attribute, std::vector<Dim>& dims) {
  if constexpr (std::is_same_v<T, Dim>) {
    dims.push_back(attribute);
  } else if constexpr (std::is_same_v<T, Type>) {
    collect_dims(attribute.shape, dims);
  } else if constexpr (is_vector<T>) {
    for (const auto& item : attribute) collect_dims(item, dims);
  } else if constexpr (is_optional<T>) {
    if (attribute) collect_dims(*attribute, dims);
  } else if constexpr (Record<T>) {
    for_each_attribute<T>([&](auto, auto member) { collect_dims(attribute.*member, dims); });
  }
}

Dim count_macs(const Graph& graph) {
  Dim count = 0;
  for (const Value value : graph.values()) {
    if (value.id() > 0 && are_siblings(graph.values()[value.id() - 1], value)) continue;
    count = count + ir::count_macs(value);
  }
  return count;
}

}  // namespace

std::vector<std::vector<Value>> users_of(const Graph& graph) {
  std::vector<std::vector<Value>> users(graph.values().size());
  for (const Value value : graph.values()) {
    for (const Value input : value.inputs()) users[input.id()].push_back(value);
  }
  return users;
}

const Symbol* size_found_by(Value value) {
  const auto* truncate = std::get_if<Truncate>(&value.op());
  return truncate ? truncate->count.as_symbol() : nullptr;
}

std::vector<std::int64_t> count_uses(const Graph& graph, std::span<const Value> roots) {
  std::vector<std::int64_t> uses(graph.values().size());
  for (const Value root : roots) {
    invariant(graph.contains(root), "roots are in the graph");
    ++uses[root.id()];
  }
  std::set<Symbol> wanted;
  for (std::size_t id = uses.size(); id-- > 0;) {
    const Value value = graph.values()[id];
    if (const Symbol* size = size_found_by(value); size && wanted.contains(*size)) ++uses[id];
    if (uses[id] == 0) continue;
    for (const Value input : value.inputs()) ++uses[input.id()];
    for (Symbol& symbol : symbols_of(value)) wanted.insert(std::move(symbol));
  }
  return uses;
}

std::vector<Value> output_values(const Graph& graph) {
  std::vector<Value> values;
  for (const Output& output : graph.outputs()) values.push_back(output.value);
  return values;
}

std::vector<Symbol> symbols_of(Value value) {
  std::vector<Dim> dims;
  std::visit([&](const auto& op) { collect_dims(op, dims); }, value.op());
  const Body* body = body_of(value.op());
  std::vector<Symbol> symbols = body ? body->symbols() : std::vector<Symbol>();
  for (const Dim& dim : dims) std::ranges::move(symbols_of(dim), std::back_inserter(symbols));
  return symbols;
}

std::vector<Symbol> symbols_of(const Graph& graph) {
  std::vector<Symbol> symbols;
  std::set<Symbol> seen;
  for (const Value value : graph.values()) {
    for (const Symbol& symbol : symbols_of(value)) {
      if (seen.insert(symbol).second) symbols.push_back(symbol);
    }
  }
  return symbols;
}

Dim count_macs(Value value) {
  if (const Body* nested = body_of(value.op())) {
    const auto loop = match<Loop>(value);
    return count_macs(nested->graph()) * (loop ? loop->op.iterations : 1);
  }
  const std::optional<Expr>& body = value.computation().body;
  const Dim per_element = body ? count_macs(*body) : 0;
  return per_element == 0 ? 0 : per_element * value.type().size();
}

std::int64_t nominal(const Dim& dim) {
  const auto least = [](const Symbol& symbol) {
    return std::clamp<std::int64_t>(1, symbol.range.min, symbol.range.max);
  };
  // The least sizes may be too small for a window.
  return std::max<std::int64_t>(evaluate(dim, least), 0);
}

void verify(const Graph& graph) {
  require(!graph.outputs().empty(), "the graph has no outputs");
  std::set<std::string_view> labels;
  std::map<std::string_view, Symbol> given;
  for (const Value input : graph.inputs()) {
    const std::string& label = std::get<Input>(input.op()).label;
    require(labels.insert(label).second, "two inputs are called '{}'", label);
    for (const Dim& dim : input.shape()) {
      if (const Symbol* symbol = dim.as_symbol()) given.emplace(symbol->name, *symbol);
    }
  }
  const auto require_given = [&](Value value) {
    for (const Symbol& symbol : symbols_of(value)) {
      const auto found = given.find(symbol.name);
      require(found != given.end(),
              "nothing gives the symbol '{}' a value: make it a dimension of an input",
              symbol.name);
      require(found->second == symbol, "two symbols are called '{}'", symbol.name);
    }
  };
  // Inputs are checked before anything runs, wherever they stand.
  for (const Value input : graph.inputs()) require_given(input);
  for (const Value value : graph.values()) {
    if (const Symbol* size = size_found_by(value)) {
      require(given.emplace(size->name, *size).second, "the symbol '{}' is given two values",
              size->name);
    }
    require_given(value);
  }
}

}  // namespace ferrule::ir
