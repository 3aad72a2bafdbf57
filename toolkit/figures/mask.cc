#include "toolkit/figures/mask.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "runtime/metrics/classes.h"
#include "runtime/metrics/doubles.h"

namespace ferrule {
namespace {

struct Mask {
  std::int64_t height, width;
  std::vector<std::int32_t> classes;
};

Mask read_mask(const Tensor& output, std::int64_t image) {
  Extents shape = output.shape();
  require((shape.size() == 3 || shape.size() == 4) && output.size() > 0 && image < shape[0],
          "{} has no mask for each image", describe(output.dtype(), shape));
  if (shape.size() == 3) shape.insert(shape.begin() + 1, 1);
  const bool has_channels_last = shape[3] < shape[1];
  if (has_channels_last) std::rotate(shape.begin() + 1, shape.begin() + 3, shape.end());
  const std::int64_t channels = shape[1], area = shape[2] * shape[3];

  const std::vector<double> all = to_doubles(output);
  const auto values = std::span(all).subspan(image * channels * area, channels * area);
  const double threshold =
      std::ranges::all_of(values, [](double x) { return x >= 0 && x <= 1; }) ? 0.5 : 0;
  Mask mask{shape[2], shape[3], std::vector<std::int32_t>(area)};
  std::vector<double> scores(channels);
  for (std::int64_t i = 0; i < area; ++i) {
    for (std::int64_t c = 0; c < channels; ++c)
      scores[c] = values[has_channels_last ? i * channels + c : c * area + i];
    const double index = channels > 1               ? static_cast<double>(best_class(scores))
                         : is_float(output.dtype()) ? (scores[0] > threshold ? 1 : 0)
                                                    : scores[0];
    mask.classes[i] = static_cast<std::int32_t>(
        std::clamp<double>(index, 0, std::numeric_limits<std::int32_t>::max()));
  }
  return mask;
}

/// The mask's cell under each of the photo's pixels, or -1.
std::vector<std::int64_t> cells_along(const Placement& placement, std::int64_t input_size,
                                      std::int64_t cell_count) {
  std::vector<std::int64_t> cells(placement.size);
  for (std::int64_t i = 0; i < placement.size; ++i) {
    const double fraction =
        placement.to_input(static_cast<double>(i) + 0.5) / static_cast<double>(input_size);
    const auto cell =
        static_cast<std::int64_t>(std::floor(fraction * static_cast<double>(cell_count)));
    cells[i] = cell >= 0 && cell < cell_count ? cell : -1;
  }
  return cells;
}

}  // namespace

bool holds_masks(const Port& output) {
  const std::vector<PortDimension>& shape = output.shape;
  if (shape.size() == 4) return shape[2].max > 1;
  // Three axes of floats are more often a detector's or a sequence's.
  return shape.size() == 3 && !is_float(output.dtype);
}

std::vector<std::int32_t> mask_on_photo(const Tensor& output, std::int64_t image,
                                        const Preprocessing& input, const Framing& framing) {
  const Mask mask = read_mask(output, image);
  const std::vector<std::int64_t> columns = cells_along(framing.x, input.width, mask.width);
  std::vector<std::int32_t> classes;
  classes.reserve(framing.x.size * framing.y.size);
  for (const std::int64_t row : cells_along(framing.y, input.height, mask.height)) {
    for (const std::int64_t column : columns)
      classes.push_back(row < 0 || column < 0 ? 0 : mask.classes[row * mask.width + column]);
  }
  return classes;
}

}  // namespace ferrule
