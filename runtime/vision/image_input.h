// A model's input that takes an image.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/bundle.h"

namespace ferrule {

/// Writes rows of pixels in the port's layout, channel order and units.
class ImageInput {
 public:
  /// Refuses unless the port takes what `preprocessing` makes, in NCHW or NHWC.
  ImageInput(const Port& port, const Preprocessing& preprocessing);

  /// 3, or 1 for grey.
  std::int64_t channels() const { return channels_; }

  /// uint8 or int8 for a model that normalises pixels itself, as a quantized TFLite file does, or
  /// one that was compiled with --camera.
  DType dtype() const { return dtype_; }
  Extents shape(std::int64_t images) const;

  /// The red, green and blue of a row's first pixel, or its grey alone.
  using Row = std::array<const std::uint8_t*, 3>;

  /// `step` is the distance from each of the row's pixels to the next.
  void write(const Row& row, std::int64_t step, Tensor& images, std::int64_t image,
             std::int64_t y) const;

 private:
  std::int64_t height_, width_;
  bool is_bgr_;
  std::int64_t channels_ = 0;
  bool has_channels_last_ = false;
  DType dtype_;
  std::vector<std::array<float, 256>> values_;  ///< Of each level, in each of the port's channels.
};

}  // namespace ferrule
