// The slots of a compute instruction: how its outputs, or pairs of them, meet padding and the
// activation buffer's banks. docs/hardware.md states the rules.
#pragma once

#include <cstdint>
#include <vector>

#include "hw/isa/hardware.h"
#include "hw/isa/instruction.h"

namespace ferrule::accel {

/// What one row of a block's outputs takes. A pair counts in the row of its second output.
struct RowSlots {
  std::int64_t slots = 0;
  std::int64_t nest_cycles = 0;  ///< The loop nest steps through skipped taps too.
};

/// Without the block's channel slot, and without `residual_slots`.
std::vector<RowSlots> row_slots(isa::Opcode opcode, const isa::Compute& compute,
                                const isa::Hardware& hardware);

/// The extra slots of the whole instruction in which it only reads a residual, because the inputs
/// left its bank no other.
std::int64_t residual_slots(isa::Opcode opcode, const isa::Compute& compute,
                            const isa::Hardware& hardware);

/// How many outputs go through the array at once.
std::int64_t outputs_at_once(isa::Opcode opcode, const isa::Compute& compute,
                             const isa::Hardware& hardware);

/// The slots of those outputs, if they skip no tap and meet no clash of banks.
std::int64_t unpadded_slots(isa::Opcode opcode, const isa::Compute& compute,
                            const isa::Hardware& hardware);

/// How many banks a slot of those outputs reads.
std::int64_t banks_in_slot(isa::Opcode opcode, const isa::Compute& compute,
                           const isa::Hardware& hardware);

}  // namespace ferrule::accel
