#include "tests/fuzz/mutators.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <vector>

#include "base/error.h"
#include "hw/isa/codec.h"

namespace ferrule::fuzz {
namespace {

const auto& any_of(const auto& items, Random& random) { return items[random() % items.size()]; }

/// Small, or beside a power of two, up to the ends of the type.
std::int64_t any_integer(Random& random) {
  if (random() % 2 == 0) return static_cast<std::int64_t>(random() % 24) - 5;
  constexpr std::array bits = {7, 8, 12, 16, 20, 24, 31, 32, 40, 62, 63, 63};
  const std::uint64_t near = (std::uint64_t{1} << any_of(bits, random)) + random() % 3 - 1;
  return static_cast<std::int64_t>(random() % 4 == 0 ? -near : near);
}

float any_float(Random& random) {
  using Limits = std::numeric_limits<float>;
  constexpr std::array edges = {0.0F,
                                0.5F,
                                1e-20F,
                                Limits::denorm_min(),
                                1e20F,
                                Limits::max(),
                                Limits::infinity(),
                                Limits::quiet_NaN()};
  if (random() % 2 == 0) return static_cast<float>(any_integer(random));
  return random() % 3 == 0 ? -any_of(edges, random) : any_of(edges, random);
}

template <typename Number>
bool overwrite(std::string& bytes, Number number, Random& random) {
  if (bytes.size() < sizeof number) return false;
  const std::size_t offset = random() % (bytes.size() / sizeof number) * sizeof number;
  std::memcpy(&bytes[offset], &number, sizeof number);
  return true;
}

struct Token {
  std::size_t start, size;
};

/// Numbers, or else words.
std::vector<Token> find_tokens(std::string_view text, bool numbers) {
  const auto is_part = [](unsigned char c) { return std::isalnum(c) || c == '_' || c == '-'; };
  std::vector<Token> tokens;
  for (auto end = text.begin(); end != text.end();) {
    const auto start = std::find_if(end, text.end(), is_part);
    end = std::find_if_not(start, text.end(), is_part);
    if (start != end && (*start == '-' || (*start >= '0' && *start <= '9')) == numbers) {
      tokens.push_back(
          {static_cast<std::size_t>(start - text.begin()), static_cast<std::size_t>(end - start)});
    }
  }
  return tokens;
}

/// From a comma or line end to the next one that is within the same brackets.
std::optional<Token> any_item(std::string_view text, Random& random) {
  const std::size_t start = text.find_first_of(",\n", random() % text.size());
  if (start == text.npos) return std::nullopt;
  std::size_t end = start + 1;
  for (int depth = 0; end < text.size() && (depth > 0 || text[end] != text[start]); ++end) {
    if (std::strchr("([{", text[end]) != nullptr) ++depth;
    if (std::strchr(")]}", text[end]) != nullptr && --depth < 0) break;
  }
  return Token{start, end - start};
}

enum WireType { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

struct WireField {
  std::uint64_t tag = 0;
  std::uint64_t number = 0;  ///< Of a varint.
  std::string bytes;         ///< Of any other type.

  std::uint64_t type() const { return tag & 7; }
};

std::optional<std::uint64_t> take_varint(std::string_view& rest) {
  std::uint64_t number = 0;
  for (int shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(rest.front());
    rest.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
  return std::nullopt;
}

void put_varint(std::string& out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

/// None unless it has the form of a message.
std::vector<WireField> split_message(std::string_view rest) {
  std::vector<WireField> fields;
  while (!rest.empty()) {
    WireField field{take_varint(rest).value_or(0)};
    std::optional<std::uint64_t> number;
    if (field.type() == varint || field.type() == delimited) number = take_varint(rest);
    if (field.type() == fixed32) number = 4;
    if (field.type() == fixed64) number = 8;
    if (field.tag < 8 || !number || (field.type() != varint && *number > rest.size())) return {};
    field.number = *number;
    if (field.type() != varint) {
      field.bytes = rest.substr(0, *number);
      rest.remove_prefix(*number);
    }
    fields.push_back(std::move(field));
  }
  return fields;
}

std::string join_message(const std::vector<WireField>& fields) {
  std::string out;
  for (const WireField& field : fields) {
    put_varint(out, field.tag);
    if (field.type() == varint) put_varint(out, field.number);
    if (field.type() == delimited) put_varint(out, field.bytes.size());
    out += field.bytes;
  }
  return out;
}

}  // namespace

bool mutate_text(std::string& input, Random& random) {
  if (input.empty()) return false;
  const auto choice = random() % 8;
  if (choice < 2) {
    const std::optional<Token> item = any_item(input, random);
    if (!item) return false;
    const std::string text = input.substr(item->start, item->size);
    input.replace(item->start, item->size, choice == 0 ? "" : text + text);
    return true;
  }
  const std::vector<Token> tokens = find_tokens(input, choice >= 4);
  if (tokens.empty()) return false;
  const Token victim = any_of(tokens, random), other = any_of(tokens, random);
  input.replace(victim.start, victim.size,
                choice < 4    ? input.substr(other.start, other.size)
                : choice == 4 ? fmt::to_string(any_float(random))
                              : fmt::to_string(any_integer(random)));
  return true;
}

bool mutate_protobuf(std::string& input, Random& random) {
  std::vector<WireField> fields = split_message(input);
  if (fields.empty()) return false;
  // Large fields are favoured, since a model is mostly in one of them.
  const auto first = fields.begin() + static_cast<std::ptrdiff_t>(random() % fields.size());
  const auto field =
      random() % 2 == 0 ? first : std::ranges::max_element(fields, {}, [&](const WireField& each) {
        return random() % (each.bytes.size() + 4);
      });
  const auto choice = random() % 24;
  if (choice == 0) {
    fields.erase(field);
  } else if (choice == 1) {
    fields.insert(field, WireField(*field));
  } else if (field->type() == varint) {
    field->number = any_integer(random);
  } else if (!mutate_protobuf(field->bytes, random) && !mutate_words(field->bytes, random)) {
    return false;
  }
  input = join_message(fields);
  return true;
}

bool mutate_words(std::string& input, Random& random) {
  switch (random() % 4) {
    case 0: return overwrite(input, any_float(random), random);
    case 1: return overwrite(input, static_cast<std::int32_t>(any_integer(random)), random);
    default: return overwrite(input, any_integer(random), random);
  }
}

bool mutate_instruction(std::string& input, Random& random) {
  const std::size_t count = input.size() / isa::instruction_bytes;
  if (count == 0) return false;
  const auto place = std::as_writable_bytes(std::span(input))
                         .subspan(random() % count * isa::instruction_bytes)
                         .first<isa::instruction_bytes>();
  std::optional<isa::Instruction> instruction = isa::decode(place);
  if (!instruction) return false;
  std::visit(
      [&](auto& operands) {
        const auto& field = any_of(isa::fields_of(operands), random);
        field.set(operands, std::clamp(any_integer(random), field.min(), field.max()));
      },
      instruction->operands);
  try {
    std::ranges::copy(isa::encode({&*instruction, 1}), place.begin());
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace ferrule::fuzz
