#include "tests/sim/footprint.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "hw/isa/disassemble.h"
#include "hw/isa/table.h"

namespace ferrule::testing {
namespace {

using isa::Buffer;
using isa::Opcode;

struct Places {
  isa::Hardware hardware;

  std::int64_t activation(std::int64_t vector) const {
    return vector % hardware.activation_vectors;
  }
  std::int64_t tile(std::int64_t index) const {
    return hardware.activation_vectors + index % hardware.weight_tiles;
  }
  std::int64_t accumulator(std::int64_t index) const {
    return tile(0) + hardware.weight_tiles + index % hardware.accumulators;
  }
  std::int64_t tables() const {
    return hardware.vectors_in(Buffer::tables) * hardware.lanes / isa::table_bytes;
  }
  std::int64_t table(std::int64_t index) const {
    return accumulator(0) + hardware.accumulators + index % tables();
  }
  std::int64_t byte(std::int64_t address) const { return table(0) + tables() + address; }
  std::int64_t holding(Buffer buffer, std::int64_t vector) const {
    if (buffer == Buffer::activations) return activation(vector);
    if (buffer == Buffer::weights) return tile(vector / hardware.lanes);
    if (buffer == Buffer::tables) return table(vector * hardware.lanes / isa::table_bytes);
    return accumulator(vector / isa::vectors_per_accumulator);
  }
};

/// Calls `visit(byte, vector)` for each byte that moves.
template <typename Visit>
void for_each_byte(const isa::Transfer& t, std::int64_t lanes, Visit visit) {
  for (std::int64_t plane = 0; plane < t.planes; ++plane) {
    for (std::int64_t row = 0; row < t.rows; ++row) {
      const std::int64_t first =
          t.memory.address + plane * t.memory.plane_step + row * t.memory.row_step;
      std::int64_t vector = t.chip.address + plane * t.chip.plane_step + row * t.chip.row_step;
      for (std::int64_t i = 0; i < t.row_bytes; ++i) {
        if (i > 0 && i % t.item_bytes % lanes == 0) vector += t.chip.vector_step;
        if (i > 0 && i % t.item_bytes == 0) vector += t.chip.item_gap;
        visit(first + i, vector);
      }
    }
  }
}

Footprint transfer_footprint(const Places& places, Opcode opcode, const isa::Transfer& transfer) {
  std::vector<std::int64_t> memory, chip;
  for_each_byte(transfer, places.hardware.lanes, [&](std::int64_t byte, std::int64_t vector) {
    memory.push_back(places.byte(byte));
    chip.push_back(places.holding(transfer.buffer, vector));
  });
  return opcode == Opcode::load ? Footprint{memory, chip} : Footprint{chip, memory};
}

Footprint compute_footprint(const Places& places, Opcode opcode, const isa::Compute& op) {
  Footprint touched;
  const auto add_value = [&](std::vector<std::int64_t>& list, std::int64_t vector, bool is_wide) {
    list.push_back(places.activation(vector));
    if (is_wide) list.push_back(places.activation(vector + 1));
  };
  if (op.applies_table()) touched.reads.push_back(places.table(op.table_index));
  constexpr std::int64_t tables_in_curve = isa::curve_bytes / isa::table_bytes;
  for (std::int64_t i = 0; op.applies_curve() && i < tables_in_curve; ++i) {
    touched.reads.push_back(places.table(op.table_index * tables_in_curve + i));
  }
  std::int64_t accumulator = op.accumulator_address;
  for (std::int64_t block = 0; block < op.blocks; ++block) {
    touched.reads.push_back(places.tile(op.channels.at(block)));
    for (std::int64_t n = 0; n < op.rows.count * op.cols.count; ++n, ++accumulator) {
      const std::int64_t row = n / op.cols.count, col = n % op.cols.count;
      for (std::int64_t k = 0; k < op.rows.taps * op.cols.taps * op.depth; ++k) {
        const std::int64_t i = k / op.depth / op.cols.taps, j = k / op.depth % op.cols.taps;
        if (!op.rows.inside(row, i) || !op.cols.inside(col, j)) continue;
        add_value(touched.reads,
                  op.input.at(block, row, col) + i * op.tap_row_step + j * op.tap_col_step +
                      k % op.depth * (op.wide_input ? 2 : 1),
                  op.wide_input);
        if (opcode == Opcode::gemm) touched.reads.push_back(places.tile(op.weights.at(block) + k));
        if (opcode == Opcode::depthwise) {
          const isa::TapPlace place =
              isa::depthwise_place(i, j, op.cols.taps, places.hardware.lanes);
          touched.reads.push_back(places.tile(op.weights.at(block) + place.tile));
        }
      }
      if (op.resume) touched.reads.push_back(places.accumulator(accumulator));
      if (reads_residual(opcode, op)) {
        add_value(touched.reads, op.residual.at(block, row, col), op.wide_residual);
      }
      if (op.finish) {
        add_value(touched.writes, op.output.at(block, row, col), op.wide_output);
      } else {
        touched.writes.push_back(places.accumulator(accumulator));
      }
    }
  }
  return touched;
}

std::string list_program(const Job& job) {
  std::string text;
  for (std::size_t i = 0; i < job.program.size(); ++i) {
    text += fmt::format("{:4}: {}\n", i, isa::disassemble(job.program[i]));
  }
  return text;
}

}  // namespace

bool reads_residual(Opcode opcode, const isa::Compute& op) {
  if (opcode == Opcode::multiply || (op.start_from_residual && !op.resume)) return true;
  return op.adds_residual() || (op.finish && op.scale_by_residual && opcode != Opcode::row_norm);
}

Footprint footprint_of(const isa::Hardware& hardware, const isa::Instruction& instruction) {
  if (const auto* op = std::get_if<isa::Compute>(&instruction.operands)) {
    return compute_footprint({hardware}, instruction.opcode, *op);
  }
  return transfer_footprint({hardware}, instruction.opcode,
                            std::get<isa::Transfer>(instruction.operands));
}

bool races_with_itself(const isa::Hardware& hardware, const isa::Instruction& instruction) {
  Opcode opcode = instruction.opcode;
  isa::Compute op = std::get<isa::Compute>(instruction.operands);
  const bool in_place = op.finish ? reads_residual(opcode, op) && op.residual == op.output &&
                                        op.wide_residual == op.wide_output
                                  : op.resume;
  if (in_place) {  // Leaves out the reads that are allowed.
    op.add_residual = op.resume = op.start_from_residual = op.scale_by_residual = false;
    if (opcode == Opcode::multiply) opcode = Opcode::sum;
  }
  const Footprint touched = compute_footprint({hardware}, opcode, op);
  const std::set<std::int64_t> written(touched.writes.begin(), touched.writes.end());
  return (in_place && written.size() < touched.writes.size()) ||
         std::ranges::any_of(touched.reads, [&](std::int64_t p) { return written.contains(p); });
}

void add_tokens(const isa::Hardware& hardware, std::span<isa::Instruction> program) {
  using PerQueue = std::array<int, isa::queues.size()>;  // An instruction of each, or none.
  constexpr PerQueue none = {-1, -1, -1};
  struct Use {
    PerQueue read, write;
  };
  std::vector<Use> last_uses;
  std::array<PerQueue, isa::queues.size()> awaited = {none, none, none};

  for (int index = 0; index < std::ssize(program); ++index) {
    const isa::Queue queue = isa::queue_of(program[index].opcode);
    const std::size_t own = isa::index_of(queue);
    const Footprint touched = footprint_of(hardware, program[index]);
    const auto use = [&](std::size_t place) -> Use& {
      if (place >= last_uses.size()) last_uses.resize(place + 1, {none, none});
      return last_uses[place];
    };
    for (const isa::Queue other : isa::queues) {
      const std::size_t from = isa::index_of(other);
      int needed = -1;
      for (const auto place : touched.reads) needed = std::max(needed, use(place).write[from]);
      for (const auto place : touched.writes) {
        if (from != own) needed = std::max({needed, use(place).read[from], use(place).write[from]});
      }
      if (needed <= awaited[own][from]) continue;
      awaited[own][from] = needed;
      program[needed].signal |= isa::bit_of(queue);
      program[index].wait |= isa::bit_of(other);
    }
    for (const auto place : touched.reads) use(place).read[own] = index;
    for (const auto place : touched.writes) use(place).write[own] = index;
  }
}

std::vector<Origin> trace_origins(const isa::Hardware& hardware, const Job& job) {
  const Places places{hardware};
  std::vector<int> writers(places.byte(0), -1);
  std::vector<Origin> origins(job.memory.size());
  for (int index = 0; index < std::ssize(job.program); ++index) {
    const isa::Instruction& instruction = job.program[index];
    if (instruction.opcode != Opcode::store) {
      for (const auto place : footprint_of(hardware, instruction).writes) writers[place] = index;
      continue;
    }
    const auto& store = std::get<isa::Transfer>(instruction.operands);
    for_each_byte(store, hardware.lanes, [&](std::int64_t byte, std::int64_t vector) {
      origins[byte] = {index, writers[places.holding(store.buffer, vector)], vector};
    });
  }
  return origins;
}

std::string describe_difference(const isa::Hardware& hardware, const Job& job,
                                const Values& expected, const Values& found) {
  if (expected == found) return {};
  const std::vector<Origin> origins = trace_origins(hardware, job);
  std::vector<std::size_t> wrong;
  for (std::size_t byte = 0; byte < expected.size(); ++byte) {
    if (expected[byte] != found[byte]) wrong.push_back(byte);
  }
  const std::size_t byte =
      std::ranges::min(wrong, {}, [&](std::size_t place) { return origins[place].producer; });
  const Origin& origin = origins[byte];

  std::string text = fmt::format("{}{} bytes differ, from byte {} on. Byte {} ", list_program(job),
                                 wrong.size(), wrong.front(), byte);
  if (origin.store < 0) {
    text += "is one that no instruction stores.\n";
  } else {
    text +=
        fmt::format("was stored from vector {} (before wrapping) by\n{:4}: {}\nafter\n{:4}: {}\n",
                    origin.vector, origin.store, isa::disassemble(job.program[origin.store]),
                    origin.producer, isa::disassemble(job.program.at(origin.producer)));
  }
  for (const Values* values : {&expected, &found}) {
    text += values == &expected ? "expected:" : "\n   found:";
    const std::size_t end = std::min<std::size_t>(byte + hardware.lanes, values->size());
    for (std::size_t i = byte; i < end; ++i) text += fmt::format(" {:4}", (*values)[i]);
  }
  return text;
}

}  // namespace ferrule::testing
