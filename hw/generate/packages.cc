#include "hw/generate/packages.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <iterator>
#include <string_view>
#include <vector>

#include "hw/generate/text.h"
#include "hw/isa/fault.h"
#include "hw/isa/registers.h"
#include "hw/isa/row.h"
#include "hw/isa/table.h"
#include "hw/isa/timing.h"

namespace ferrule::generate {
namespace {

/// "bus_bytes" as a constant's name: "BusBytes".
std::string camel_case(std::string_view name) {
  std::string result;
  bool starts_word = true;
  for (const char letter : name) {
    if (letter != '_') result += starts_word ? static_cast<char>(std::toupper(letter)) : letter;
    starts_word = letter == '_';
  }
  return result;
}

/// "input.row_step" as a member's name: "input_row_step". `wait` is a keyword, so it and its
/// counterpart become plurals.
std::string member_name(std::string_view path) {
  std::string name(path);
  std::ranges::replace(name, '.', '_');
  return name == "wait" || name == "signal" ? name + 's' : name;
}

void open_package(Text& out, std::string_view name) {
  out.line("// Written by ferrule_generate from the tables in hw/isa. Don't edit.");
  out.line("package {};", name);
}

void write_constants(Text& out) {
  const auto constant = [&](std::string_view name, auto value) {
    out.line("  localparam int {} = {};", name, value);
  };
  constant("Identity", isa::identity);
  constant("InstructionBytes", isa::instruction_bytes);
  constant("ApertureAlignmentBytes", isa::aperture_alignment_bytes);
  constant("VectorsPerAccumulator", isa::vectors_per_accumulator);
  constant("TableBytes", isa::table_bytes);
  constant("Tables", isa::table_count);
  constant("CurveSegments", isa::curve_segments);
  constant("CurveOctaveBits", isa::curve_octave_bits);
  constant("ShortestSegmentBits", isa::shortest_segment_bits);
  constant("LongestSegmentBits", isa::longest_segment_bits);
  constant("RisingBits", isa::rising_bits);
  constant("SegmentBytes", isa::segment_bytes);
  constant("LowByteZeroPoint", isa::low_byte_zero_point);
  constant("ChannelFormatBit", isa::channel_format_bit);
  constant("TapsPerGroup", isa::taps_per_group);
  constant("GroupSlotBytes", isa::group_slot_bytes);
  constant("FractionBits", isa::fraction_bits);
  constant("MaxTokens", isa::max_tokens);
  constant("Queues", isa::queues.size());
  for (const isa::Depth& depth : isa::depths) constant(camel_case(depth.name), depth.value);
  out.blank();
  out.line("  typedef logic [31:0] word_t;");
  out.line("  typedef logic [8*InstructionBytes-1:0] instruction_t;");
}

/// A type for each field, and a packed struct of them all.
template <typename Fields>
void write_format(Text& out, std::string_view format, const Fields& fields) {
  out.blank();
  for (const auto& field : fields) {
    out.line("  typedef logic {}[{}:0] {}_{}_t;",
             field.kind == isa::FieldKind::integer ? "signed " : "", field.bits - 1, format,
             member_name(field.name));
  }
  out.line("  typedef struct packed {{");
  for (auto field = fields.rbegin(); field != fields.rend(); ++field) {
    out.line("    {0}_{1}_t {1};  // {2}", format, member_name(field->name), field->meaning);
  }
  out.line("  }} {}_t;", format);
}

/// A format that fills an instruction's bits from `first` up to `end`: its struct, the function
/// that extracts it, and one that tells whether its counts are non-zero and its spare bits zero in
/// a version of the instruction set.
template <typename Fields>
void write_instruction_part(Text& out, std::string_view format, const Fields& fields, int first,
                            int end) {
  const int spare = first + isa::total_bits(fields);
  write_format(out, format, fields);
  out.blank();
  out.line("  function automatic {0}_t {0}_of(instruction_t instruction);", format);
  out.line("    return instruction[{}:{}];", spare - 1, first);
  out.line("  endfunction");
  out.blank();
  out.line("  function automatic logic is_legal_{}(instruction_t instruction, int version);",
           format);
  out.line("    {0}_t {0} = {0}_of(instruction);", format);
  for (const auto& field : fields) {
    if (field.version > 1) {
      out.line("    if (version < {} && {}.{} != '0) return 1'b0;", field.version, format,
               member_name(field.name));
    }
    if (field.kind != isa::FieldKind::count) continue;
    out.line("    if ({}.{} == '0) return 1'b0;", format, member_name(field.name));
  }
  if (spare < end) out.line("    if (instruction[{}:{}] != '0) return 1'b0;", end - 1, spare);
  out.line("    return 1'b1;");
  out.line("  endfunction");
}

/// An enumeration whose values count up from zero.
template <typename Entries, typename Name>
void write_enum(Text& out, std::string_view type, const Entries& entries, Name name_of) {
  out.blank();
  out.line("  typedef enum logic [{}:0] {{", std::bit_width(entries.size() - 1) - 1);
  for (const auto& entry : entries) {
    out.line("    {}{}{}", camel_case(type), camel_case(name_of(entry)),
             &entry == &entries.back() ? "" : ",");
  }
  out.line("  }} {}_e;", type);
}

/// Opcodes and buffers are constants rather than enumerations, since a field may hold any value.
void write_opcodes(Text& out) {
  out.blank();
  for (std::size_t i = 0; i < isa::buffer_names.size(); ++i) {
    out.line("  localparam transfer_buffer_t Buffer{} = {};", camel_case(isa::buffer_names[i]), i);
  }
  for (const isa::OpcodeInfo& info : isa::opcodes) {
    out.line("  localparam header_opcode_t Opcode{} = {};", camel_case(info.name),
             static_cast<int>(info.opcode));
  }
  out.blank();
  out.line("  function automatic queue_e queue_of(header_opcode_t opcode);");
  out.line("    case (opcode)");
  for (const isa::OpcodeInfo& info : isa::opcodes) {
    out.line("      Opcode{}: return Queue{};", camel_case(info.name),
             camel_case(isa::name_of(info.queue)));
  }
  out.line("      default: return queue_e'(0);");
  out.line("    endcase");
  out.line("  endfunction");
}

/// What the operands of an instruction with this opcode must satisfy.
std::string operand_condition(const isa::OpcodeInfo& info) {
  if (info.queue == isa::Queue::compute) {
    return fmt::format("is_legal_compute(instruction, version) && version >= {}", info.version);
  }
  std::string buffers;
  for (std::size_t i = 0; i < isa::buffer_names.size(); ++i) {
    if ((info.buffers & isa::bit_of(static_cast<isa::Buffer>(i))) == 0) continue;
    buffers += fmt::format("{}transfer.buffer == Buffer{}", buffers.empty() ? "" : " || ",
                           camel_case(isa::buffer_names[i]));
  }
  return fmt::format("is_legal_transfer(instruction, version) && ({})", buffers);
}

void write_factors(Text& out) {
  out.blank();
  out.line("  localparam int FactorMantissaBits = {};", isa::factor_mantissa_bits);
  out.line("  localparam int FactorExponentBits = {};", isa::factor_exponent_bits);
  out.line("  localparam int SquareSumBits = {};", isa::square_sum_bits);
  out.line("  localparam int InverseIndexBits = {};", isa::inverse_index_bits);
  out.line("  localparam logic [{}:0][FactorMantissaBits-1:0] InverseMantissas = {{",
           isa::inverse_mantissas.size() - 1);
  constexpr std::size_t per_line = 8;
  std::string entries;
  for (std::size_t i = isa::inverse_mantissas.size(); i-- > 0;) {
    entries += fmt::format(" {}'d{}{}", isa::factor_mantissa_bits, isa::inverse_mantissas[i],
                           i > 0 ? "," : "");
    if (i % per_line == 0) out.line("   {}", std::exchange(entries, {}));
  }
  out.line("  }};");
}

void write_legality(Text& out) {
  out.blank();
  out.line("  function automatic logic is_legal(instruction_t instruction, int version);");
  out.line("    header_t header = header_of(instruction);");
  out.line("    transfer_t transfer = transfer_of(instruction);");
  out.line("    if (!is_legal_header(instruction, version)) return 1'b0;");
  out.line("    case (header.opcode)");
  for (const isa::OpcodeInfo& info : isa::opcodes) {
    out.line("      Opcode{}: return {};", camel_case(info.name), operand_condition(info));
  }
  out.line("      default: return 1'b0;");
  out.line("    endcase");
  out.line("  endfunction");
}

/// A struct of the registers that `writer` owns, and the byte offset of each of its words.
void write_registers(Text& out, std::string_view owner, isa::Writer writer) {
  std::vector<isa::RegisterInfo> owned;
  std::copy_if(isa::registers.rbegin(), isa::registers.rend(), std::back_inserter(owned),
               [&](const isa::RegisterInfo& info) { return info.writer == writer; });
  std::string offsets;
  out.blank();
  out.line("  typedef struct packed {{");
  for (const isa::RegisterInfo& info : owned) {
    out.line("    word_t {};  // {}", info.name, info.meaning);
    offsets += fmt::format("{}32'h{:x}", offsets.empty() ? "" : ", ", static_cast<int>(info.id));
  }
  out.line("  }} {}_registers_t;", owner);
  out.line("  localparam int {}Registers = {};", camel_case(owner), owned.size());
  out.line("  localparam word_t [{0}Registers-1:0] {0}Offsets = {{{1}}};", camel_case(owner),
           offsets);
}

void write_counters(Text& out) {
  out.blank();
  out.line("  localparam int ParametersOffset = 'h{:x};", isa::parameters_offset);
  out.line("  localparam int CountersOffset = 'h{:x};", isa::counters_offset);
  out.line("  localparam int Counters = {};", isa::counters.size());
  out.line("  // What each counter gains in a cycle.");
  out.line("  typedef logic [2:0] gain_t;");
  out.line("  typedef struct packed {{");
  for (auto counter = isa::counters.rbegin(); counter != isa::counters.rend(); ++counter) {
    out.line("    gain_t {};  // {}", counter->name, counter->meaning);
  }
  out.line("  }} events_t;");
}

}  // namespace

std::string isa_package() {
  constexpr int instruction_bits = 8 * isa::instruction_bytes;
  Text out;
  open_package(out, "ferrule_isa_pkg");
  out.line(
      "  // A function reads only its own part of an instruction, and not every name is needed.");
  out.line("  // verilator lint_off UNUSED");
  write_constants(out);
  write_enum(out, "queue", isa::queue_names, [](std::string_view name) { return name; });
  write_enum(out, "fault", isa::faults, [](const isa::FaultInfo& info) { return info.name; });
  write_instruction_part(out, "header", isa::header_fields, 0, isa::header_bits);
  write_instruction_part(out, "transfer", isa::transfer_fields, isa::header_bits, instruction_bits);
  write_instruction_part(out, "compute", isa::compute_fields, isa::header_bits, instruction_bits);
  write_format(out, "channel", isa::channel_fields);
  write_format(out, "channel_format", isa::channel_format_fields);
  write_opcodes(out);
  write_factors(out);
  write_legality(out);
  write_registers(out, "host", isa::Writer::host);
  write_registers(out, "device", isa::Writer::device);
  write_counters(out);
  out.line("  // verilator lint_on UNUSED");
  out.line("endpackage");
  return out.str();
}

std::string target_package(const isa::Hardware& hardware) {
  Text out;
  open_package(out, "ferrule_target_pkg");
  for (const isa::Parameter& parameter : isa::parameters) {
    out.line("  localparam int {} = {};  // {}", camel_case(parameter.name),
             hardware.*parameter.member, parameter.meaning);
  }
  std::string values;
  for (const isa::Parameter& parameter : isa::parameters_in(hardware.isa)) {
    values += (values.empty() ? "" : ", ") + camel_case(parameter.name);
  }
  out.blank();
  out.line("  // In the order of their registers.");
  out.line("  localparam int Parameters = {};", isa::parameters_in(hardware.isa).size());
  out.line("  localparam int ParameterValues[Parameters] = '{{{}}};", values);
  out.line("endpackage");
  return out.str();
}

}  // namespace ferrule::generate
