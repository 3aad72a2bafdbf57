#include "toolkit/evaluate/precision.h"

#include <algorithm>

#include "base/ordering.h"

namespace ferrule {
namespace {

using Verdicts = PrecisionTally::Verdicts;

constexpr std::size_t most_of_a_class = 100;
constexpr int recall_steps = 100;

/// Gives a box the free object that it overlaps most. One that finds none isn't held against the
/// model if enough of it lies in a crowd.
Verdicts judge(const Detection& detection, std::span<const Object> objects,
               std::span<std::bitset<PrecisionTally::overlap_count>> taken) {
  std::vector<float> overlaps;
  for (const Object& object : objects) {
    const Box& box = detection.box;
    overlaps.push_back(object.is_crowd ? intersection(box, object.box).area() / box.area()
                                       : overlap(box, object.box));
  }
  Verdicts verdicts{detection.score};
  for (std::size_t level = 0; level < PrecisionTally::overlap_count; ++level) {
    const auto least = static_cast<float>(0.5 + 0.05 * static_cast<double>(level));
    std::optional<std::size_t> best;
    bool is_in_crowd = false;
    for (std::size_t i = 0; i < objects.size(); ++i) {
      if (taken[i][level] || !(overlaps[i] >= least)) continue;
      is_in_crowd |= objects[i].is_crowd;
      if (!objects[i].is_crowd && (!best || overlaps[i] >= overlaps[*best])) best = i;
    }
    if (best) taken[*best][level] = true;
    verdicts.is_right[level] = best.has_value();
    verdicts.is_ignored[level] = !best && is_in_crowd;
  }
  return verdicts;
}

/// The mean, over recalls from 0 to 1, of the best precision at that recall or more.
double average_precision(std::span<const Verdicts> best_first, std::size_t level,
                         std::int64_t objects) {
  std::vector<double> precisions;  // On finding each further object.
  double counted = 0;
  for (const Verdicts& verdicts : best_first) {
    if (!verdicts.is_ignored[level]) ++counted;
    if (verdicts.is_right[level])
      precisions.push_back(static_cast<double>(precisions.size() + 1) / counted);
  }
  double sum = 0, best = 0;
  for (int step = recall_steps; step >= 0; --step) {
    const double recall = step * (1.0 / recall_steps);
    for (; !precisions.empty() &&
           static_cast<double>(precisions.size()) / static_cast<double>(objects) >= recall;
         precisions.pop_back()) {
      best = std::max(best, precisions.back());
    }
    sum += best;
  }
  return sum / (recall_steps + 1);
}

}  // namespace

void PrecisionTally::add(std::span<const Detection> found, std::span<const Object> truth) {
  struct InImage {
    std::vector<Object> objects;
    std::vector<std::bitset<overlap_count>> taken;
    std::size_t detections = 0;
  };
  std::map<std::int32_t, InImage> by_class;
  for (const Object& object : truth) {
    by_class[object.class_index].objects.push_back(object);
    by_class[object.class_index].taken.emplace_back();
    if (!object.is_crowd) ++classes_[object.class_index].objects;
  }
  for (const Detection& detection : found) {
    InImage& own = by_class[detection.class_index];
    if (own.detections++ < most_of_a_class)
      classes_[detection.class_index].detections.push_back(
          judge(detection, own.objects, own.taken));
  }
}

std::optional<MeanPrecision> PrecisionTally::result() const {
  MeanPrecision sum;
  double count = 0;
  for (const auto& [index, own] : classes_) {
    if (own.objects == 0) continue;
    const std::vector<Verdicts> sorted = largest_first(own.detections, &Verdicts::score);
    ++count;
    sum.at_half += average_precision(sorted, 0, own.objects);
    for (std::size_t level = 0; level < overlap_count; ++level)
      sum.overall += average_precision(sorted, level, own.objects) / overlap_count;
  }
  if (count == 0) return {};
  return MeanPrecision{sum.overall / count, sum.at_half / count};
}

}  // namespace ferrule
