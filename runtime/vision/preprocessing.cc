#include "runtime/vision/preprocessing.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace ferrule {
namespace {

/// Halves round to even, as in Python.
std::int64_t rounded_ratio(std::int64_t numerator, std::int64_t denominator) {
  return std::llrint(static_cast<double>(numerator) / static_cast<double>(denominator));
}

}  // namespace

void verify(const Preprocessing& preprocessing) {
  const auto& [fit, resize, height, width, pad_value, is_bgr, mean, deviation] = preprocessing;
  require(fit <= Fit::letterbox_corner, "the way to fit photos is unknown");
  require(fit != Fit::crop ||
              (height >= 1 && height == width && height <= resize && resize <= max_photo_side),
          "preprocessing needs 1 <= crop <= resize <= {}, but has --crop {} and --resize {}",
          max_photo_side, height, resize);
  require(std::min(height, width) >= 1 && std::max(height, width) <= max_photo_side,
          "--resize takes sides from 1 to {}, not {}x{}", max_photo_side, height, width);
  require(pad_value >= 0 && pad_value <= 255, "--pad takes a value from 0 to 255, not {}",
          pad_value);
  require(mean.size() == deviation.size() && (mean.size() == 1 || mean.size() == 3),
          "--mean and --std need one value each or three each, but have {} and {}", mean.size(),
          deviation.size());
  for (std::size_t i = 0; i < mean.size(); ++i) {
    require(std::isfinite(mean[i]) && std::isfinite(deviation[i]) && deviation[i] > 0,
            "--mean must be finite and --std positive, not {} and {}", mean[i], deviation[i]);
  }
}

Framing frame_photo(const Preprocessing& preprocessing, std::int64_t width, std::int64_t height) {
  const Fit fit = preprocessing.fit;
  const bool is_wider = width * preprocessing.height > height * preprocessing.width;
  const auto place = [&](std::int64_t size, std::int64_t room) -> Placement {
    if (fit == Fit::stretch) return {size, room};
    if (fit == Fit::crop) {
      const std::int64_t scaled = preprocessing.resize * size / std::min(width, height);
      return {size, scaled, -rounded_ratio(scaled - room, 2)};
    }
    const std::int64_t product = size * (is_wider ? preprocessing.width : preprocessing.height);
    const std::int64_t longer = is_wider ? width : height;
    if (fit == Fit::letterbox_corner) return {size, std::max<std::int64_t>(product / longer, 1)};
    const std::int64_t scaled = std::max<std::int64_t>(rounded_ratio(product, longer), 1);
    return {size, scaled, (room - scaled) / 2};
  };
  return {place(width, preprocessing.width), place(height, preprocessing.height)};
}

}  // namespace ferrule
