// The cycle model's rates: what one instruction asks of the hardware. Every estimate is made from
// these, and from the depths in hw/isa/timing.h.
#pragma once

#include <cstdint>

#include "hw/isa/hardware.h"
#include "hw/isa/instruction.h"

namespace ferrule::accel {

struct Work {
  isa::Queue queue = isa::Queue::load;

  /// For which it holds its unit, if it never waits: a transfer's flits or vectors, whichever are
  /// more, or a compute instruction's slots and the skipped taps that they can't hide.
  std::int64_t cycles = 0;

  // Of a transfer.

  std::int64_t bursts = 0, beats = 0;
  isa::Transfer::Memory memory;
  std::int64_t planes = 1, rows = 1;
  bool uses_banks = false;  ///< Whether its buffer is the activations'.

  // Of a compute instruction.

  /// The most of `cycles` that the loop nest can save by starting ahead of issue, and how far ahead
  /// of issue it ends.
  std::int64_t head_start_cycles = 0, lead_cycles = 0;

  /// For how long it keeps a transfer from the banks. If it writes or reads one bank in every
  /// cycle, a transfer that walks through the banks soon reaches that one, and stops.
  std::int64_t stops_loads_cycles = 0, stops_stores_cycles = 0;
};

Work work_of(isa::Opcode opcode, const isa::Transfer& transfer, const isa::Hardware& hardware);
Work work_of(isa::Opcode opcode, const isa::Compute& compute, const isa::Hardware& hardware);
Work work_of(const isa::Instruction& instruction, const isa::Hardware& hardware);

/// How long a transfer takes among more of its kind, when only the limit on open bursts and the
/// memory's bandwidth delay it.
std::int64_t sustained_cycles(const Work& work, const isa::Hardware& hardware);

/// How long it takes of the bandwidth that loads and stores share; zero if that has no limit.
std::int64_t memory_cycles(const Work& work, const isa::Hardware& hardware);

}  // namespace ferrule::accel
