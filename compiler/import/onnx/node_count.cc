#include "compiler/import/onnx/node_count.h"

#include <google/protobuf/io/coded_stream.h>

#include "compiler/import/onnx/model.h"
#include "compiler/import/onnx/schema.pb.h"

namespace ferrule::onnx {
namespace {

using google::protobuf::io::CodedInputStream;

/// The messages that can lead to a node.
enum class Message { model, graph, function, node, attribute };

enum class WireType : std::uint32_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

struct Nesting {
  Message outer;
  int field;
  Message inner;
};

constexpr auto nestings = std::to_array<Nesting>({
    {Message::model, schema::ModelProto::kGraphFieldNumber, Message::graph},
    {Message::model, schema::ModelProto::kFunctionsFieldNumber, Message::function},
    {Message::graph, schema::GraphProto::kNodeFieldNumber, Message::node},
    {Message::function, schema::FunctionProto::kNodeFieldNumber, Message::node},
    {Message::function, schema::FunctionProto::kAttributeProtoFieldNumber, Message::attribute},
    {Message::node, schema::NodeProto::kAttributeFieldNumber, Message::attribute},
    {Message::attribute, schema::AttributeProto::kGFieldNumber, Message::graph},
    {Message::attribute, schema::AttributeProto::kGraphsFieldNumber, Message::graph},
});

/// Its functions say whether what they read was well formed.
struct NodeCounter {
  CodedInputStream stream;
  std::int64_t count = 0;

  bool read_message(Message message) {
    while (stream.BytesUntilLimit() > 0 && count <= max_nodes) {
      if (!read_field(message)) return false;
    }
    return true;
  }

  bool read_field(Message message) {
    const std::uint32_t tag = stream.ReadTag();
    if (tag == 0) return false;
    std::uint64_t number = 0;
    switch (static_cast<WireType>(tag % 8)) {
      case WireType::varint: return stream.ReadVarint64(&number);
      case WireType::fixed64: return stream.Skip(8);
      case WireType::fixed32: return stream.Skip(4);
      case WireType::delimited: return read_delimited(message, static_cast<int>(tag / 8));
    }
    return false;
  }

  bool read_delimited(Message message, int field) {
    int size = 0;
    if (!stream.ReadVarintSizeAsInt(&size) || size > stream.BytesUntilLimit()) return false;
    for (const Nesting& nesting : nestings) {
      if (nesting.outer != message || nesting.field != field) continue;
      if (nesting.inner == Message::node) ++count;
      const auto [limit, depth_left] = stream.IncrementRecursionDepthAndPushLimit(size);
      if (depth_left < 0 || !read_message(nesting.inner)) return false;
      stream.PopLimit(limit);
      stream.DecrementRecursionDepth();
      return true;
    }
    return stream.Skip(size);
  }
};

}  // namespace

std::optional<std::int64_t> count_nodes(std::span<const std::byte> file) {
  NodeCounter counter{CodedInputStream(reinterpret_cast<const std::uint8_t*>(file.data()),
                                       static_cast<int>(file.size()))};
  return counter.read_message(Message::model) ? std::optional(counter.count) : std::nullopt;
}

}  // namespace ferrule::onnx
