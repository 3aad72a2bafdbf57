// The last step of an SSD detector, with results of a fixed size.
#pragma once

#include <array>

#include "compiler/ops/shapes.h"

namespace ferrule::ops {

struct DetectionOptions {
  std::array<double, 4> divisors{};  ///< Of a box's four numbers.
  double least_score = 0;
  double most_overlap = 0;  ///< Of intersection over union.
  std::int64_t count = 1;
  /// If set, each class is suppressed by itself, and keeps at most so many boxes. Otherwise all
  /// boxes are suppressed together, each with its best class.
  std::optional<std::int64_t> count_for_each_class;
};

/// All are float32, best first, and zero from `count` on.
struct Detections {
  Value boxes;            ///< [count, (top, left, bottom, right)].
  Value classes, scores;  ///< [count].
  Value count;            ///< [1].
};

/// `anchors` are [N, (y, x, height, width)]. `offsets` are in the same order, as a shift in sizes
/// of the anchor and the logarithm of a growth. `scores` are [N, classes].
Detections detect(Builder& b, Value offsets, Value scores, Value anchors,
                  const DetectionOptions& options);

}  // namespace ferrule::ops
