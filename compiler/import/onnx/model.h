// An ONNX file as plain data, so that protobuf stays in the one file that decodes it.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/ir/graph.h"
#include "runtime/tensor.h"

namespace ferrule::onnx {

/// The IR's limit holds for a file too, and for what its functions expand to.
using ir::max_nodes;

struct Graph;
using Subgraph = std::shared_ptr<const Graph>;

/// Within a function, stands for the caller's attribute of this name.
struct Reference {
  std::string name;
};

/// `std::monostate` stands for the kinds that no operator here takes, such as sparse tensors.
using Attribute = std::variant<std::monostate, std::int64_t, float, std::string, Tensor,
                               std::vector<std::int64_t>, std::vector<float>,
                               std::vector<std::string>, Subgraph, Reference>;
inline std::string_view kind_of(const Attribute& attribute) {
  constexpr std::array<std::string_view, std::variant_size_v<Attribute>> kinds = {
      "of an unsupported kind", "an integer",       "a float",           "a string", "a tensor",
      "a list of integers",     "a list of floats", "a list of strings", "a graph",  "a reference"};
  return kinds.at(attribute.index());
}

using Attributes = std::map<std::string, Attribute>;

struct Node {
  std::string name;                 ///< Its first output's, if it has none of its own.
  std::string operator_name;        ///< With its domain in front, unless that is the standard one.
  std::vector<std::string> inputs;  ///< An omitted one is empty.
  std::vector<std::string> outputs;
  Attributes attributes;
  std::vector<std::string> captures;  ///< The outer names that its subgraphs read.
  std::string source;                 ///< The line of Python that it came from, if that is known.
  std::optional<std::string> module;  ///< Likewise, the path of the PyTorch module that ran it.
};

struct Graph {
  std::map<std::string, Tensor> initializers;
  std::vector<Node> nodes;  ///< Each comes after those that it depends on.
  std::vector<std::string> outputs;
  std::vector<std::string> inputs;  ///< Those that have no initializer.
};

/// An operator that the model defines for itself.
struct LocalFunction {
  std::int64_t opset = 0;  ///< Of the standard domain.
  std::vector<std::string> inputs;
  Attributes defaults;
  Graph body;
};

/// A size, or the name of one that is open. The name may be empty.
using Dimension = std::variant<std::int64_t, std::string>;

struct Input {
  std::string name;
  DType dtype = DType::float32;
  std::optional<std::vector<Dimension>> shape;
};

struct Model {
  std::int64_t opset = 0;  ///< Of the standard domain.
  std::vector<Input> inputs;
  Graph graph;
  std::map<std::string, LocalFunction> functions;  ///< By `Node::operator_name`.
};

/// Reads external data too.
Model decode(const std::filesystem::path& path);

/// The element type with this number in `TensorProto.DataType`.
DType to_dtype(std::int64_t code);

}  // namespace ferrule::onnx
