// What the printer and the parser agree on.
#pragma once

#include <string>
#include <string_view>

#include "base/dtype.h"

namespace ferrule::ir {

/// The text starts with these.
inline constexpr std::string_view text_magic = "ferrule_ir";
inline constexpr int text_version = 1;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr bool is_word_character(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// In double quotes, with `\xHH` for each quote, backslash and control character.
std::string in_quotes(std::string_view text);

/// For a symbol's name, which must not read as a number or an expression.
std::string in_quotes_unless_word(std::string_view text);

/// Calls `visit` with a zero of the type that elements of `dtype` are written as.
template <typename Visit>
auto with_written_type(DType dtype, Visit visit) {
  if (dtype == DType::float64) return visit(0.0);
  if (dtype == DType::uint64) return visit(std::uint64_t{0});
  return is_float(dtype) ? visit(0.0F) : visit(std::int64_t{0});
}

}  // namespace ferrule::ir
