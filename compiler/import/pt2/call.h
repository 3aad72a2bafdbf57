// One node, as the function that imports its operator sees it.
#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "compiler/import/pt2/program.h"
#include "compiler/import/pt2/promotion.h"
#include "compiler/import/pt2/storage.h"
#include "compiler/ops/array.h"
#include "compiler/ops/known_values.h"

namespace ferrule::pt2 {

using ir::Builder;
using ir::Dim;
using ir::Function;
using ir::Shape;
using ir::Value;
using ops::Array;
using Integers = std::vector<std::int64_t>;

/// What the nodes of a program share. A Python number is a value of rank 0, like any tensor.
struct Context {
  const Program& program;
  Builder b;
  Storages storages{b};
  ops::KnownValues known;
  std::unordered_set<std::string> used;  ///< The names that a node or an output reads.

  /// While it is set, a complex tensor is read as its real part, for 0, or its imaginary part.
  std::optional<std::int64_t> part;
  /// Adds the nodes of a branch, and gives its outputs.
  std::function<std::vector<Value>(const Branch&)> add_branch;

  bool is_complex(const Item& item) const;

  /// A tensor, or a number as bool, int64 or float64. `name` is for messages.
  Value value_of(const Item& item, std::string_view name);
  /// The one element of `number`, if it is an integer that follows from constants and shapes.
  std::optional<Dim> known_integer(Value number);
};

/// Arguments go by the names in the operator's schema, except that "self" is the first whatever it
/// is called. It remembers which were read, so that none can be ignored by mistake.
class Call {
 public:
  Call(const Node& node, Context& context) : node_(node), context_(context) {}

  Context& context() const { return context_; }
  const Node& node() const { return node_; }

  bool has(std::string_view name) const { return find(name) != nullptr; }
  /// An argument's name, if it is a tensor.
  const std::string& tensor_name(std::string_view name);

  Value value(std::string_view name);
  Value self() { return value("self"); }
  bool is_complex(std::string_view name) { return context_.is_complex(read_one(name)); }
  /// A tensor or number of any kind, as a complex one with parts of the result's type.
  Value complex(std::string_view name);
  std::optional<Value> optional_value(std::string_view name);
  std::vector<Value> values(std::string_view name);
  std::vector<std::optional<Value>> optional_values(std::string_view name);

  /// The type that PyTorch promotes these arguments to, or those of them that are given.
  DType common_type(std::initializer_list<std::string_view> names);

  // These must follow from constants and shapes. A list that isn't given is empty.
  Shape sizes(std::string_view name);
  Dim size(std::string_view name, const std::optional<Dim>& fallback = std::nullopt);
  Integers integers(std::string_view name);
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = std::nullopt);
  bool flag(std::string_view name, bool fallback = false) { return integer(name, fallback) != 0; }
  std::vector<double> numbers(std::string_view name);
  double number(std::string_view name, std::optional<double> fallback = std::nullopt);
  /// Nothing if the argument isn't text.
  std::optional<std::string> text(std::string_view name);

  /// For arguments that can't affect the result, or whose effect `result()` shows.
  void ignore(std::initializer_list<std::string_view> names);
  void require_all_read() const;

  const Record& record(const std::string& name) const;
  /// What PyTorch recorded of the first result. The importer converts each to its recorded type.
  const Record& result() const;
  /// The first argument, as the result's type.
  Value self_as_result() { return ops::cast(context_.b, self(), result().dtype); }

  /// An operator returns its first result, and sets any others that are wanted.
  bool wants(std::size_t position) const;
  void set_output(std::size_t position, Value value);
  /// Sets them all, and gives the first.
  Value set_outputs(const std::vector<Value>& values);
  std::optional<Value> output(std::size_t position) const;

 private:
  const Argument* find(std::string_view name) const;
  std::span<const Item> read(std::string_view name);
  const Item& read_one(std::string_view name);

  const Node& node_;
  Context& context_;
  std::set<const Argument*> read_;
  std::vector<std::optional<Value>> outputs_;
};

}  // namespace ferrule::pt2
