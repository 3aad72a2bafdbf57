#include "compiler/import/pt2/symbols.h"

#include <algorithm>
#include <map>

#include "compiler/ir/text/scanner.h"

namespace ferrule::pt2 {
namespace {

using ir::Dim;

constexpr int max_size_depth = 64;
constexpr std::int64_t max_exponent = 64;

Dim combine_sizes(std::string_view function, const Dim& left, const Dim& right) {
  if (function == "Add") return left + right;
  if (function == "Mul") return left * right;
  if (function == "FloorDiv" || function == "CleanDiv") return left / right;
  if (function == "Mod" || function == "PythonMod") return left % right;
  if (function == "Min") return min(left, right);
  if (function == "Max") return max(left, right);
  require((function == "Pow" || function == "PowByNatural") && right.is_static() &&
              right.value() >= 0 && right.value() <= max_exponent,
          "it uses {}, which isn't supported", function);
  return ir::product(ir::Shape(right.value(), left));
}

/// Reads the start of "Symbol('s0', integer=True)".
std::optional<std::string> scan_symbol(ir::Scanner& text) {
  if (!text.accept("Symbol")) return std::nullopt;
  text.expect("('");
  return std::string(text.word());
}

/// Over PyTorch's own symbols.
Dim scan_size(const Program& program, ir::Scanner& text, int depth) {
  require(depth <= max_size_depth, "it is nested more than {} deep", max_size_depth);
  if (const std::optional<std::string> name = scan_symbol(text)) {
    text.expect("'");
    while (text.accept(",")) {
      text.word();
      text.expect("=");
      text.word();
    }
    text.expect(")");
    const auto found = program.ranges.find(*name);
    const ir::Range range = found == program.ranges.end() ? ir::Range{} : found->second;
    require(range.max >= std::max<std::int64_t>(range.min, 0), "the range of {} is empty", *name);
    return Dim(ir::Symbol{*name, {std::max<std::int64_t>(range.min, 0), range.max}});
  }
  if (text.peek() == '-' || (text.peek() >= '0' && text.peek() <= '9')) {
    return text.number<std::int64_t>();
  }
  const std::string_view function = text.word();
  text.expect("(");
  Dim result = scan_size(program, text, depth + 1);
  while (text.accept(",")) {
    result = combine_sizes(function, result, scan_size(program, text, depth + 1));
  }
  text.expect(")");
  return result;
}

DeclaredInput declare_input(const Program& program, const std::string& name) {
  const auto found = program.records.find(name);
  require(found != program.records.end() && !found->second.is_complex,
          "the input '{}' is sparse, complex or an 8-bit float, which isn't supported", name);
  DeclaredInput input{name, found->second.dtype, ir::Shape()};
  for (const std::string& size : found->second.sizes) {
    try {
      ir::Scanner text(size);
      input.shape->push_back(scan_size(program, text, 0));
    } catch (const Error& error) {
      fail("axis {} of the input '{}': {}; export the model with that axis fixed",
           input.shape->size(), name, error.what());
    }
  }
  return input;
}

/// PyTorch traces as if no size were below 2, and then checks no lower bound up to that. Dim.AUTO
/// and Dim.DYNAMIC record "2 or more", and a Dim with no minimum "0 or more": both mean 1 or more.
ir::Symbol named_dimension(const std::string& name, ir::Range range, const ImportOptions& options) {
  const auto given = options.dimensions.find(name);
  if (range.min <= 2 && given != options.dimensions.end()) {
    range.min = std::clamp<std::int64_t>(given->second.min, 0, 2);
  } else if (range.min < 1 || range == ir::Range{2, ir::Range::unbounded}) {
    range.min = 1;
  }
  return {name, range};
}

}  // namespace

std::optional<ir::Range> range_of_symbol(const Program& program, std::string_view expression) {
  ir::Scanner text(expression);
  const auto found = program.ranges.find(scan_symbol(text).value_or(""));
  return found == program.ranges.end() ? std::nullopt : std::optional(found->second);
}

Inputs declare_inputs(const Program& program, const ImportOptions& options) {
  Inputs inputs;
  for (const Name& name : program.inputs) {
    inputs.declared.push_back(declare_input(program, name.text));
  }

  // A symbol that is the whole of no dimension is solved for, from one such as 2 * s + 1.
  std::map<std::string, Dim> meanings;
  std::map<Dim, Dim> renamed;
  for (const bool solves : {false, true}) {
    for (const DeclaredInput& input : inputs.declared) {
      for (std::size_t axis = 0; axis < input.shape->size(); ++axis) {
        const Dim& size = (*input.shape)[axis];
        const std::vector<ir::Symbol> symbols = symbols_of(size);
        if (symbols.size() != 1 || meanings.contains(symbols[0].name)) continue;
        const Dim factor = coefficient_of(size, symbols[0]).value_or(0);
        if (solves ? factor.value() < 1 : !size.as_symbol()) continue;
        require(size.range().max >= 1, "axis {} of the input '{}' is never positive", axis,
                input.name);
        const Dim own(
            named_dimension(fmt::format("{}_{}", input.name, axis), size.range(), options));
        renamed[size] = own;
        meanings[symbols[0].name] = (own - size.constant()) / factor;
        if (factor == 1) continue;
        inputs.guards.push_back(fmt::format("L['{}'].size()[{}] % {} == {}", input.name, axis,
                                            factor, size.constant() % factor));
      }
    }
  }

  for (DeclaredInput& input : inputs.declared) {
    const auto meaning_of = [&](const ir::Symbol& symbol) {
      require(meanings.contains(symbol.name),
              "the shape of the input '{}' depends on a size that no input gives; export the model "
              "with that shape fixed",
              input.name);
      return meanings.at(symbol.name);
    };
    for (Dim& size : *input.shape) {
      size = renamed.contains(size) ? renamed.at(size) : substitute(size, meaning_of);
    }
  }
  return inputs;
}

}  // namespace ferrule::pt2
