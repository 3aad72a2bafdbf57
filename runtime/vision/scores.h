// A model's first output, read as scores for classes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/bundle.h"

namespace ferrule {

/// How many classes the first output scores, if it is shaped as a classifier's: [classes] or
/// [batch, classes], with any further dimensions of 1.
std::optional<std::int64_t> class_count(const Bundle& bundle);

/// Refuses labels for a classifier or detector that has another number of classes.
void check_labels(const Bundle& bundle);

struct Prediction {
  std::int64_t index = 0;
  double probability = 0;
};

inline constexpr std::int64_t shown_classes = 5;

/// The likeliest `count` classes, best first. Scores go through a softmax unless they already are
/// probabilities. Those of an 8-bit `dtype` count 256ths, as a quantized softmax gives them.
std::vector<Prediction> top_classes(std::span<const double> scores, std::int64_t count,
                                    DType dtype = DType::float32);

}  // namespace ferrule
