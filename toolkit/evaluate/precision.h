// Mean average precision (mAP), as COCO defines it for boxes.
#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "toolkit/labels/objects.h"

namespace ferrule {

struct MeanPrecision {
  double overall = 0;  ///< The mean over least overlaps from 0.5 to 0.95.
  double at_half = 0;  ///< With a least overlap of 0.5 alone.
};

/// Its memory grows by 24 bytes for each detection.
class PrecisionTally {
 public:
  /// One image's detections, best first. The best 100 of each class count.
  void add(std::span<const Detection> found, std::span<const Object> truth);

  /// The mean over the classes that have objects; none if no class has.
  std::optional<MeanPrecision> result() const;

  static constexpr std::size_t overlap_count = 10;

  /// What became of one detection, at each least overlap.
  struct Verdicts {
    float score = 0;
    std::bitset<overlap_count> is_right, is_ignored;
  };

 private:
  struct Class {
    std::int64_t objects = 0;
    std::vector<Verdicts> detections;
  };

  std::map<std::int32_t, Class> classes_;
};

}  // namespace ferrule
