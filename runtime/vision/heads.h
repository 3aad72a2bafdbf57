// The layouts in which detectors give their boxes. docs/vision.md has a table of them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/vision/detection.h"

namespace ferrule {

/// As --detect takes it.
std::string_view name_of(Head head);

/// Refuses an unknown name, listing the choices.
Head parse_head(std::string_view name);

/// Whether the model gives several boxes for one object.
bool needs_suppression(Head head);

/// Refuses outputs that aren't laid out as the bundle's head says. Gives the number of classes, if
/// their shapes tell it.
std::optional<std::int64_t> check_head(const Bundle& bundle);

/// The boxes of one image of the batch whose best class scores at least `min_score`, in the pixels
/// of the model's input and in the model's order.
std::vector<Detection> read_head(const Bundle& bundle, std::span<const Tensor> outputs,
                                 std::int64_t image, float min_score);

}  // namespace ferrule
