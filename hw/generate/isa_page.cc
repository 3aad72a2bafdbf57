#include "hw/generate/isa_page.h"

#include <initializer_list>
#include <string_view>

#include "hw/generate/text.h"
#include "hw/isa/fault.h"
#include "hw/isa/hardware.h"
#include "hw/isa/registers.h"
#include "hw/isa/table.h"
#include "hw/isa/timing.h"

namespace ferrule::generate {
namespace {

/// Starts a section that consists of a paragraph and a table.
void open_table(Text& out, std::string_view title, std::string_view paragraph,
                std::initializer_list<std::string_view> columns) {
  std::string names = "|";
  std::string rules = "|";
  for (const std::string_view column : columns) {
    names += fmt::format(" {} |", column);
    rules += " --- |";
  }
  out.line("\n## {}\n\n{}\n\n{}\n{}", title, paragraph, names, rules);
}

std::string since(std::int64_t version) {
  return version > 1 ? fmt::format("From version {}. ", version) : "";
}

template <typename Fields>
void write_fields(Text& out, std::string_view title, std::string_view paragraph,
                  const Fields& fields, int first) {
  open_table(out, title, paragraph, {"Bits", "Field", "Values", "Meaning"});
  for (const auto& field : fields) {
    const int last = first + field.bits - 1;
    out.line("| {} | `{}` | {} to {} | {}{} |",
             last == first ? fmt::format("{}", first) : fmt::format("{}:{}", last, first),
             field.name, field.min(), field.max(), since(field.version), field.meaning);
    first = last + 1;
  }
}

void write_opcode_table(Text& out) {
  open_table(out, "Opcodes", "Any other value is illegal, and so is any other buffer.",
             {"Value", "Name", "Queue", "`buffer`", "Meaning"});
  for (const isa::OpcodeInfo& info : isa::opcodes) {
    std::string buffers;
    for (std::size_t i = 0; i < isa::buffer_names.size(); ++i) {
      if ((info.buffers & isa::bit_of(static_cast<isa::Buffer>(i))) == 0) continue;
      buffers += fmt::format("{}{} ({})", buffers.empty() ? "" : ", ", i, isa::buffer_names[i]);
    }
    out.line("| {} | `{}` | {} | {} | {}{} |", static_cast<int>(info.opcode), info.name,
             isa::name_of(info.queue), buffers, since(info.version), info.meaning);
  }
}

void write_formats(Text& out) {
  std::string bits;
  for (const isa::Queue queue : isa::queues) {
    bits += fmt::format("{}{} is bit {}", bits.empty() ? "" : ", ", isa::name_of(queue),
                        isa::index_of(queue));
  }
  write_fields(out, "Header",
               fmt::format("In a set of queues, {}.\nAt most {} tokens may be waiting between two "
                           "queues at any point in a program.",
                           bits, isa::max_tokens),
               isa::header_fields, 0);
  write_fields(out, "Transfer operands", "For the load and store queues.", isa::transfer_fields,
               isa::header_bits);
  write_fields(out, "Compute operands", "For the compute queue.", isa::compute_fields,
               isa::header_bits);
  write_fields(out, "Channels",
               "Vector o of a channel tile describes output lane o. Its other bits are ignored.",
               isa::channel_fields, 0);
  write_fields(out, "Channel formats", "In the same vector, for instructions with `per_channel`.",
               isa::channel_format_fields, isa::channel_format_bit);
}

void write_registers(Text& out) {
  constexpr std::uint32_t register_bytes = sizeof(std::uint32_t);
  open_table(
      out, "Registers",
      fmt::format("All are 32 bits wide. `identity` reads {:#x}. The aperture's base and size "
                  "are multiples of {}.",
                  isa::identity, isa::aperture_alignment_bytes),
      {"Offset", "Name", "Writer", "Meaning"});
  for (const isa::RegisterInfo& info : isa::registers) {
    out.line("| {:#04x} | `{}` | {} | {} |", static_cast<std::uint32_t>(info.id), info.name,
             info.writer == isa::Writer::host ? "host" : "device", info.meaning);
  }

  open_table(out, "Parameters", "Read-only registers. Each is a power of two.",
             {"Offset", "Name", "Values", "Meaning"});
  std::uint32_t offset = isa::parameters_offset;
  for (const isa::Parameter& parameter : isa::parameters) {
    out.line("| {:#04x} | `{}` | {} to {} | {}{} |", offset, parameter.name, parameter.min,
             parameter.max, since(parameter.version), parameter.meaning);
    offset += register_bytes;
  }

  open_table(out, "Counters", "Read-only registers that describe the last job. They saturate.",
             {"Offset", "Name", "Counts"});
  offset = isa::counters_offset;
  for (const isa::CounterInfo& counter : isa::counters) {
    out.line("| {:#04x} | `{}` | {} |", offset, counter.name, counter.meaning);
    offset += register_bytes;
  }
}

void write_faults(Text& out) {
  open_table(out, "Faults", "The values of `fault_code`.", {"Value", "Name", "Meaning"});
  for (const isa::FaultInfo& fault : isa::faults) {
    out.line("| {} | `{}` | {} |", static_cast<int>(fault.code), fault.name, fault.meaning);
  }
}

void write_depths(Text& out) {
  open_table(out, "Depths",
             "Every target has these. They change [a job's cycles](hardware.md#timing), and never "
             "its results.",
             {"Name", "Value", "Meaning"});
  for (const isa::Depth& depth : isa::depths) {
    out.line("| `{}` | {} | {} |", depth.name, depth.value, depth.meaning);
  }
}

}  // namespace

std::string isa_page() {
  Text out;
  out.line("<!-- Written from the tables in hw/isa by `ninja -C build isa_page`. Don't edit. -->");
  out.blank();
  out.line("# Encodings and registers");
  out.blank();
  out.line(
      "Version {} of the [instruction set](isa.md). An instruction is {} bytes, little-endian,",
      isa::version, isa::instruction_bytes);
  out.line("and aligned to its size. Bits that no field uses must be zero.");
  write_opcode_table(out);
  write_formats(out);
  write_registers(out);
  write_faults(out);
  write_depths(out);
  return out.str();
}

}  // namespace ferrule::generate
