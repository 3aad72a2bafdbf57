// How a job's program follows the lengths of a run.
//
// The program is written for the longest inputs. Before a run, the host lowers the counts of the
// instructions that reach past this run's lengths, and moves those that append to a cache. Every
// instruction and token stays, and no field leaves the bounds that the compiler checked.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/arithmetic.h"
#include "hw/isa/bits.h"
#include "hw/isa/table.h"

namespace ferrule {

/// One field is `base` plus a `step` for each `granule` of a length that lies past `first`, clamped
/// to `least` and `most`. Consecutive rules for one field give the smallest of their values.
struct LengthRule {
  /// No member is larger, so that the formula can't overflow.
  static constexpr std::int64_t largest = (std::int64_t{1} << 32) - 1;
  static constexpr std::int64_t longest = (std::int64_t{1} << 30);

  std::int64_t instruction = 0, first_bit = 0, bits = 0;
  std::int64_t length = 0;  ///< An index into the run's lengths.
  std::int64_t first = 0, granule = 1, base = 0, step = 1, least = 0, most = 0;

  std::int64_t value(std::span<const std::int64_t> lengths) const {
    const std::int64_t own = std::clamp<std::int64_t>(lengths[length], 0, longest);
    return std::clamp(base + step * ceil_divide(std::max<std::int64_t>(own - first, 0), granule),
                      least, most);
  }

  bool operator==(const LengthRule&) const = default;
};

inline void apply_lengths(std::span<const LengthRule> rules, std::span<const std::int64_t> lengths,
                          std::span<std::byte> program) {
  std::int64_t value = 0;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const LengthRule& rule = rules[i];
    const bool continues = i > 0 && rules[i - 1].instruction == rule.instruction &&
                           rules[i - 1].first_bit == rule.first_bit;
    value = continues ? std::min(value, rule.value(lengths)) : rule.value(lengths);
    isa::write_bits(program.subspan(rule.instruction * isa::instruction_bytes),
                    static_cast<int>(rule.first_bit), static_cast<int>(rule.bits), value);
  }
}

}  // namespace ferrule
