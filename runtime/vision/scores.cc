#include "runtime/vision/scores.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "runtime/metrics/classes.h"
#include "runtime/ports.h"
#include "runtime/vision/heads.h"

namespace ferrule {
namespace {

/// A quantized softmax sums to 1 only roughly.
bool are_probabilities(std::span<const double> scores) {
  constexpr double tolerance = 0.02;
  return std::ranges::all_of(scores, [](double score) { return score >= 0 && score <= 1; }) &&
         std::abs(std::reduce(scores.begin(), scores.end()) - 1) < tolerance;
}

}  // namespace

std::optional<std::int64_t> class_count(const Bundle& bundle) {
  if (bundle.head != Head::none) return {};
  if (bundle.outputs.empty() || bundle.outputs.front().shape.empty()) return {};
  if (holds_classes(bundle.outputs.front().dtype)) return {};
  const std::span<const PortDimension> shape = bundle.outputs.front().shape;
  const std::size_t axis = shape.size() == 1 ? 0 : 1;
  const bool flat = std::ranges::all_of(shape.subspan(axis + 1),
                                        [](const PortDimension& rest) { return rest.max == 1; });
  if (!flat || !is_static(shape[axis]) || shape[axis].min < 2) return {};
  return shape[axis].min;
}

void check_labels(const Bundle& bundle) {
  const std::optional<std::int64_t> classes =
      bundle.head != Head::none ? check_head(bundle) : class_count(bundle);
  if (bundle.labels.empty() || !classes) return;
  require(std::ssize(bundle.labels) == *classes,
          "--labels names {} classes, but output '{}' scores {}; write one name a line for each, "
          "with no header",
          bundle.labels.size(), bundle.outputs.front().name, *classes);
}

std::vector<Prediction> top_classes(std::span<const double> scores, std::int64_t count,
                                    DType dtype) {
  std::vector<Prediction> top(scores.size());
  for (std::int64_t i = 0; i < std::ssize(scores); ++i) top[i] = {i, scores[i]};
  const auto end = top.begin() + std::min<std::int64_t>(count, std::ssize(top));
  std::ranges::partial_sort(top, end, {}, [](const Prediction& entry) {
    return std::pair(-rank_of(entry.probability), entry.index);
  });
  if (dtype == DType::int8 || dtype == DType::uint8) {
    for (Prediction& entry : top)
      entry.probability = (entry.probability + (dtype == DType::int8 ? 128 : 0)) / 256;
  } else if (!top.empty() && !are_probabilities(scores)) {
    const double highest = top.front().probability;
    double sum = 0;
    for (Prediction& entry : top) sum += entry.probability = std::exp(entry.probability - highest);
    for (Prediction& entry : top) entry.probability /= sum;
  }
  return {top.begin(), end};
}

}  // namespace ferrule
