// The device that runs bundles in this process.
#pragma once

#include <functional>
#include <memory>

#include "hw/isa/hardware.h"
#include "runtime/accelerator.h"
#include "runtime/device.h"

namespace ferrule {

/// Gives an accelerator for a bundle that was compiled for this hardware. A simulator can become
/// that hardware; a board gives what it has, and the bundle is refused if the two differ.
using OpenAccelerator = std::function<std::shared_ptr<Accelerator>(const isa::Hardware&)>;

/// Runs host steps on this CPU, and jobs on what `open` gives. That is called once for each load
/// of a bundle that needs an accelerator; without it, such a bundle is refused.
///
/// Repeated calls of `run` at one shape allocate nothing, unless a copy of an earlier output is
/// still held.
std::unique_ptr<Device> make_local_device(OpenAccelerator open = {});

bool has_host_steps(const Bundle& bundle);
bool has_jobs(const Bundle& bundle);

}  // namespace ferrule
