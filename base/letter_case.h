// For matching names whatever their letter case.
#pragma once

#include <string>
#include <string_view>

namespace ferrule {

/// Changes ASCII letters alone, in any locale.
inline std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

}  // namespace ferrule
