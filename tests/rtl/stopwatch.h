// Counts the RTL's cycles for simple jobs.
#pragma once

#include <cstdint>
#include <memory>

#include "sim/rtl/rtl.h"
#include "tests/rtl/presets.h"
#include "tests/sim/job.h"

namespace ferrule::testing {

class Stopwatch : public OnPreset {
 protected:
  std::int64_t cycles(Job job) {
    job.memory.resize(1 << 17);
    return run(*device, job).counters.value().cycles;
  }

  /// The cycles that each further unit adds to the job that `make` makes of so many units.
  template <typename Make>
  double cycles_each(Make make) {
    return static_cast<double>(cycles(make(360)) - cycles(make(200))) / 160;
  }

  /// From an instruction's start to that of one that waits for it, with fetch running alongside.
  double chained_cycles(isa::Opcode opcode, const decltype(isa::Instruction::operands)& operands) {
    return cycles_each([&](std::int64_t count) {
      Job job;
      for (std::int64_t i = 0; i < count; ++i) job.then(opcode, operands);
      return job;
    });
  }

  /// The cycles for each output of `op`.
  double output_cycles(isa::Compute op, isa::Opcode opcode = isa::Opcode::sum) {
    return cycles_each([&](std::int64_t count) {
      op.cols.count = count;
      return Job{.program = {{.opcode = opcode, .operands = op}}};
    });
  }

  const std::int64_t latency = isa::reference_memory(hardware).latency_cycles;
  const std::unique_ptr<Accelerator> device = sim::make_rtl_model(hardware, {.assertions = true});
};

}  // namespace ferrule::testing
