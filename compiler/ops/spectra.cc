#include "compiler/ops/spectra.h"

#include <cmath>
#include <numbers>

#include "compiler/ops/arrange.h"
#include "compiler/ops/array.h"
#include "compiler/ops/indexing.h"
#include "compiler/ops/positions.h"
#include "compiler/ops/spreading.h"

namespace ferrule::ops {

Value cosine_window(Builder& b, const ir::Dim& size, const CosineTerms& terms, bool is_periodic,
                    DType dtype) {
  const Array period(b, is_periodic ? size : ir::max(size - 1, 1), DType::float64);
  const Array t = Array(b, iota(b, size, DType::float64)) * (2 * std::numbers::pi) / period;
  const auto cosine = [](const Array& angle) { return angle.apply(ir::Function::cos); };
  return (cosine(t) * -terms[1] + cosine(t * 2) * terms[2] + terms[0]).as(dtype);
}

Value frames(Builder& b, Value x, std::int64_t axis, std::int64_t length, std::int64_t step) {
  const ir::Window window{.size = length, .stride = step};
  window.check();
  const ir::Dim size = x.dim(axis);
  const std::string is_short = fmt::format("the signal is shorter than a frame of {}", length);
  require(size.range().max >= length, "{}", is_short);
  if (size.range().min < length)
    x = fail_if(b, x, Array(b, size, DType::int64) < static_cast<double>(length), is_short);
  const Array starts =
      along(b, iota(b, ir::max(window.count(size), 0)), 0, 2) * size_value(b, step);
  return read_positions(b, x, starts + iota(b, length), axis);
}

Value overlap_frames(Builder& b, Value x, std::int64_t step) {
  const ir::Dim size = (x.dim(1) - 1) * step + x.dim(2);
  const ir::Window window{.size = x.dim(2).value(), .stride = step};
  return squeeze(b, add_patches(b, swap_axes(b, x, 1, 2), {size}, {window}), {1});
}

Tensor mel_filters(const MelOptions& options) {
  constexpr std::int64_t max_weights = 1 << 24;
  const auto& [filters, length, sample_rate, lowest_hertz, highest_hertz] = options;
  const std::int64_t bins = length / 2 + 1;
  require(filters >= 1 && length >= 1 && filters <= max_weights / bins,
          "expected from 1 to {} weights, not {} filters on a transform of {}", max_weights,
          filters, length);
  const auto to_bin = [&](double hertz) {
    return std::floor(static_cast<double>(options.length + 1) * hertz / options.sample_rate);
  };
  require(sample_rate > 0 && lowest_hertz >= 0 && lowest_hertz <= highest_hertz &&
              to_bin(highest_hertz) <= static_cast<double>(bins),
          "the band from {} to {} Hz doesn't suit a sample rate of {}", lowest_hertz, highest_hertz,
          sample_rate);

  const auto to_mel = [](double hertz) { return 2595 * std::log10(1 + hertz / 700); };
  const double lowest = to_mel(lowest_hertz);
  const double step = (to_mel(highest_hertz) - lowest) / static_cast<double>(filters + 2);
  const auto corner = [&](std::int64_t k) {
    const double mel = lowest + static_cast<double>(k) * step;
    return static_cast<std::int64_t>(std::max(to_bin(700 * (std::pow(10, mel / 2595) - 1)), 0.0));
  };
  Tensor weights(DType::float32, {bins, filters});
  for (std::int64_t k = 0; k < filters; ++k) {
    const std::int64_t left = corner(k), peak = corner(k + 1), right = corner(k + 2);
    for (std::int64_t bin = left; bin <= std::min(right, bins - 1); ++bin) {
      const std::int64_t foot = bin < peak ? left : right;
      weights.elements<float>()[bin * filters + k] =
          bin == peak ? 1
                      : static_cast<float>(std::abs(bin - foot)) /
                            static_cast<float>(std::abs(peak - foot));
    }
  }
  return weights;
}

}  // namespace ferrule::ops
