// The loops and transfers that a tile's places imply. Its cost and its instructions follow from
// them.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/accel/network.h"
#include "compiler/accel/schedule.h"
#include "hw/isa/instruction.h"

namespace ferrule::accel {

/// What a tile moves. Constants are the task's packed weights and tables, and images in memory are
/// in the arena.
enum class Cargo { constants, computed_weights, input, residual, output };

struct Move {
  Cargo cargo = Cargo::constants;
  isa::Transfer transfer;  ///< Its memory address counts from those constants, or the arena.
  std::int64_t block = 0;  ///< Of computed weights: which of the tile's blocks they are for.

  isa::Opcode opcode() const {
    return cargo == Cargo::output ? isa::Opcode::store : isa::Opcode::load;
  }
};

/// The tile's loads, then its stores.
std::vector<Move> moves_of(const Tile& tile, const Network& network, const Schedule& schedule);

/// The loops and addresses of the tile's compute instruction, without its arithmetic.
isa::Compute nest_of(const Tile& tile, const Network& network, const Schedule& schedule);

}  // namespace ferrule::accel
