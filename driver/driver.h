// The register-level driver, the same on a board and in simulation.
#pragma once

#include <chrono>
#include <memory>
#include <string_view>

#include "driver/platform.h"
#include "runtime/accelerator.h"

namespace ferrule::driver {

struct Options {
  /// A job is hung once the counters show neither computation nor a transfer for this long, so a
  /// long job needs no longer limit. A reset gets as long to finish.
  std::chrono::microseconds patience = std::chrono::seconds(1);
};

/// The core's hardware. Throws a device `Error` if the logic isn't a core with this version of the
/// ISA. It writes no register.
isa::Hardware identify(Platform& platform);

/// Refuses if the core's array has a clock of its own, and that isn't in step. It allows a clock
/// generator the time to lock.
void require_array_clock(Platform& platform, const isa::Hardware& hardware);

/// Reports that another tool has loaded a design over the core.
[[noreturn]] void fail_replaced(std::string_view evidence);

/// Calls `fail_replaced` unless the logic is still a core of this hardware. It writes no register.
void require_core(Platform& platform, const isa::Hardware& hardware);

/// Identifies the core and takes it over, abandoning any job that an earlier owner left running.
std::unique_ptr<Accelerator> open(std::unique_ptr<Platform> platform, const Options& options = {});

}  // namespace ferrule::driver
