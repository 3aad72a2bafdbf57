// The states that a job keeps in its own memory: the keys and values that attention has seen.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "compiler/accel/fusion.h"
#include "compiler/ir/graph.h"
#include "compiler/ir/state_link.h"

namespace ferrule::place {

using ir::StateLink;

/// Whether a state's first value, which is real zeros, is stored as zeros too.
bool starts_as_zero_bytes(const ir::Type& state);

/// A state that one attention appends to and alone reads.
struct Cache {
  StateLink link;
  ir::Value attention;
};

/// Both of an attention's, or neither.
std::vector<Cache> find_caches(const ir::Graph& graph, std::span<const StateLink> states);

/// Null if there is none.
const Cache* find_by_input(std::span<const Cache> caches, std::size_t input);
const Cache* find_by_output(std::span<const Cache> caches, std::size_t output);

/// Makes the fusion of an attention with caches read only the new keys and values.
void append_to_caches(accel::Fusion& fusion);

}  // namespace ferrule::place
