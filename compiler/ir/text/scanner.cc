#include "compiler/ir/text/scanner.h"

#include <algorithm>

#include "compiler/ir/text/syntax.h"

namespace ferrule::ir {

void Scanner::skip() {
  while (true) {
    next_ = std::min(text_.find_first_not_of(" \t\r\n", next_), text_.size());
    if (next_ == text_.size() || text_[next_] != '#') break;
    next_ = text_.find('\n', next_);
  }
  token_ = next_;
}

std::size_t Scanner::offset() {
  skip();
  return next_;
}

bool Scanner::at_end() { return offset() == text_.size(); }

char Scanner::peek() { return at_end() ? '\0' : text_[next_]; }

std::string_view Scanner::next_word() const {
  const std::string_view rest = text_.substr(next_);
  return {rest.begin(), std::ranges::find_if_not(rest, is_word_character)};
}

bool Scanner::accept(std::string_view token) {
  skip();
  const bool is_next =
      is_word_character(token[0]) ? next_word() == token : text_.substr(next_).starts_with(token);
  if (is_next) next_ += token.size();
  return is_next;
}

void Scanner::expect(std::string_view token) {
  if (!accept(token)) unexpected(fmt::format("'{}'", token));
}

std::string_view Scanner::word() {
  skip();
  const std::string_view found = next_word();
  if (found.empty()) unexpected("a name");
  next_ += found.size();
  return found;
}

std::string Scanner::string() {
  expect("\"");
  std::string result;
  while (true) {
    require(next_ < text_.size() && text_[next_] != '\n', "this string has no closing quote");
    const char c = text_[next_++];
    if (c == '"') return result;
    if (c != '\\') {
      result += c;
      continue;
    }
    const std::string_view escape = text_.substr(next_, 3);
    unsigned char code = 0;
    require(escape.size() == 3 && escape[0] == 'x' &&
                std::from_chars(&escape[1], escape.end(), code, 16).ptr == escape.end(),
            "expected 'x' and two hexadecimal digits after a backslash");
    result += static_cast<char>(code);
    next_ += escape.size();
  }
}

void Scanner::unexpected(std::string_view expectation) {
  if (at_end()) fail("expected {}, but the text ends", expectation);
  constexpr std::size_t longest = 40;
  const std::size_t length = std::clamp<std::size_t>(next_word().size(), 1, longest);
  fail("expected {}, got {}", expectation, in_quotes(text_.substr(next_, length)));
}

std::string Scanner::place() const {
  const std::string_view before = text_.substr(0, token_);
  const std::size_t line_start = before.rfind('\n') + 1;
  return fmt::format("{}:{}", std::ranges::count(before, '\n') + 1, token_ - line_start + 1);
}

std::string Scanner::excerpt() const {
  constexpr int most_lines = 6;
  constexpr std::size_t longest = 160;
  std::string lines;
  std::string_view rest = text_.substr(0, text_.find('\n', token_));
  for (int count = 0; count < most_lines && !rest.empty(); ++count) {
    const std::size_t start = rest.rfind('\n') + 1;
    const std::string_view line = rest.substr(start, rest.find('\r', start) - start);
    lines.insert(0, fmt::format("  {} {}{}\n", count == 0 ? "-->" : "   ", line.substr(0, longest),
                                line.size() > longest ? "..." : ""));
    rest = rest.substr(0, std::max<std::size_t>(start, 1) - 1);
  }
  return lines;
}

}  // namespace ferrule::ir
