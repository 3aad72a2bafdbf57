// Reads the tokens of the IR's text.
#pragma once

#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>

#include "base/dtype.h"
#include "base/error.h"

namespace ferrule::ir {

/// Each call first skips white space and `#` comments. What doesn't fit throws an `Error`.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  /// The next character, or 0 at the end.
  char peek();
  bool at_end();

  /// Takes `token` if it comes next, and isn't just the start of a longer word.
  bool accept(std::string_view token);
  void expect(std::string_view token);

  std::string_view word();
  std::string string();

  template <typename T>
  T number() {
    skip();
    T value{};
    const auto [end, status] =
        std::from_chars(text_.data() + next_, text_.data() + text_.size(), value);
    if (status != std::errc())
      unexpected(fmt::format("a number that fits {}", name_of(dtype_of<T>())));
    next_ = end - text_.data();
    return value;
  }

  [[noreturn]] void unexpected(std::string_view expectation);

  /// Where the next token starts.
  std::size_t offset();
  /// Makes an earlier `offset` the one that `place` gives.
  void blame(std::size_t offset) { token_ = offset; }
  /// "line:column" of the last token that was looked at.
  std::string place() const;
  /// The line of that token, marked, below the few before it. Long lines are cut short.
  std::string excerpt() const;

 private:
  void skip();
  std::string_view next_word() const;

  std::string_view text_;
  std::size_t next_ = 0;
  std::size_t token_ = 0;
};

}  // namespace ferrule::ir
