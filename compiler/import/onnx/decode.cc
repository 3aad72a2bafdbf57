#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "base/arithmetic.h"
#include "base/file.h"
#include "compiler/import/diagnostics.h"
#include "compiler/import/foreign_formats.h"
#include "compiler/import/onnx/dataflow.h"
#include "compiler/import/onnx/external_data.h"
#include "compiler/import/onnx/model.h"
#include "compiler/import/onnx/node_count.h"
#include "compiler/import/onnx/node_names.h"
#include "compiler/import/onnx/schema.pb.h"
#include "compiler/ir/interpret.h"

namespace ferrule::onnx {
namespace {

namespace fs = std::filesystem;
using schema::AttributeProto;
using schema::TensorProto;

static_assert(std::endian::native == std::endian::little, "ONNX's tensors are little-endian");

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

template <typename Field>
auto to_vector(const Field& field) {
  return std::vector<typename Field::value_type>(field.begin(), field.end());
}

/// Narrow elements are stored one to a number, in its low bytes.
template <typename Field>
Tensor from_field(const Field& field, DType dtype, const Extents& shape) {
  require(field.size() == checked_product(shape), "it is {}, but holds {} elements",
          describe(dtype, shape), field.size());
  Tensor tensor(dtype, shape);
  const std::int64_t width = size_bytes(dtype);
  for (int i = 0; i < field.size(); ++i) std::memcpy(&tensor.bytes()[i * width], &field[i], width);
  return tensor;
}

Tensor read_elements(const TensorProto& proto, ExternalData& external) {
  const DType dtype = to_dtype(proto.data_type());
  const Extents shape = to_vector(proto.dims());
  ir::check({dtype, ir::to_shape(shape)});
  if (proto.data_location() == TensorProto::EXTERNAL) {
    std::map<std::string, std::string> entries;
    for (const auto& entry : proto.external_data()) entries[entry.key()] = entry.value();
    return external.read(entries, dtype, shape);
  }
  if (proto.has_raw_data()) {
    const auto bytes = std::as_bytes(std::span(proto.raw_data()));
    require(std::ssize(bytes) == checked_product(shape) * size_bytes(dtype),
            "it is {}, but holds {} bytes", describe(dtype, shape), bytes.size());
    Tensor tensor(dtype, shape);
    std::ranges::copy(bytes, tensor.bytes().begin());
    return tensor;
  }
  switch (dtype) {
    case DType::float32: return from_field(proto.float_data(), dtype, shape);
    case DType::float64: return from_field(proto.double_data(), dtype, shape);
    case DType::int64: return from_field(proto.int64_data(), dtype, shape);
    case DType::uint32:
    case DType::uint64: return from_field(proto.uint64_data(), dtype, shape);
    default: return from_field(proto.int32_data(), dtype, shape);
  }
}

Tensor decode_tensor(const TensorProto& proto, const std::string& name, ExternalData& external) {
  try {
    Tensor tensor = read_elements(proto, external);
    if (tensor.dtype() != DType::boolean) return tensor;
    return ir::convert(DType::boolean, ir::convert(DType::uint8, tensor));  // Leaves only 0 and 1.
  } catch (const Error& error) {
    fail("tensor '{}': {}", name, error.what());
  }
}

Graph decode_graph(const schema::GraphProto& proto, ExternalData& external);

Attribute decode_attribute(const AttributeProto& proto, const std::string& owner,
                           ExternalData& external) {
  if (!proto.ref_attr_name().empty()) return Reference{proto.ref_attr_name()};
  switch (proto.type()) {
    case AttributeProto::INT: return proto.i();
    case AttributeProto::FLOAT: return proto.f();
    case AttributeProto::STRING: return proto.s();
    case AttributeProto::TENSOR: return decode_tensor(proto.t(), owner, external);
    case AttributeProto::INTS: return to_vector(proto.ints());
    case AttributeProto::FLOATS: return to_vector(proto.floats());
    case AttributeProto::STRINGS: return to_vector(proto.strings());
    case AttributeProto::GRAPH: return std::make_shared<Graph>(decode_graph(proto.g(), external));
    default: return {};
  }
}

std::string qualified(const std::string& domain, const std::string& name,
                      const std::string& overload) {
  return fmt::format("{}{}{}{}", is_standard(domain) ? "" : domain + ".", name,
                     overload.empty() ? "" : ":", overload);
}

Node decode_node(const schema::NodeProto& proto, ExternalData& external) {
  Node node{proto.name(), qualified(proto.domain(), proto.op_type(), proto.overload()),
            to_vector(proto.input()), to_vector(proto.output())};
  for (const std::string& output : node.outputs) {
    if (node.name.empty()) node.name = output;
  }
  for (const AttributeProto& attribute : proto.attribute()) {
    node.attributes[attribute.name()] = decode_attribute(attribute, node.name, external);
  }
  node.captures = captures_of(node.attributes);
  for (const auto& entry : proto.metadata_props()) {
    if (entry.key() == "pkg.torch.onnx.stack_trace") node.source = source_line(entry.value());
    if (!node.module) node.module = module_in_metadata(entry.key(), entry.value());
  }
  return node;
}

/// Of a graph or a function.
std::vector<Node> decode_nodes(const auto& proto, ExternalData& external) {
  std::vector<Node> nodes;
  nodes.reserve(proto.node_size());
  for (const auto& node : proto.node()) nodes.push_back(decode_node(node, external));
  return in_dataflow_order(std::move(nodes));
}

Graph decode_graph(const schema::GraphProto& proto, ExternalData& external) {
  require(proto.sparse_initializer().empty(),
          "sparse weights aren't supported; save them as dense ones");
  Graph graph{.nodes = decode_nodes(proto, external)};
  for (const auto& tensor : proto.initializer()) {
    const std::string& name = tensor.name();
    require(!graph.initializers.contains(name), "two tensors are called '{}'", name);
    graph.initializers.emplace(name, decode_tensor(tensor, name, external));
  }
  for (const auto& output : proto.output()) graph.outputs.push_back(output.name());
  for (const auto& input : proto.input()) {
    if (!graph.initializers.contains(input.name())) graph.inputs.push_back(input.name());
  }
  return graph;
}

/// Of a model or a function.
std::int64_t standard_opset(const auto& proto, std::int64_t fallback) {
  for (const auto& opset : proto.opset_import()) {
    if (is_standard(opset.domain())) return opset.version();
  }
  return fallback;
}

LocalFunction decode_function(const schema::FunctionProto& proto, std::int64_t model_opset,
                              ExternalData& external) {
  LocalFunction function{standard_opset(proto, model_opset), to_vector(proto.input())};
  for (const AttributeProto& attribute : proto.attribute_proto()) {
    function.defaults[attribute.name()] = decode_attribute(attribute, proto.name(), external);
  }
  function.body = {{}, decode_nodes(proto, external), to_vector(proto.output())};
  return function;
}

Input decode_input(const schema::ValueInfoProto& proto) {
  require(proto.type().has_tensor_type(), "the input '{}' isn't a plain tensor, as inputs must be",
          proto.name());
  const auto& type = proto.type().tensor_type();
  Input input{proto.name(), to_dtype(type.elem_type())};
  if (!type.has_shape()) return input;
  input.shape.emplace();
  for (const auto& dim : type.shape().dim()) {
    if (dim.has_dim_value() && dim.dim_value() >= 0) {
      input.shape->emplace_back(dim.dim_value());
    } else {
      // Converters write these for any size, without meaning that two of them are equal.
      const bool is_anonymous =
          dim.dim_param() == "?" || dim.dim_param() == "-1" || dim.dim_param() == "None";
      input.shape->emplace_back(is_anonymous ? "" : dim.dim_param());
    }
  }
  return input;
}

schema::ModelProto parse_file(const fs::path& path) try {
  const Bytes bytes = read_file(path, std::numeric_limits<int>::max());
  const std::optional<std::int64_t> nodes = count_nodes(bytes);
  require(nodes.value_or(0) <= max_nodes, "'{}' has more than {} nodes", path.string(), max_nodes);
  schema::ModelProto proto;
  require(nodes.has_value() && proto.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) &&
              proto.has_graph(),
          "'{}' isn't an ONNX model, or is cut short; copy it again, or export one with "
          "torch.onnx.export",
          path.string());
  return proto;
} catch (const Error&) {
  refuse_foreign_format(path);
  throw;
}

}  // namespace

DType to_dtype(std::int64_t code) {
  switch (code) {
    case TensorProto::BOOL: return DType::boolean;
    case TensorProto::INT8: return DType::int8;
    case TensorProto::INT16: return DType::int16;
    case TensorProto::INT32: return DType::int32;
    case TensorProto::INT64: return DType::int64;
    case TensorProto::UINT8: return DType::uint8;
    case TensorProto::UINT16: return DType::uint16;
    case TensorProto::UINT32: return DType::uint32;
    case TensorProto::UINT64: return DType::uint64;
    case TensorProto::FLOAT16: return DType::float16;
    case TensorProto::BFLOAT16: return DType::bfloat16;
    case TensorProto::FLOAT: return DType::float32;
    case TensorProto::DOUBLE: return DType::float64;
    default:
      fail(
          "ONNX's element type {} isn't supported; use bool, integers of 8 bits or more, or floats "
          "of 16 or more",
          code);
  }
}

Model decode(const fs::path& path) {
  const schema::ModelProto proto = parse_file(path);
  Model model{standard_opset(proto, 0)};
  for (const auto& input : proto.graph().input()) model.inputs.push_back(decode_input(input));
  ExternalData external(path);
  model.graph = decode_graph(proto.graph(), external);
  for (const auto& function : proto.functions()) {
    const std::string name = qualified(function.domain(), function.name(), function.overload());
    require(!model.functions.contains(name), "two functions are called '{}'", name);
    model.functions.emplace(name, decode_function(function, model.opset, external));
  }
  return model;
}

}  // namespace ferrule::onnx
