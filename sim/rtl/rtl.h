// The RTL under Verilator, behind the driver that runs on boards.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "hw/isa/hardware.h"
#include "hw/isa/timing.h"
#include "runtime/accelerator.h"

namespace ferrule::sim {

/// An FST file of every signal, for part of the first job whose program starts at this address:
/// from the dispatch of one instruction until all up to another have completed.
struct Wave {
  std::filesystem::path path;
  std::int64_t program_address = 0;
  std::int64_t first_instruction = 0;
  std::int64_t last_instruction = 0;
};

/// The defaults are those under which cycles are reported.
struct RtlOptions {
  /// Each replaces its figure in `isa::reference_memory`.
  std::optional<int> memory_latency_cycles;
  std::optional<double> memory_bytes_per_cycle;

  /// The share of cycles, from 0 to 0.9, in which each AXI channel stalls at random.
  double stall_rate = 0;
  std::uint32_t stall_seed = 1;

  /// If given, buffers and registers power up with random contents rather than zeros.
  std::optional<std::uint32_t> contents_seed;

  /// If given, memory answers with an error to any beat that holds this byte of the aperture.
  std::optional<std::int64_t> bus_error_address;

  /// Leaves the array without its clock, if it has one of its own.
  bool array_clock_stopped = false;

  /// Checks the RTL's own assertions, which is slower.
  bool assertions = false;

  /// Needs a slower model, which is built on first use.
  std::optional<Wave> wave;

  /// Called a few times a second while a job runs. It may throw, which abandons the job.
  std::function<void()> heartbeat;
};

isa::Memory memory_of(const isa::Hardware& hardware, const RtlOptions& options);

/// Builds the Verilated model of this hardware if there is none yet: see `find_model`.
std::unique_ptr<Accelerator> make_rtl_model(const isa::Hardware& hardware,
                                            const RtlOptions& options = {});

}  // namespace ferrule::sim
