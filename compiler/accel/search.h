// The choices that make a schedule, each by the cycle model's estimate.
#pragma once

#include "compiler/accel/network.h"
#include "compiler/accel/schedule.h"
#include "hw/isa/hardware.h"

namespace ferrule::accel {

/// Chooses the chains, which images stay on chip, and each task's tiling. Refuses a job that is too
/// long.
Schedule best_schedule(const Network& network, const isa::Hardware& hardware);

}  // namespace ferrule::accel
