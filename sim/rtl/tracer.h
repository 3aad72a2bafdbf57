// Follows a job's instructions through the core.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "hw/isa/instruction.h"
#include "runtime/profile.h"
#include "sim/rtl/core.h"
#include "sim/rtl/rtl.h"
#include "sim/rtl/wave_file.h"

namespace ferrule::sim {

/// Times each instruction, and has the core record `wave` when its turn comes.
class Tracer {
 public:
  /// `core` must outlive it.
  Tracer(Core& core, std::optional<Wave> wave);

  void begin_job(std::int64_t program_address);
  void end_job();

  /// After each of the core's ticks.
  void observe() {
    const Probes& probes = core_.outputs().probes;
    if ((probes.dispatched | probes.completed) != 0 && running_) note(probes);
  }

  /// Of the last job.
  const std::vector<InstructionTiming>& timings() const { return timings_; }

 private:
  void note(const Probes& probes);
  void steer_wave();
  void end_wave();

  Core& core_;
  std::optional<Wave> wave_;  ///< Until it has been recorded.
  std::optional<WaveFile> recording_;
  bool running_ = false;
  std::int64_t program_address_ = 0;
  std::vector<InstructionTiming> timings_;
  std::array<std::deque<std::int64_t>, isa::queues.size()> pending_;  ///< Indices, by queue.
};

}  // namespace ferrule::sim
