// Lays out a job's tiles in the buffers.
#pragma once

#include <span>
#include <vector>

#include "compiler/accel/network.h"
#include "compiler/accel/schedule.h"

namespace ferrule::accel {

/// The tiles of one task or chain after another. A task by itself is cut by its entry in `tilings`,
/// which must fit its staging area. Buffers are used as rings, so that a load overwrites what was
/// read longest ago, and can run ahead of compute, across tasks too. Refuses a job that is too
/// long.
Schedule make_schedule(const Network& network, Storage storage, std::span<const Tiling> tilings,
                       const isa::Hardware& hardware, std::vector<Chain> chains = {});

}  // namespace ferrule::accel
