#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "driver/platform.h"
#include "hw/isa/hardware.h"
#include "sim/rtl/rtl.h"

namespace ferrule::sim {

/// What one cycle stands for in a time-out.
inline constexpr std::chrono::nanoseconds simulated_period{10};

/// Memory on the core's bus that someone else hands out, such as an emulated machine's kernel.
struct ExternalMemory {
  std::uint64_t bus_address = 0;
  std::span<std::byte> bytes;
};

/// The Verilated core, just out of reset, with its memory. The clock runs only during calls. A
/// job's aperture may also lie in `external`, which outlives the result.
std::unique_ptr<driver::Platform> make_rtl_platform(const isa::Hardware& hardware,
                                                    const RtlOptions& options,
                                                    const ExternalMemory& external = {});

}  // namespace ferrule::sim
