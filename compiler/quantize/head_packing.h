// Attention without its heads' transposes: its operands stay [batch, sequence, heads * features].
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "compiler/ir/graph.h"

namespace ferrule::quantizer {

/// Adds to one builder, and makes nothing twice, so that layers share their masks and angles.
class HeadPacker {
 public:
  explicit HeadPacker(ir::Builder& b) : b_(b) {}

  /// An `attention` composite of the builder's as a packed one, if it has such a form.
  std::optional<ir::Value> pack_attention(ir::Value attention);

  /// [batch, heads, sequence, features] with its heads joined. It undoes the movements that split
  /// them, and does elementwise work such as a rotary embedding on the packed form.
  ir::Value pack(ir::Value x) { return pack(x, 0); }

 private:
  ir::Value pack(ir::Value x, int depth);
  std::optional<ir::Value> pack_node(ir::Value node, const ir::Shape& shape, int depth);
  std::optional<ir::Value> pack_selection(ir::Value concat, const ir::Shape& shape, int depth);
  ir::Value without_repeats(ir::Value x, std::int64_t repeats);
  std::optional<ir::Value> bias_of(ir::Value attention, const ir::Shape& scores);

  ir::Builder& b_;
  std::map<std::tuple<std::size_t, ir::Shape, std::string>, ir::Value> packed_;
  std::map<std::tuple<std::vector<std::size_t>, ir::Shape, std::string>, ir::Value> biases_;
};

}  // namespace ferrule::quantizer
