#include "compiler/import/tflite/variables.h"

#include <algorithm>

#include "compiler/import/tflite.h"
#include "compiler/ir/interpret.h"
#include "compiler/ops/array.h"

namespace ferrule {
namespace {

constexpr std::string_view input_prefix = "the variable ", output_prefix = "the next of ";

const std::string& label_of(ir::Value input) { return ir::match<ir::Input>(input)->op.label; }

bool is_zero(const Tensor& tensor) {
  const Tensor truths = ir::convert(DType::boolean, tensor);
  return std::ranges::count(truths.elements<bool>(), true) == 0;
}

}  // namespace

namespace tflite {

ir::Value Variables::read(const std::string& name, const ir::Type& type) {
  Variable& variable = variables_[name];
  if (variable.value) return *variable.value;
  const std::optional<Tensor>& first = variable.first;
  const ops::Array port(
      b_, b_.input(std::string(input_prefix) + name,
                   first ? ir::Type{first->dtype(), ir::to_shape(first->shape())} : type));
  variable.port = port;
  return variable.value.emplace(first && !is_zero(*first) ? port + b_.constant(*first) : port);
}

void Variables::write(const std::string& name, ir::Value value) {
  Variable& variable = variables_[name];
  if (variable.port) {
    require(value.type() == variable.port->type(), "the variable '{}' is {}, but is given {}", name,
            variable.port->type(), value.type());
  }
  variable.value = value;
}

void Variables::initialise(const std::string& name, const Tensor& value) {
  require(!variables_[name].value, "the variable '{}' is used before it is initialised", name);
  variables_[name].first = value;
}

std::vector<ir::Output> Variables::finish() {
  std::vector<ir::Output> outputs;
  for (const auto& [name, variable] : variables_) {
    if (!variable.port) continue;
    const ops::Array last(b_, *variable.value);
    const bool has_offset = variable.first && !is_zero(*variable.first);
    outputs.push_back({std::string(output_prefix) + label_of(*variable.port),
                       has_offset ? last - b_.constant(*variable.first) : last});
  }
  return outputs;
}

}  // namespace tflite

std::vector<std::string> tflite_states(const ir::Graph& graph) {
  std::vector<std::string> states;
  for (const ir::Output& output : graph.outputs()) {
    if (output.label.starts_with(output_prefix))
      states.push_back(output.label.substr(output_prefix.size()) + '=' + output.label);
  }
  return states;
}

}  // namespace ferrule
