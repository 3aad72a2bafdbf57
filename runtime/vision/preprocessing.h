// How a photo or a camera's frame becomes a model's input.
#pragma once

#include <cstdint>
#include <vector>

namespace ferrule {

inline constexpr std::int64_t max_photo_side = 16384;

/// How a photo is brought to the input's size. The values are stored.
enum class Fit : std::uint8_t {
  crop,              ///< Its shorter side is scaled to `resize`, and the central square is kept.
  stretch,           ///< Each side is scaled by itself.
  letterbox_centre,  ///< It keeps its proportions, and is padded on both sides.
  letterbox_corner,  ///< Likewise, but padded only to the right or below.
};

/// After the fit, pixels are scaled to [0, 1]. Then `mean` is subtracted, and `std` divides them.
struct Preprocessing {
  Fit fit = Fit::crop;
  std::int64_t resize = 0;  ///< For `Fit::crop` alone.
  std::int64_t height = 0, width = 0;
  std::int64_t pad_value = 0;
  bool is_bgr = false;
  std::vector<float> mean, std;  ///< One value each, or one for each of the input's channels.
};

/// Refuses sizes and scales with which no photo could be prepared.
void verify(const Preprocessing& preprocessing);

/// Where a photo lands in the input, along one axis.
struct Placement {
  std::int64_t size = 0;    ///< The photo's own pixels.
  std::int64_t scaled = 0;  ///< How many they become.
  std::int64_t start = 0;   ///< Where those begin in the input; negative if some are cropped.

  /// Both positions count pixels' edges, so that 0 is the edge of the image.
  double to_photo(double in_input) const {
    return (in_input - static_cast<double>(start)) * scale(size, scaled);
  }
  double to_input(double in_photo) const {
    return in_photo * scale(scaled, size) + static_cast<double>(start);
  }

 private:
  static double scale(std::int64_t to, std::int64_t from) {
    return static_cast<double>(to) / static_cast<double>(from);
  }
};

struct Framing {
  Placement x, y;
};

/// Sizes round as in torchvision for a crop, in Ultralytics' YOLO for a centred letterbox, and in
/// YOLOX for one in the corner.
Framing frame_photo(const Preprocessing& preprocessing, std::int64_t width, std::int64_t height);

/// For an image that is the input itself.
inline Framing whole_input(const Preprocessing& input) {
  return {{input.width, input.width}, {input.height, input.height}};
}

}  // namespace ferrule
