#include "runtime/vision/image_input.h"

#include <algorithm>

#include "base/error.h"
#include "runtime/ports.h"

namespace ferrule {

ImageInput::ImageInput(const Port& port, const Preprocessing& preprocessing)
    : height_(preprocessing.height),
      width_(preprocessing.width),
      is_bgr_(preprocessing.is_bgr),
      dtype_(port.dtype) {
  const std::vector<float>& mean = preprocessing.mean;
  const auto suits = [&](std::int64_t channels, bool has_channels_last) {
    channels_ = channels;
    has_channels_last_ = has_channels_last;
    const bool takes_pixels = dtype_ == DType::uint8 || dtype_ == DType::int8;
    return (dtype_ == DType::float32 || (takes_pixels && has_channels_last)) &&
           channels >= std::ssize(mean) && port.shape.size() == 4 &&
           std::ranges::equal(port.shape, shape(port.shape[0].min), admits);
  };
  require(!is_float(dtype_) || dtype_ == DType::float32,
          "input '{}' is {}, but photos are prepared as float32; export the model in float32",
          port.name, describe(port));
  require(suits(3, false) || suits(3, true) || suits(1, false) || suits(1, true),
          "input '{}' is {}, but photos are prepared as {}; compile with a --resize, --crop, "
          "--mean and --std that suit the model, or use .npy files",
          port.name, describe(port), describe(DType::float32, Extents{1, 3, height_, width_}));
  require(dtype_ != DType::int8 || (mean == std::vector{0.0F} && preprocessing.std[0] == 1),
          "input '{}' is {}, which takes each pixel less 128; give its size with --resize or "
          "--crop, and leave out --preprocess, --mean and --std",
          port.name, describe(port));

  values_.resize(dtype_ == DType::float32 ? channels_ : 0);
  for (std::size_t c = 0; c < values_.size(); ++c) {
    const std::size_t k = c % mean.size();
    for (std::size_t level = 0; level < values_[c].size(); ++level)
      values_[c][level] = (static_cast<float>(level) / 255 - mean[k]) / preprocessing.std[k];
  }
}

Extents ImageInput::shape(std::int64_t images) const {
  return has_channels_last_ ? Extents{images, height_, width_, channels_}
                            : Extents{images, channels_, height_, width_};
}

void ImageInput::write(const Row& row, std::int64_t step, Tensor& images, std::int64_t image,
                       std::int64_t y) const {
  const std::int64_t count = width_, stride = has_channels_last_ ? channels_ : 1;
  for (std::int64_t c = 0; c < channels_; ++c) {
    const std::uint8_t* from = row[is_bgr_ ? channels_ - 1 - c : c];
    const std::int64_t first = has_channels_last_
                                   ? (image * height_ + y) * width_ * channels_ + c
                                   : ((image * channels_ + c) * height_ + y) * width_;
    if (dtype_ == DType::uint8) {
      std::uint8_t* to = &images.elements<std::uint8_t>()[first];
      for (std::int64_t x = 0; x < count; ++x) to[x * stride] = from[x * step];
    } else if (dtype_ == DType::int8) {
      std::int8_t* to = &images.elements<std::int8_t>()[first];
      for (std::int64_t x = 0; x < count; ++x)
        to[x * stride] = static_cast<std::int8_t>(from[x * step] - 128);
    } else {
      float* to = &images.elements<float>()[first];
      const std::array<float, 256>& values = values_[c];
      for (std::int64_t x = 0; x < count; ++x) to[x * stride] = values[from[x * step]];
    }
  }
}

}  // namespace ferrule
