#include "compiler/accel/emit.h"

#include "compiler/accel/geometry.h"
#include "compiler/accel/length_rules.h"

namespace ferrule::accel {
namespace {

isa::Compute with_arithmetic(isa::Compute compute, const Task& task, const Tile& tile) {
  compute.input_zero_point = task.input.zero_point;
  compute.per_channel = task.per_channel;
  if (tile.residual) compute.residual_zero_point = task.residual->zero_point;
  if (tile.output) {
    compute.residual_multiplier = task.second_rescale.multiplier;
    compute.residual_shift = task.second_rescale.shift;
    compute.output_zero_point = task.zero_point;
    compute.output_min = task.min;
    compute.output_max = task.max;
  }
  return compute;
}

}  // namespace

Stream emit(const Network& network, const Schedule& schedule,
            std::span<const std::int64_t> constants_addresses, std::int64_t arena_address) {
  Stream stream;
  stream.instructions.reserve(schedule.instruction_count);
  for (const Tile& tile : schedule.tiles) {
    const Task& task = network.tasks[tile.task];
    const std::vector<Move> moves = moves_of(tile, network, schedule);
    const auto limit = [&](const auto& work) {
      if (!task.limits.any()) return;
      for (const LengthRule& rule :
           length_rules(std::ssize(stream.instructions), work, tile, network, schedule)) {
        stream.length_rules.push_back(rule);
      }
    };
    const auto emit_moves = [&](isa::Opcode opcode) {
      for (Move move : moves) {
        if (move.opcode() != opcode) continue;
        move.transfer.memory.address +=
            move.cargo == Cargo::constants ? constants_addresses[tile.task] : arena_address;
        limit(move);
        stream.instructions.push_back({.opcode = opcode, .operands = move.transfer});
      }
    };
    emit_moves(isa::Opcode::load);
    const isa::Compute compute = with_arithmetic(nest_of(tile, network, schedule), task, tile);
    limit(compute);
    stream.instructions.push_back({.opcode = task.opcode, .operands = compute});
    emit_moves(isa::Opcode::store);
    stream.task_of_instruction.resize(stream.instructions.size(),
                                      static_cast<std::int32_t>(tile.task));
  }
  return stream;
}

}  // namespace ferrule::accel
