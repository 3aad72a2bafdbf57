// Which formats the tensors may have on hardware with wide arithmetic. The graph alone decides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "compiler/ir/graph.h"
#include "compiler/quantize/decisions.h"

namespace ferrule::quantizer {

/// Tensors that hold the same stored integers, through max pools, data movement and concats, or
/// that are twins. They have one width, and one kind of format.
struct FormatGroup {
  std::vector<ir::Value> sources;  ///< The members that are rounded, apart from concats.
  bool by_channel = true;          ///< Whether each channel has its own scale.
  /// Whether channels must have the same zero point, since a conv that mixes them skips padding.
  bool shares_zero_point = false;
  bool can_be_wide = true;
  /// Whether a norm or softmax reads it. It then has 16 bits if it can, and keeps its outliers.
  bool has_rows = false;
  bool is_attended = false;   ///< Whether attention reads it.
  bool is_symmetric = false;  ///< Whether its zero points must be 0.

  bool is_wide(const std::set<std::size_t>& wide_sources) const;
};

struct FormatGroups {
  FormatGroups(const ir::Graph& graph, const Decisions& decisions);

  /// That of a value that is stored in integers, or null.
  const FormatGroup* find(ir::Value value) const {
    return index_of[value.id()] ? &groups[*index_of[value.id()]] : nullptr;
  }

  std::vector<FormatGroup> groups;
  std::vector<std::optional<std::size_t>> index_of;  ///< By `Value::id`.
  std::vector<std::optional<std::int64_t>> axis_of;  ///< Likewise: that of its channels, if known.
};

/// Whether it is a concat of tokens, whose parts have the same channels and so the same formats.
bool stacks_tokens(ir::Value value, const FormatGroups& groups);

/// Whether a value's sums go straight into a curve, and so are never stored.
bool goes_into_curve(ir::Value value, const Decision& decision);

/// Whether the accelerator runs it with each lane on its own, and so takes each channel's zero
/// point.
bool is_depthwise_conv(ir::Value value);

}  // namespace ferrule::quantizer
