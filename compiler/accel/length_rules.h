// From a task's limits to the rules that shorten its instructions at run time.
#pragma once

#include <vector>

#include "compiler/accel/geometry.h"
#include "runtime/lengths.h"

namespace ferrule::accel {

/// For the instruction at `index`, which is the tile's compute or one of its moves as emitted.
std::vector<LengthRule> length_rules(std::int64_t index, const isa::Compute& compute,
                                     const Tile& tile, const Network& network,
                                     const Schedule& schedule);
std::vector<LengthRule> length_rules(std::int64_t index, const Move& move, const Tile& tile,
                                     const Network& network, const Schedule& schedule);

}  // namespace ferrule::accel
