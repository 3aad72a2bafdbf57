#include "compiler/import/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace ferrule {
namespace {

const DeclaredInput& input_called(std::span<const DeclaredInput> inputs, const std::string& name) {
  const auto found = std::ranges::find(inputs, name, &DeclaredInput::name);
  if (found != inputs.end()) return *found;
  std::string names;
  for (const DeclaredInput& input : inputs) names += fmt::format(" '{}'", input.name);
  fail("the model has no input called '{}'; its inputs are:{}", name, names);
}

/// The inputs whose shapes the options give.
std::vector<std::pair<const DeclaredInput*, Extents>> given_shapes(
    std::span<const DeclaredInput> inputs, const ImportOptions& options) {
  std::vector<std::pair<const DeclaredInput*, Extents>> shapes;
  shapes.reserve(options.shapes.size() + options.bindings.size());
  for (const auto& [name, extents] : options.shapes) {
    shapes.emplace_back(&input_called(inputs, name), extents);
  }
  for (const auto& [name, tensor] : options.bindings) {
    const DeclaredInput& input = input_called(inputs, name);
    require(tensor.dtype() == input.dtype, "the input '{}' is {}, so it can't be bound to {}", name,
            name_of(input.dtype), name_of(tensor.dtype()));
    shapes.emplace_back(&input, tensor.shape());
  }
  std::erase_if(shapes, [](const auto& given) { return !given.first->shape; });
  return shapes;
}

}  // namespace

Signature::Signature(std::span<const DeclaredInput> declared, const ImportOptions& options)
    : aliases_(options.aliases) {
  for (const DeclaredInput& input : declared) {
    for (const ir::Dim& dim : input.shape.value_or(ir::Shape())) {
      for (const ir::Symbol& symbol : symbols_of(dim)) ranges_.emplace(symbol.name, symbol.range);
    }
  }
  for (const auto& [name, range] : options.dimensions) narrow(name, range);

  const auto shapes = given_shapes(declared, options);
  for (const auto& [input, extents] : shapes) fix(*input, extents);
  for (const auto& [input, extents] : shapes) {
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      const ir::Dim& dim = (*input->shape)[axis];
      require(!dim.is_static() || dim == extents[axis],
              "the model fixes axis {} of '{}' at {}, so it can't be {}; export it with that axis "
              "dynamic",
              axis, input->name, dim, extents[axis]);
      require(resolve(dim) == extents[axis], "axis {} of '{}' is {}, which can't be {}", axis,
              input->name, dim, extents[axis]);
    }
  }

  for (const DeclaredInput& input : declared) {
    if (options.bindings.contains(input.name)) continue;
    const auto given = options.shapes.find(input.name);
    require(input.shape || given != options.shapes.end(),
            "the input '{0}' has no shape; give one with --shape {0}=1x3x224x224, say", input.name);
    ir::Shape shape = input.shape ? *input.shape : ir::to_shape(given->second);
    for (ir::Dim& dim : shape) dim = resolve(dim);
    free_inputs_.push_back({input.name, {input.dtype, std::move(shape)}});
  }
}

ir::Dim Signature::resolve(const ir::Dim& dim) const {
  return substitute(dim, [&](const ir::Symbol& symbol) {
    const auto alias = aliases_.find(symbol.name);
    const auto found = ranges_.find(alias == aliases_.end() ? symbol.name : alias->second);
    return ir::Dim(found == ranges_.end() ? symbol : ir::Symbol{found->first, found->second});
  });
}

void Signature::narrow(const std::string& name, const ir::Range& range) {
  const auto found = ranges_.find(name);
  if (found == ranges_.end()) {
    std::string names;
    for (const auto& entry : ranges_) names += fmt::format(" '{}'", entry.first);
    fail("the model has no dimension called '{}'; {}{}", name,
         names.empty() ? "all of its shapes are fixed" : "its open ones are:", names);
  }
  ir::Range& own = found->second;
  const bool is_one_size = range.min == range.max;
  const std::string wanted = is_one_size ? std::to_string(range.min) : to_string(range);
  require(own.min != own.max || own == range, "the dimension '{}' can't be both {} and {}", name,
          own.min, wanted);
  // An open end asks for all that the model allows.
  const ir::Range narrowed{range.min, range.max == ir::Range::unbounded ? own.max : range.max};
  require(narrowed.min <= narrowed.max && own.contains(narrowed.min) && own.contains(narrowed.max),
          "the dimension '{}' can't be {}: its range is {}", name, wanted, to_string(own));
  own = narrowed;
}

void Signature::fix(const DeclaredInput& input, const Extents& extents) {
  require(extents.size() == input.shape->size(),
          "the input '{}' has {} dimensions, so it can't be {}", input.name, input.shape->size(),
          ir::to_shape(extents));
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const ir::Dim& dim = (*input.shape)[axis];
    const std::vector<ir::Symbol> symbols = symbols_of(dim);
    if (symbols.size() != 1) continue;
    const std::optional<ir::Dim> factor = coefficient_of(dim, symbols[0]);
    if (!factor) continue;
    const std::int64_t size = ((extents[axis] - ir::Dim(dim.constant())) / *factor).value();
    narrow(symbols[0].name, {size, size});
  }
}

}  // namespace ferrule
