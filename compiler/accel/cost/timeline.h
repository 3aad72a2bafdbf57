// The cycle model's clock: plays a job's work through fetch, the queues and the memory ports.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/accel/cost/work.h"
#include "compiler/accel/hazards.h"
#include "hw/isa/hardware.h"

namespace ferrule::accel {

/// For each instruction, the cycles from the doorbell to the end of a job that waited for it alone.
/// `waits_for` gives the earlier instructions that must complete before each one starts. Takes time
/// in proportion to the bursts.
std::vector<std::int64_t> play(std::span<const Work> work, std::span<const Frontier> waits_for,
                               const isa::Hardware& hardware);

}  // namespace ferrule::accel
