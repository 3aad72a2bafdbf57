#include "compiler/import/pt2/call.h"

#include <algorithm>

#include "base/overloaded.h"
#include "compiler/ir/interpret.h"
#include "compiler/ops/arrange.h"
#include "compiler/ops/fourier.h"

namespace ferrule::pt2 {
namespace {

[[noreturn]] void refuse_unknown(std::string_view name) {
  fail(
      "'{}' must be known when compiling; fix the inputs that it depends on with --shape or "
      "--bind, or give a size from item() a lower and an upper bound with torch._check()",
      name);
}

template <typename T>
T only(const std::vector<T>& items, std::string_view name, const std::optional<T>& fallback) {
  if (items.empty() && fallback) return *fallback;
  require(items.size() == 1, "expected one number for '{}', got {}", name, items.size());
  return items[0];
}

}  // namespace

bool Context::is_complex(const Item& item) const {
  const auto* name = std::get_if<Name>(&item);
  const auto record = name ? program.records.find(name->text) : program.records.end();
  return record != program.records.end() ? record->second.is_complex
                                         : std::holds_alternative<std::complex<double>>(item);
}

Value Context::value_of(const Item& item, std::string_view name) {
  return std::visit(
      Overloaded{
          [&](const Name& reference) {
            const Value whole = storages.read(reference.text);
            return part && is_complex(item) ? ops::select(b, whole, -1, *part) : whole;
          },
          [&](std::complex<double> z) {
            return b.constant(Tensor::of<double>({2}, {z.real(), z.imag()}));
          },
          [&](bool truth) { return ops::scalar(b, DType::boolean, truth ? 1 : 0); },
          [&](std::int64_t integer) { return b.constant(Tensor::of<std::int64_t>({}, {integer})); },
          [&](double real) { return ops::scalar(b, DType::float64, real); },
          [&](const auto&) -> Value { fail("expected a tensor or a real number for '{}'", name); },
      },
      item);
}

std::optional<Dim> Context::known_integer(Value number) {
  // Asked first, so that a large tensor is never worked out.
  if (number.type().size() != 1) return std::nullopt;
  const std::optional<Shape> elements = known.integers(number);
  return elements ? std::optional(elements->front()) : std::nullopt;
}

const Argument* Call::find(std::string_view name) const {
  const std::vector<Argument>& arguments = node_.arguments;
  const auto found = std::ranges::find(arguments, name, &Argument::name);
  if (found != arguments.end()) return &*found;
  return name == "self" && !arguments.empty() ? arguments.data() : nullptr;
}

std::span<const Item> Call::read(std::string_view name) {
  const Argument* argument = find(name);
  if (!argument) return {};
  read_.insert(argument);
  return argument->items;
}

const Item& Call::read_one(std::string_view name) {
  const std::span<const Item> items = read(name);
  require(items.size() == 1, "expected one value for '{}', got {}", name, items.size());
  return items[0];
}

const std::string& Call::tensor_name(std::string_view name) {
  const auto* found = std::get_if<Name>(&read_one(name));
  require(found && context_.storages.contains(found->text), "expected a tensor for '{}'", name);
  return found->text;
}

Value Call::value(std::string_view name) { return context_.value_of(read_one(name), name); }

Value Call::complex(std::string_view name) {
  const Array x = Array(context_.b, value(name)).as(result().dtype);
  return is_complex(name) ? Value(x) : ops::complex(context_.b, x, x.like(0));
}

std::optional<Value> Call::optional_value(std::string_view name) {
  return has(name) ? std::optional(value(name)) : std::nullopt;
}

std::vector<Value> Call::values(std::string_view name) {
  std::vector<Value> result;
  for (const Item& item : read(name)) result.push_back(context_.value_of(item, name));
  return result;
}

std::vector<std::optional<Value>> Call::optional_values(std::string_view name) {
  std::vector<std::optional<Value>> result;
  for (const Item& item : read(name)) {
    const bool is_none = std::holds_alternative<std::monostate>(item);
    result.push_back(is_none ? std::nullopt : std::optional(context_.value_of(item, name)));
  }
  return result;
}

DType Call::common_type(std::initializer_list<std::string_view> names) {
  std::vector<OperandType> operands;
  for (const std::string_view name : names) {
    for (const Item& item : read(name)) {
      const Value operand = context_.value_of(item, name);
      const auto* reference = std::get_if<Name>(&item);
      OperandKind kind = operand.rank() == 0 ? OperandKind::scalar_tensor : OperandKind::tensor;
      if (!reference || !reference->is_tensor) kind = OperandKind::number;
      operands.push_back({operand.dtype(), kind});
    }
  }
  return result_type(operands);
}

Shape Call::sizes(std::string_view name) {
  Shape result;
  for (const Item& item : read(name)) {
    if (const auto* literal = std::get_if<std::int64_t>(&item)) {
      result.emplace_back(*literal);
      continue;
    }
    const std::optional<Dim> known = context_.known_integer(context_.value_of(item, name));
    if (!known) refuse_unknown(name);
    result.push_back(*known);
  }
  return result;
}

Dim Call::size(std::string_view name, const std::optional<Dim>& fallback) {
  return only(sizes(name), name, fallback);
}

Integers Call::integers(std::string_view name) {
  const Shape known = sizes(name);
  if (!ir::is_static(known)) refuse_unknown(name);
  return ir::to_extents(known);
}

std::int64_t Call::integer(std::string_view name, std::optional<std::int64_t> fallback) {
  return only(integers(name), name, fallback);
}

std::vector<double> Call::numbers(std::string_view name) {
  std::vector<double> result;
  for (const Value number : values(name)) {
    const auto known = number.type().size() == 1 ? context_.known.tensor(number) : std::nullopt;
    if (!known) refuse_unknown(name);
    result.push_back(ir::convert(DType::float64, *known).elements<double>()[0]);
  }
  return result;
}

double Call::number(std::string_view name, std::optional<double> fallback) {
  return only(numbers(name), name, fallback);
}

std::optional<std::string> Call::text(std::string_view name) {
  const std::span<const Item> items = read(name);
  const auto* found = items.size() == 1 ? std::get_if<std::string>(items.data()) : nullptr;
  return found ? std::optional(*found) : std::nullopt;
}

void Call::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) read(name);
}

void Call::require_all_read() const {
  for (const Argument& argument : node_.arguments) {
    require(read_.contains(&argument), "the argument '{}' isn't supported", argument.name);
  }
}

const Record& Call::record(const std::string& name) const {
  const auto found = context_.program.records.find(name);
  require(found != context_.program.records.end(),
          "'{}' is sparse or an 8-bit float, which isn't supported", name);
  return found->second;
}

const Record& Call::result() const {
  require(!node_.outputs.empty() && node_.outputs[0], "it has no result");
  return record(node_.outputs[0]->text);
}

bool Call::wants(std::size_t position) const {
  return position < node_.outputs.size() && node_.outputs[position] &&
         context_.used.contains(node_.outputs[position]->text);
}

void Call::set_output(std::size_t position, Value value) {
  if (outputs_.size() <= position) outputs_.resize(position + 1);
  outputs_[position] = value;
}

Value Call::set_outputs(const std::vector<Value>& values) {
  require(!values.empty(), "it gives no tensors");
  outputs_.assign(values.begin(), values.end());
  return values[0];
}

std::optional<Value> Call::output(std::size_t position) const {
  return position < outputs_.size() ? outputs_[position] : std::nullopt;
}

}  // namespace ferrule::pt2
