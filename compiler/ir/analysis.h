// Questions about a graph. Each takes linear time.
#pragma once

#include <span>
#include <vector>

#include "compiler/ir/graph.h"

namespace ferrule::ir {

/// By `Value::id`, the nodes that read each value, in order and once for each use. Being an output
/// isn't a use.
std::vector<std::vector<Value>> users_of(const Graph& graph);

/// By `Value::id`, how often each value is among `roots` or read by a node that they need.
/// A `Truncate` has one more use if such a node mentions its count.
std::vector<std::int64_t> count_uses(const Graph& graph, std::span<const Value> roots);

std::vector<Value> output_values(const Graph& graph);

/// The symbols in the node's attributes and body, perhaps with repeats.
std::vector<Symbol> symbols_of(Value value);

/// All symbols, in order of first appearance.
std::vector<Symbol> symbols_of(const Graph& graph);

/// The multiply-accumulates in the node's sums of products, taps in the padding included. A
/// composite or loop has all of its body's, as does each of its siblings.
Dim count_macs(Value value);

/// With each symbol at its smallest positive value.
std::int64_t nominal(const Dim& dim);

/// Refuses a graph that isn't a whole model: one without outputs, with a label twice among its
/// inputs, with two symbols of one name, or with a symbol that is neither a dimension of an
/// input nor an earlier `Truncate`'s count. No input's shape may use such a count.
/// Types need no second check, since `Builder` makes no ill-typed node.
void verify(const Graph& graph);

/// The symbol that a `Truncate` gives a value; or null.
const Symbol* size_found_by(Value value);

}  // namespace ferrule::ir
