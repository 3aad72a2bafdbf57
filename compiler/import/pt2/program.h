// An exported program as plain data, with its weights read and its subgraphs inlined.
#pragma once

#include <complex>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/import/diagnostics.h"
#include "compiler/import/pt2/strides.h"
#include "compiler/ir/range.h"

namespace ferrule::pt2 {

/// A tensor, or a Python number that the program computes.
struct Name {
  std::string text;
  bool is_tensor = true;
};

/// `std::monostate` is None.
using Item = std::variant<std::monostate, Name, bool, std::int64_t, double, std::string, DType,
                          std::complex<double>>;

/// A list, or one item. An argument that is None, or that has its default, is left out.
struct Argument {
  std::string name;
  std::vector<Item> items;
};

struct Node;

/// One side of a `torch.cond`. It reads the names around it.
struct Branch {
  std::vector<Node> nodes;
  std::vector<Item> outputs;
};

struct Node {
  Origin origin;       ///< Its operator's name is in full, as "aten.add_.Tensor" is.
  std::string target;  ///< Without the overload, as "aten.add_" is.
  std::vector<Argument> arguments;
  std::vector<std::optional<Name>> outputs;  ///< With any list spread out.
  std::optional<std::string> module;  ///< The path of the one that ran it, if that is recorded.
  std::vector<Branch> branches;       ///< For when its first argument is true, and then false.
};

/// What PyTorch recorded of a tensor or number.
struct Record {
  DType dtype = DType::float32;    ///< Of each part, if it is complex.
  std::vector<std::string> sizes;  ///< Python expressions. A number has none.
  Strides example;                 ///< How it lay in memory for the example inputs.
  std::string value;               ///< A symbolic integer's expression.
  bool is_complex = false;         ///< Its value then has one more axis, as in ops/fourier.h.
};

struct Weight {
  std::string name;   ///< In the graph.
  std::string label;  ///< In the model, such as "layer1.0.conv1.weight".
  Tensor tensor;
};

struct Program {
  std::vector<Name> inputs;
  std::vector<Weight> weights;
  std::vector<Node> nodes;
  std::vector<Item> outputs;
  std::map<std::string, Record> records;
  std::map<std::string, ir::Range> ranges;  ///< Of symbols.
  std::vector<std::string> guards;  ///< Python conditions on the inputs' sizes, assumed in tracing.
};

Program decode(const std::filesystem::path& path);

/// Refuses a program that keeps state from one run to the next.
[[noreturn]] void refuse_change_to(const std::string& weight);

}  // namespace ferrule::pt2
