// Bodies for control flow. An importer adds a block's nodes to its one builder, where it knows all
// that is known outside the block, and they are then copied into a body.
#pragma once

#include <span>
#include <vector>

#include "compiler/ops/shapes.h"

namespace ferrule::ops {

/// The nodes that a builder gets from the making of this on.
class Region {
 public:
  explicit Region(Builder& b) : b_(b), first_(b.values().size()) {}

  /// Whether the size depends on one that is found in the region.
  bool finds(const ir::Dim& size) const;

  /// The results of a `While` on `states`, for which `stand_ins` stand in the region. `next` are
  /// the states after an iteration.
  std::vector<Value> as_while(std::vector<Value> states, std::span<const Value> stand_ins,
                              std::span<const Value> next) const;

  /// Likewise for a `Loop` like `op`, whose first inputs are `given`. What is the same in all
  /// iterations stays outside it.
  std::vector<Value> as_loop(ir::Loop op, std::vector<Value> given,
                             std::span<const Value> stand_ins,
                             std::span<const Value> outputs) const;

  /// Whether any size that `outputs` need is found in the region.
  bool finds_sizes_for(std::span<const Value> outputs) const;

 private:
  /// Those that `outputs` need, in order.
  std::vector<Value> needed_for(std::span<const Value> outputs) const;

  template <typename Op>
  std::vector<Value> add(Op op, std::vector<Value> inputs, std::span<const Value> stand_ins,
                         std::span<const Value> members, std::span<const Value> outputs) const;

  Builder& b_;
  std::size_t first_;
};

}  // namespace ferrule::ops
