#include "sim/rtl/rtl.h"

#include <chrono>
#include <cmath>

#include "base/error.h"
#include "driver/driver.h"
#include "sim/rtl/platform.h"

namespace ferrule::sim {
namespace {

constexpr int max_latency_cycles = 10'000;
constexpr double min_bytes_per_cycle = 0.1;
constexpr double max_stall_rate = 0.9;

/// Far longer than the slowest memory keeps a working job waiting.
constexpr int patience_cycles = 200'000;

}  // namespace

isa::Memory memory_of(const isa::Hardware& hardware, const RtlOptions& options) {
  isa::Memory memory = isa::reference_memory(hardware);
  if (options.memory_latency_cycles) memory.latency_cycles = *options.memory_latency_cycles;
  if (options.memory_bytes_per_cycle) memory.bytes_per_cycle = options.memory_bytes_per_cycle;
  return memory;
}

std::unique_ptr<Accelerator> make_rtl_model(const isa::Hardware& hardware,
                                            const RtlOptions& options) {
  isa::validate(hardware);
  const std::int64_t latency = memory_of(hardware, options).latency_cycles;
  require(latency >= 1 && latency <= max_latency_cycles,
          "the memory latency must be from 1 to {} cycles, not {}", max_latency_cycles, latency);
  const double bandwidth = options.memory_bytes_per_cycle.value_or(min_bytes_per_cycle);
  require(std::isfinite(bandwidth) && bandwidth >= min_bytes_per_cycle,
          "the memory bandwidth must be at least {} bytes a cycle, not {}", min_bytes_per_cycle,
          bandwidth);
  require(options.stall_rate >= 0 && options.stall_rate <= max_stall_rate,
          "the stall rate must be from 0 to {}, not {}", max_stall_rate, options.stall_rate);
  const auto patience =
      std::chrono::duration_cast<std::chrono::microseconds>(patience_cycles * simulated_period);
  return driver::open(make_rtl_platform(hardware, options), {.patience = patience});
}

}  // namespace ferrule::sim
