// Prints docs/operators.md, from the importers' own tables.
#include <fmt/format.h>

#include <string>
#include <vector>

#include "compiler/import/onnx/operators.h"
#include "compiler/import/pt2/complex.h"
#include "compiler/import/tflite.h"

namespace ferrule {
namespace {

/// A paragraph of the names, as code.
std::string paragraph(const std::vector<std::string>& names) {
  constexpr std::size_t width = 100;
  std::vector<std::string> lines(1);
  for (const std::string& name : names) {
    const std::string word = fmt::format("`{}`{}", name, &name == &names.back() ? "" : ",");
    if (lines.back().size() + word.size() >= width) lines.emplace_back();
    lines.back() += (lines.back().empty() ? "" : " ") + word;
  }
  return fmt::format("{}", fmt::join(lines, "\n"));
}

std::string onnx_section() {
  std::vector<std::string> names;
  std::string limits;
  for (const onnx::Operator& entry : onnx::all_operators()) {
    names.emplace_back(entry.name);
    if (!entry.limits.empty()) limits += fmt::format("| `{}` | {} |\n", entry.name, entry.limits);
  }
  return fmt::format(R"(## ONNX

These {} operators, in opsets {} to {}, and any function that a model defines from them:

{}

| Operator | Limits |
| --- | --- |
{})",
                     names.size(), onnx::oldest_opset, onnx::newest_opset, paragraph(names),
                     limits);
}

std::string pytorch_section() {
  constexpr std::string_view prefix = "aten.";
  std::vector<std::string> aten;
  std::vector<std::string> python;
  for (const auto& entry : pt2::all_operators()) {
    const std::string& name = entry.first;
    if (name.starts_with(prefix)) {
      aten.push_back(name.substr(prefix.size()));
    } else {
      python.push_back(name);
    }
  }
  std::vector<std::string> complex = pt2::operators_with_complex_forms();
  for (std::string& name : complex) name.erase(0, prefix.size());
  return fmt::format(R"(## PyTorch

These {} operators of `torch.ops.aten`, and their in-place forms. An overload with an argument that
isn't supported is refused, naming the argument.

{}

These of other namespaces, and these functions of sizes and other Python numbers:

{}

Besides those that exist only for complex tensors, these take them too:

{}
)",
                     aten.size(), paragraph(aten), paragraph(python), paragraph(complex));
}

std::string tflite_section() {
  const std::vector<std::string> names = tflite_operators();
  return fmt::format(R"(## TFLite

These {} operators. Those with small letters are custom ones. [import.md](import.md#tflite-files) has their limits.

{}
)",
                     names.size(), paragraph(names));
}

}  // namespace
}  // namespace ferrule

int main() {
  fmt::print(R"(# Operators

`ninja -C build operator_page` writes this page from the importers' tables.

All of these run on the host; [placement.md](placement.md) says what goes to the accelerator, and
[import.md](import.md) what else a model may hold.

{}
{}
{})",
             ferrule::onnx_section(), ferrule::pytorch_section(), ferrule::tflite_section());
}
