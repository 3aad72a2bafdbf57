#include "hw/isa/codec.h"

#include <algorithm>

#include "hw/isa/bits.h"

namespace ferrule::isa {
namespace {

bool operands_suit_opcode(const Instruction& instruction) {
  const OpcodeInfo* opcode = find(instruction.opcode);
  if (opcode == nullptr) return false;
  const auto* transfer = std::get_if<Transfer>(&instruction.operands);
  if (transfer == nullptr) return opcode->queue == Queue::compute;
  return (opcode->buffers & bit_of(transfer->buffer)) != 0;
}

bool all_zero(std::span<const std::byte> bytes, int first, int end) {
  constexpr int chunk = 32;
  for (; first < end; first += chunk) {
    if (read_bits(bytes, first, std::min(chunk, end - first)) != 0) return false;
  }
  return true;
}

}  // namespace

Bytes encode(std::span<const Instruction> program) {
  Bytes bytes(program.size() * instruction_bytes);
  for (std::size_t i = 0; i < program.size(); ++i) {
    const auto slot = std::span(bytes).subspan(i * instruction_bytes, instruction_bytes);
    try {
      require(operands_suit_opcode(program[i]), "the opcode can't take these operands");
      pack(header_fields, program[i], slot, 0);
      std::visit(
          [&](const auto& operands) { pack(fields_of(operands), operands, slot, header_bits); },
          program[i].operands);
    } catch (const Error& error) {
      fail("instruction {}: {}", i, error.what());
    }
  }
  return bytes;
}

std::optional<Instruction> decode(std::span<const std::byte, instruction_bytes> bytes) {
  Instruction instruction;
  unpack(header_fields, instruction, bytes, 0);
  const OpcodeInfo* opcode = find(instruction.opcode);
  if (opcode == nullptr || !all_zero(bytes, total_bits(header_fields), header_bits)) return {};
  if (opcode->queue == Queue::compute) instruction.operands = Compute{};

  const auto unpack_operands = [&](auto& operands) {
    const auto& fields = fields_of(operands);
    return unpack(fields, operands, bytes, header_bits) &&
           all_zero(bytes, header_bits + total_bits(fields), 8 * instruction_bytes);
  };
  if (!std::visit(unpack_operands, instruction.operands)) return {};
  if (!operands_suit_opcode(instruction)) return {};
  return instruction;
}

std::int64_t version_of(const Instruction& instruction) {
  std::int64_t needed = find(instruction.opcode)->version;
  const auto check = [&](const auto& operands) {
    for (const auto& field : fields_of(operands)) {
      if (field.version > needed && field.get(operands) != 0) needed = field.version;
    }
  };
  std::visit(check, instruction.operands);
  return needed;
}

}  // namespace ferrule::isa
