// One node, as the function that imports its operator sees it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/import/onnx/model.h"
#include "compiler/ir/graph.h"
#include "compiler/ops/known_values.h"

namespace ferrule::onnx {

using ir::Builder;
using ir::Value;
using Integers = std::vector<std::int64_t>;

template <typename T>
T required(std::optional<T> argument, std::string_view name) {
  require(argument.has_value(), "'{}' is missing", name);
  return std::move(*argument);
}

/// Adds the nodes of one of a node's graphs, on values for its inputs, and gives its outputs.
using GraphAdder = std::function<std::vector<Value>(const Graph&, std::span<const Value>)>;

/// Remembers which inputs and attributes were read, so that none can be ignored by mistake.
class Call {
 public:
  Call(Builder& b, const Node& node, std::vector<std::optional<Value>> inputs, std::int64_t opset,
       ops::KnownValues& known, GraphAdder add_graph = {})
      : b_(b),
        node_(node),
        inputs_(std::move(inputs)),
        opset_(opset),
        known_(known),
        add_graph_(std::move(add_graph)) {}

  const Node& node() const { return node_; }
  std::int64_t opset() const { return opset_; }
  ops::KnownValues& known() const { return known_; }

  std::vector<Value> add_graph(const Graph& graph, std::span<const Value> inputs = {}) const {
    return add_graph_(graph, inputs);
  }

  Value input(std::size_t position);
  std::optional<Value> optional_input(std::size_t position);
  std::vector<Value> all_inputs(std::size_t first = 0);

  /// An input of one element, as a scalar.
  std::optional<Value> scalar_input(std::size_t position);

  /// Nothing if the input is omitted, or is known only at run time.
  std::optional<Tensor> known_input(std::size_t position);
  /// Likewise, for whole numbers that may depend on symbols.
  std::optional<std::vector<ir::Dim>> known_sizes(std::size_t position);

  /// Inputs that must follow from constants and shapes.
  Tensor constant_input(std::size_t position);
  std::vector<ir::Dim> sizes_input(std::size_t position);
  /// Likewise, of one element. A float is rounded towards zero.
  ir::Dim size_input(std::size_t position);

  /// What began as an attribute, and in later opsets is the input at `position`.
  std::optional<std::vector<ir::Dim>> sizes(const std::string& name, std::size_t position);
  std::optional<Integers> integers(const std::string& name, std::size_t position);

  template <typename T>
  std::optional<T> find(const std::string& name) {
    const auto found = node_.attributes.find(name);
    if (found == node_.attributes.end()) return std::nullopt;
    require(std::holds_alternative<T>(found->second), "the attribute '{}' is {}, but must be {}",
            name, kind_of(found->second), kind_of(Attribute(std::in_place_type<T>)));
    ignore(name);
    return std::get<T>(found->second);
  }

  template <typename T>
  T get(const std::string& name) {
    const std::optional<T> value = find<T>(name);
    require(value.has_value(), "the attribute '{}' is missing", name);
    return *value;
  }

  std::int64_t integer(const std::string& name, std::int64_t fallback) {
    return find<std::int64_t>(name).value_or(fallback);
  }
  float number(const std::string& name, float fallback) {
    return find<float>(name).value_or(fallback);
  }
  bool flag(const std::string& name, bool fallback = false);

  std::string text(const std::string& name, const std::string& fallback) {
    return find<std::string>(name).value_or(fallback);
  }

  /// The enumerator whose position among `names` the attribute has.
  template <typename Enum>
  Enum choice(const std::string& name, Enum fallback, const std::vector<std::string_view>& names) {
    return static_cast<Enum>(position_among(name, names).value_or(static_cast<int>(fallback)));
  }

  /// For an attribute that can't affect the result.
  void ignore(const std::string& name) { read_attributes_.insert(name); }

  /// Whether the node names its output at `position`.
  bool wants(std::size_t position) const {
    return position < node_.outputs.size() && !node_.outputs[position].empty();
  }
  /// For the outputs after the first. It does no harm to set one that isn't wanted.
  void set_output(std::size_t position, Value value) { outputs_.insert_or_assign(position, value); }
  /// Sets them all, and gives the first.
  Value set_outputs(const std::vector<Value>& values);
  const std::map<std::size_t, Value>& outputs() const { return outputs_; }

  /// Imports the standard operator `name`, with this node's attributes, on other inputs.
  /// Its further outputs become this node's.
  Value import_as(Builder& b, std::string_view name, std::vector<std::optional<Value>> inputs);

  void require_all_read() const;

 private:
  std::optional<int> position_among(const std::string& name,
                                    const std::vector<std::string_view>& names);
  std::string input_name(std::size_t position) const;
  [[noreturn]] void refuse_unknown(std::size_t position);

  Builder& b_;
  const Node& node_;
  std::vector<std::optional<Value>> inputs_;
  std::int64_t opset_;
  ops::KnownValues& known_;
  GraphAdder add_graph_;
  std::set<std::string> read_attributes_;
  std::set<std::size_t> read_inputs_;
  std::map<std::size_t, Value> outputs_;
};

}  // namespace ferrule::onnx
