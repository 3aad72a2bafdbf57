// Attention to tasks.
//
// The keys are the weights of one matmul, and the values, transposed by the array, those of the
// next. Between the two, one head's scores for a band of queries are scratch images.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "compiler/accel/fusion.h"
#include "compiler/accel/network.h"

namespace ferrule::accel {

/// Those that are open. `given` is the keys that are operands, and `keys` has any cached ones too.
struct AttentionLengths {
  std::optional<Limit> queries, given, keys, cached;
};

/// Adds the fusion's tasks, and its caches if it has them.
void lower_attention(const Fusion& fusion, std::span<const View> operands, const View& result,
                     const AttentionLengths& lengths, Network& network,
                     const isa::Hardware& hardware);

}  // namespace ferrule::accel
