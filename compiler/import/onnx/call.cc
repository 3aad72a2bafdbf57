#include "compiler/import/onnx/call.h"

#include <algorithm>

#include "compiler/import/onnx/operators.h"
#include "compiler/ops/arithmetic.h"

namespace ferrule::onnx {

std::optional<Value> Call::optional_input(std::size_t position) {
  read_inputs_.insert(position);
  return position < inputs_.size() ? inputs_[position] : std::nullopt;
}

Value Call::input(std::size_t position) {
  const std::optional<Value> value = optional_input(position);
  require(value.has_value(), "input {} is missing", position);
  return *value;
}

std::vector<Value> Call::all_inputs(std::size_t first) {
  std::vector<Value> values;
  while (first < inputs_.size()) values.push_back(input(first++));
  return values;
}

Value Call::set_outputs(const std::vector<Value>& values) {
  require(!values.empty(), "it gives no tensors");
  for (std::size_t k = 1; k < values.size(); ++k) set_output(k, values[k]);
  return values[0];
}

std::string Call::input_name(std::size_t position) const {
  return position < node_.inputs.size() ? node_.inputs[position] : std::to_string(position);
}

std::optional<Value> Call::scalar_input(std::size_t position) {
  const std::optional<Value> value = optional_input(position);
  if (!value || value->rank() == 0) return value;
  require(value->type().size() == 1, "expected one element for '{}', got {}", input_name(position),
          value->type());
  return b_.add(ir::Reshape{}, *value);
}

std::optional<Tensor> Call::known_input(std::size_t position) {
  const std::optional<Value> value = optional_input(position);
  return value ? known_.tensor(*value) : std::nullopt;
}

std::optional<std::vector<ir::Dim>> Call::known_sizes(std::size_t position) {
  const std::optional<Value> value = optional_input(position);
  return value ? known_.integers(*value) : std::nullopt;
}

void Call::refuse_unknown(std::size_t position) {
  require(!known_.is_too_costly(input(position)),
          "'{}' must be known when compiling, but takes too much work to find; store it in the "
          "model as a constant",
          input_name(position));
  fail(
      "'{}' must be known when compiling, but depends on the model's inputs; fix those with --bind "
      "or --shape",
      input_name(position));
}

Tensor Call::constant_input(std::size_t position) {
  const std::optional<Tensor> tensor = known_.tensor(input(position));
  if (!tensor) refuse_unknown(position);
  return *tensor;
}

std::vector<ir::Dim> Call::sizes_input(std::size_t position) {
  const Value value = input(position);
  require(!is_float(value.dtype()) && value.rank() <= 1,
          "expected a list of integers for '{}', got {}", input_name(position), value.type());
  const auto elements = known_.integers(value);
  if (!elements) refuse_unknown(position);
  return *elements;
}

ir::Dim Call::size_input(std::size_t position) {
  const Value value = required(scalar_input(position), input_name(position));
  const auto elements = known_.integers(ops::cast(b_, value, DType::int64));
  if (!elements) refuse_unknown(position);
  return elements->front();
}

std::optional<std::vector<ir::Dim>> Call::sizes(const std::string& name, std::size_t position) {
  if (const auto attribute = find<Integers>(name)) return ir::to_shape(*attribute);
  if (!optional_input(position)) return std::nullopt;
  return sizes_input(position);
}

std::optional<Integers> Call::integers(const std::string& name, std::size_t position) {
  const auto elements = sizes(name, position);
  if (!elements) return std::nullopt;
  if (!ir::is_static(*elements)) refuse_unknown(position);
  return ir::to_extents(*elements);
}

bool Call::flag(const std::string& name, bool fallback) {
  const std::int64_t value = integer(name, fallback ? 1 : 0);
  require(value == 0 || value == 1, "the attribute '{}' must be 0 or 1, not {}", name, value);
  return value == 1;
}

std::optional<int> Call::position_among(const std::string& name,
                                        const std::vector<std::string_view>& names) {
  const std::optional<std::string> given = find<std::string>(name);
  if (!given) return std::nullopt;
  const auto found = std::ranges::find(names, *given);
  if (found != names.end()) return static_cast<int>(found - names.begin());
  std::string choices;
  for (const std::string_view choice : names) choices += fmt::format(" '{}'", choice);
  fail("the attribute '{}' can't be '{}'; choose from:{}", name, *given, choices);
}

Value Call::import_as(Builder& b, std::string_view name, std::vector<std::optional<Value>> inputs) {
  const Operator* other = find_operator(name);
  invariant(other != nullptr, "an operator is imported as one that exists");
  Call inner(b, node_, std::move(inputs), opset_, known_);
  const Value result = other->import(b, inner);
  read_attributes_.merge(inner.read_attributes_);
  outputs_.merge(inner.outputs_);
  return result;
}

void Call::require_all_read() const {
  for (const auto& [name, value] : node_.attributes) {
    if (read_attributes_.contains(name)) continue;
    const bool is_obsolete = name == "broadcast" || name == "consumed_inputs" || name == "is_test";
    require(!is_obsolete,
            "the attribute '{}' was gone by opset 7, so the model's opset, {}, was probably raised "
            "by hand; upgrade the original file with onnx.version_converter instead",
            name, opset_);
    fail("the attribute '{}' isn't supported", name);
  }
  for (std::size_t position = 0; position < inputs_.size(); ++position) {
    require(!inputs_[position] || read_inputs_.contains(position),
            "input {} ('{}') isn't supported", position, input_name(position));
  }
}

}  // namespace ferrule::onnx
