// What a model found in an image.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/bundle.h"

namespace ferrule {

/// Its edges, in pixels from the image's top left corner.
struct Box {
  float left = 0, top = 0, right = 0, bottom = 0;

  float area() const { return std::max(right - left, 0.0F) * std::max(bottom - top, 0.0F); }
  bool operator==(const Box&) const = default;
};

inline Box intersection(const Box& a, const Box& b) {
  return {std::max(a.left, b.left), std::max(a.top, b.top), std::min(a.right, b.right),
          std::min(a.bottom, b.bottom)};
}

/// Intersection over union.
inline float overlap(const Box& a, const Box& b) {
  const float shared = intersection(a, b).area();
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

struct Detection {
  Box box;
  float score = 0;
  std::int32_t class_index = 0;

  bool operator==(const Detection&) const = default;
};

inline constexpr std::size_t max_detections = 300;

struct DetectionLimits {
  float min_score = 0.25F;
  float max_overlap = 0.45F;  ///< Of two boxes of one class that overlap more, the worse goes.
};

/// Refuses limits outside [0, 1].
void verify(const DetectionLimits& limits);

/// Refuses a bundle that is neither a detector nor a classifier.
void require_detections(const Bundle& bundle);

/// The size of the batch.
std::int64_t count_images(std::span<const Tensor> inputs);

/// For one image of the batch that gave `outputs`, best first. A detector gives at most
/// `max_detections`, in the photo's own pixels and clipped to it. A classifier gives its five best
/// classes whatever their scores, each with the whole photo as its box.
std::vector<Detection> detect(const Bundle& bundle, std::span<const Tensor> outputs,
                              std::int64_t image, const Framing& framing,
                              const DetectionLimits& limits);

}  // namespace ferrule
