// Limits that turn an evaluation into a check.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "toolkit/evaluate/evaluate.h"

namespace ferrule {

/// A figure that equals its limit passes. Shares are fractions.
struct Thresholds {
  std::optional<double> min_top1;
  std::optional<double> max_top1_drop;  ///< Below the reference's.
  std::optional<double> min_agreement;
  std::optional<double> min_sqnr_db;
  std::optional<std::int64_t> max_cycles;  ///< Held against the estimate if none were counted.
  std::optional<double> min_map;  ///< Against the labels, or without them against the reference.
};

/// Refuses, before any work, a threshold for a figure that won't be measured.
void require_measurable(const Thresholds& thresholds, const Bundle& bundle, bool with_truth,
                        bool with_reference);

struct Verdict {
  std::string name;  ///< Such as "min-top1".
  bool passed = false;
  std::string finding;  ///< Such as "top-1 is 69.25%, and must be at least 70.00%".
};

/// One for each threshold that is set.
std::vector<Verdict> check(const Thresholds& thresholds, const Bundle& bundle,
                           const Evaluation& evaluation);

}  // namespace ferrule
