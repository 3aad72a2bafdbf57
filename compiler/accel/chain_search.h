// Which tasks are worth running as chains, by the cycle model in closed form.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/accel/chain.h"
#include "compiler/accel/network.h"
#include "compiler/accel/storage.h"
#include "hw/isa/hardware.h"

namespace ferrule::accel {

/// Chains that don't overlap, in order. Without any, the images have this `storage` and the tasks
/// have these `charges`, as `SteadyState::Estimate::charge` gives them.
std::vector<Chain> promising_chains(const Network& network, const Storage& storage,
                                    std::span<const std::int64_t> charges,
                                    const isa::Hardware& hardware);

}  // namespace ferrule::accel
