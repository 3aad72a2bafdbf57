#include "compiler/import/onnx/inputs.h"

#include <set>

namespace ferrule::onnx {
namespace {

std::set<std::string> dimension_names(const Model& model) {
  std::set<std::string> names;
  for (const Input& input : model.inputs) {
    for (const Dimension& dim : input.shape.value_or(std::vector<Dimension>())) {
      if (const auto* name = std::get_if<std::string>(&dim)) names.insert(*name);
    }
  }
  return names;
}

/// ONNX states no ranges, so a size is taken to be 1 or more unless the user says otherwise.
ir::Dim symbol_called(const std::string& name, const ImportOptions& options) {
  ir::Symbol symbol{name};
  const auto given = options.dimensions.find(name);
  if (given != options.dimensions.end() && given->second.min == 0) symbol.range.min = 0;
  return ir::Dim(symbol);
}

}  // namespace

std::vector<DeclaredInput> declared_inputs(const Model& model, const ImportOptions& options) {
  std::set<std::string> names = dimension_names(model);
  std::set<std::string> labels;
  std::vector<DeclaredInput> inputs;
  for (const Input& input : model.inputs) {
    if (model.graph.initializers.contains(input.name) && !options.bindings.contains(input.name)) {
      continue;
    }
    require(labels.insert(input.name).second, "two tensors are called '{}'", input.name);
    inputs.push_back({input.name, input.dtype});
    if (!input.shape) continue;
    ir::Shape& shape = inputs.back().shape.emplace();
    for (const Dimension& dim : *input.shape) {
      if (const auto* fixed = std::get_if<std::int64_t>(&dim)) {
        shape.emplace_back(*fixed);
        continue;
      }
      std::string name = std::get<std::string>(dim);
      if (name.empty()) {
        name = fmt::format("{}_{}", input.name, shape.size());
        while (!names.insert(name).second) name += '_';
      }
      shape.push_back(symbol_called(name, options));
    }
  }
  return inputs;
}

}  // namespace ferrule::onnx
