// How long a whole inference should take on the target, with the host's share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/bundle.h"
#include "runtime/vision/frame.h"

namespace ferrule {

struct StepEstimate {
  std::string name;  ///< Such as "step 1 (job)" or "decoding".
  double accelerator_seconds = 0;
  double host_seconds = 0;  ///< For a job, the driver's work and the cache's maintenance.

  double seconds() const { return accelerator_seconds + host_seconds; }
};

/// Whether it is a classifier or detector that knows how to prepare a photo.
bool takes_frames(const Bundle& bundle);

/// The bundle's steps, and then any decoding of boxes. With a `format`, they follow the conversion
/// of a frame, which the bundle must take. Without `host_timing`, the host takes
/// no time.
std::vector<StepEstimate> estimate_steps(const Bundle& bundle,
                                         std::optional<PixelFormat> format = {});

StepEstimate total_of(std::span<const StepEstimate> steps);

/// The step that takes most of the time of the busier side, which bounds the rate of overlapped
/// runs. Null if there are no steps.
const StepEstimate* bottleneck_of(std::span<const StepEstimate> steps);

}  // namespace ferrule
