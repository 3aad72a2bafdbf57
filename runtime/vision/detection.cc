#include "runtime/vision/detection.h"

#include <cmath>

#include "base/error.h"
#include "base/ordering.h"
#include "runtime/metrics/doubles.h"
#include "runtime/ports.h"
#include "runtime/vision/heads.h"
#include "runtime/vision/scores.h"

namespace ferrule {
namespace {

std::vector<Detection> best_classes(const Bundle& bundle, const Tensor& output, std::int64_t image,
                                    const Box& whole) {
  const std::int64_t classes = class_count(bundle).value();
  const std::vector<double> scores = to_doubles(output);
  require(std::ssize(scores) >= (image + 1) * classes, "the model gave too few scores");
  std::vector<Detection> best;
  for (const auto& [index, probability] : top_classes(
           std::span(scores).subspan(image * classes, classes), shown_classes, output.dtype())) {
    best.push_back({whole, static_cast<float>(probability), static_cast<std::int32_t>(index)});
  }
  return best;
}

/// Non-maximum suppression, among boxes that are sorted best first.
std::vector<Detection> suppress(std::span<const Detection> candidates, float max_overlap) {
  std::vector<Detection> kept;
  for (const Detection& candidate : candidates) {
    const auto hides_it = [&](const Detection& better) {
      return better.class_index == candidate.class_index &&
             overlap(better.box, candidate.box) > max_overlap;
    };
    if (std::ranges::none_of(kept, hides_it)) kept.push_back(candidate);
    if (kept.size() == max_detections) break;
  }
  return kept;
}

float in_photo(float position, const Placement& placement) {
  return static_cast<float>(
      std::clamp(placement.to_photo(position), 0.0, static_cast<double>(placement.size)));
}

}  // namespace

void verify(const DetectionLimits& limits) {
  for (const float limit : {limits.min_score, limits.max_overlap}) {
    require(limit >= 0 && limit <= 1, "a limit on scores or overlaps is from 0 to 1, not {}",
            limit);
  }
}

void require_detections(const Bundle& bundle) {
  require(bundle.head != Head::none || class_count(bundle),
          "the model gives {}, which aren't scores for classes; if it is a detector, compile it "
          "with --detect",
          describe(bundle.outputs));
}

std::int64_t count_images(std::span<const Tensor> inputs) {
  const auto images =
      std::ranges::find(inputs, 4, [](const Tensor& x) { return std::ssize(x.shape()); });
  return images != inputs.end() ? images->shape()[0] : 1;
}

std::vector<Detection> detect(const Bundle& bundle, std::span<const Tensor> outputs,
                              std::int64_t image, const Framing& framing,
                              const DetectionLimits& limits) {
  const auto& [x, y] = framing;
  if (bundle.head == Head::none) {
    require_detections(bundle);
    return best_classes(bundle, outputs[0], image,
                        {0, 0, static_cast<float>(x.size), static_cast<float>(y.size)});
  }
  std::vector<Detection> candidates = read_head(bundle, outputs, image, limits.min_score);
  std::erase_if(candidates, [](const Detection& candidate) {
    const auto [left, top, right, bottom] = candidate.box;
    return !std::isfinite(left + top + right + bottom);
  });
  std::vector<Detection> found =
      suppress(largest_first(candidates, &Detection::score),
               needs_suppression(bundle.head) ? limits.max_overlap : INFINITY);
  for (Detection& detection : found) {
    Box& box = detection.box;
    box = {in_photo(box.left, x), in_photo(box.top, y), in_photo(box.right, x),
           in_photo(box.bottom, y)};
  }
  return found;
}

}  // namespace ferrule
