#include "cli/photo_decoder.h"

#include <vips/vips8>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <vector>

namespace {

using vips::VImage;

constexpr std::int64_t max_pixels = 1 << 28;

void start_vips() {
  // Its warnings concern metadata that we don't use, and would break up the progress line.
  g_log_set_handler(
      "VIPS", G_LOG_LEVEL_WARNING, [](const char*, GLogLevelFlags, const char*, void*) {}, nullptr);
  if (VIPS_INIT("ferrule") != 0) throw vips::VError();
  // Each photo is small and seen once: threads only cost time, and a cache only memory.
  vips_concurrency_set(1);
  vips_cache_set_max(0);
}

VImage load(const char* path, int channels) {
  // Not `thumbnail`, whose filter isn't torchvision's, and which accepts a truncated JPEG.
  const VImage photo =
      VImage::new_from_file(path, VImage::option()->set("fail_on", VIPS_FAIL_ON_TRUNCATED));
  if (std::int64_t{photo.width()} * photo.height() > max_pixels) {
    throw std::length_error("it has more than 268 million pixels");
  }
  // Nothing says which value is white, and a cast would turn [0, 1] to black.
  if (photo.format() != VIPS_FORMAT_UCHAR && photo.format() != VIPS_FORMAT_USHORT &&
      photo.interpretation() != VIPS_INTERPRETATION_scRGB) {
    throw std::domain_error("its pixels aren't unsigned integers of 8 or 16 bits");
  }
  return photo.autorot()
      .colourspace(channels == 1 ? VIPS_INTERPRETATION_B_W : VIPS_INTERPRETATION_sRGB)
      .extract_band(0, VImage::option()->set("n", channels));
}

VImage resize_shorter_side(const VImage& photo, int size) {
  const int shorter = std::min(photo.width(), photo.height());
  if (shorter == size) return photo;
  const auto scaled = [&](int side) { return std::floor(1.0 * size * side / shorter); };
  const double width = scaled(photo.width());
  const double height = scaled(photo.height());
  if (std::max(width, height) > VIPS_MAX_COORD) throw std::length_error("it is too narrow");
  const double x = width / photo.width();
  const double y = height / photo.height();
  if (shorter > size) {
    return photo.resize(
        x, VImage::option()->set("vscale", y)->set("kernel", VIPS_KERNEL_LINEAR)->set("gap", 0.0));
  }
  // `resize` would enlarge about pixels' corners rather than their centres.
  return photo.affine({x, 0, 0, y}, VImage::option()
                                        ->set("idx", (1 - 1 / x) / 2)
                                        ->set("idy", (1 - 1 / y) / 2)
                                        ->set("oarea", std::vector{0, 0, static_cast<int>(width),
                                                                   static_cast<int>(height)})
                                        ->set("extend", VIPS_EXTEND_COPY));
}

VImage crop_centre(const VImage& photo, int size) {
  // Halves round to even, as in Python.
  const auto margin = [&](int side) {
    return static_cast<int>(std::nearbyint((side - size) / 2.0));
  };
  return photo.crop(margin(photo.width()), margin(photo.height()), size, size);
}

}  // namespace

bool ferrule_decode_photo(const char* path, int resize, int crop, int channels,
                          std::uint8_t* pixels, char* message, std::size_t message_bytes) {
  try {
    [[maybe_unused]] static const bool started = (start_vips(), true);
    const VImage square = crop_centre(resize_shorter_side(load(path, channels), resize), crop);
    square.cast(VIPS_FORMAT_UCHAR)
        .write(VImage::new_from_memory(pixels, std::size_t{1} * crop * crop * channels, crop, crop,
                                       channels, VIPS_FORMAT_UCHAR));
    return true;
  } catch (const std::exception& error) {
    std::snprintf(message, message_bytes, "%s", error.what());
    vips_error_clear();
    return false;
  }
}
