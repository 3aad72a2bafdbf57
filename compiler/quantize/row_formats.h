// The formats that norms and attention need of their operands, and their integer nodes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <tuple>

#include "compiler/ir/graph.h"

namespace ferrule::quantizer {

/// The finest step that the high byte of a norm's or softmax's result may have, in one channel or
/// in any.
double finest_norm_step(ir::Value norm, std::optional<std::int64_t> channel);

/// A format that covers what `queries` does, and in which a query's scale times its key's is the
/// same throughout a head. The keys' channels can then have scales of their own.
ir::Quantization query_format(ir::Value attention, const ir::Quantization& queries,
                              const ir::Quantization& keys);

/// Adds nodes to a builder, at its location.
class RowLowering {
 public:
  explicit RowLowering(ir::Builder& b) : b_(b) {}

  /// The float `norm` or softmax on the integers `x`.
  ir::Value norm(ir::Value norm, ir::Value x, ir::Requantize rounding);

  /// The float `attention` on integer queries, keys and values, and any bias in float.
  ir::Value attention(ir::Value attention, std::span<const ir::Value> operands,
                      const ir::Quantization& queries_format, const ir::Requantize& rounding);

 private:
  ir::Value rounded_bias(ir::Value bias, const ir::Dim& batch, float scale);

  ir::Builder& b_;
  std::map<std::tuple<std::size_t, ir::Dim, float>, ir::Value> biases_;
};

}  // namespace ferrule::quantizer
