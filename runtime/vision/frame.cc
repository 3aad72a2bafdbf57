#include "runtime/vision/frame.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/error.h"
#include "runtime/ports.h"
#include "runtime/vision/image_input.h"

namespace ferrule {
namespace {

/// A frame has under 2^31 bytes, and 32-bit CPUs are slow with wider indices.
using Offset = std::int32_t;

/// Where one of a frame's three components lies.
struct Component {
  Offset first, pixel_bytes, row_bytes;
  int x_shift = 0, y_shift = 0;  ///< 1 if two neighbours share a value.
};

std::array<Component, 3> components_of(PixelFormat format, Offset width, Offset height) {
  if (format == PixelFormat::rgb)
    return {{{0, 3, 3 * width}, {1, 3, 3 * width}, {2, 3, 3 * width}}};
  if (format == PixelFormat::yuyv)
    return {{{0, 2, 2 * width}, {1, 4, 2 * width, 1}, {3, 4, 2 * width, 1}}};
  const Offset area = width * height;
  return {{{0, 1, width}, {area, 2, width, 1, 1}, {area + 1, 2, width, 1, 1}}};
}

constexpr int weight_bits = 11;

/// The two values between which a pixel of the input lies, and the second's share.
struct Taps {
  Offset first, second;
  std::int32_t weight;
};

/// For each of the input's `room` pixels that the frame covers.
std::vector<Taps> taps_along(const Placement& placement, std::int64_t room, int shift,
                             Offset step_bytes) {
  const auto last = static_cast<Offset>(placement.size - 1);
  const std::int64_t end = std::min(room, placement.start + placement.scaled);
  std::vector<Taps> taps;
  taps.reserve(room);
  for (std::int64_t i = std::max<std::int64_t>(placement.start, 0); i < end; ++i) {
    const double at =
        std::clamp<double>(placement.to_photo(static_cast<double>(i) + 0.5) - 0.5, 0, last);
    const auto before = static_cast<Offset>(at);
    taps.push_back({(before >> shift) * step_bytes,
                    (std::min(before + 1, last) >> shift) * step_bytes,
                    static_cast<std::int32_t>(std::lrint((at - before) * (1 << weight_bits)))});
  }
  return taps;
}

void interpolate_row(const std::uint8_t* values, Taps rows, std::span<const Taps> columns,
                     std::uint8_t* result) {
  const auto mix = [](std::int32_t first, std::int32_t second, std::int32_t weight) {
    return (first << weight_bits) + (second - first) * weight;
  };
  const std::uint8_t *above = values + rows.first, *below = values + rows.second;
  for (const auto [left, right, weight] : columns) {
    const std::int32_t sum = mix(mix(above[left], above[right], weight),
                                 mix(below[left], below[right], weight), rows.weight);
    *result++ = static_cast<std::uint8_t>((sum + (1 << (2 * weight_bits - 1))) >> 2 * weight_bits);
  }
}

// BT.601 gives the shares of red and blue in Y, which spans 219 levels. U and V span 224.
constexpr double red_share = 0.299, blue_share = 0.114, green_share = 1 - red_share - blue_share;
constexpr double red_of_v = 2 * (1 - red_share) * 255 / 224;
constexpr double blue_of_u = 2 * (1 - blue_share) * 255 / 224;

constexpr int colour_bits = 16;

consteval std::int32_t fixed(double factor) {
  return static_cast<std::int32_t>(factor * (1 << colour_bits));
}

std::uint8_t level_of(std::int32_t sum) {
  return static_cast<std::uint8_t>(std::clamp((sum + fixed(0.5)) >> colour_bits, 0, 255));
}

using Planes = std::array<std::uint8_t*, 3>;

void yuv_to_rgb(const Planes& planes, std::size_t count) {
  const auto [first, second, third] = planes;
  for (std::size_t i = 0; i < count; ++i) {
    const std::int32_t y = (first[i] - 16) * fixed(255.0 / 219);
    const std::int32_t u = second[i] - 128, v = third[i] - 128;
    first[i] = level_of(y + v * fixed(red_of_v));
    second[i] = level_of(y - v * fixed(red_of_v * red_share / green_share) -
                         u * fixed(blue_of_u * blue_share / green_share));
    third[i] = level_of(y + u * fixed(blue_of_u));
  }
}

void rgb_to_grey(const Planes& planes, std::size_t count) {
  const auto [red, green, blue] = planes;
  for (std::size_t i = 0; i < count; ++i) {
    red[i] = level_of(red[i] * fixed(red_share) + green[i] * fixed(green_share) +
                      blue[i] * fixed(blue_share));
  }
}

std::string_view name_of(PixelFormat format) {
  const auto code = static_cast<std::size_t>(format);
  require(code < pixel_format_names.size(), "the pixel format {} is unknown", code);
  return pixel_format_names[code];
}

}  // namespace

Extents frame_shape(PixelFormat format, std::int64_t width, std::int64_t height) {
  const std::string_view name = name_of(format);
  require(std::min(width, height) >= 1 && std::max(width, height) <= max_photo_side,
          "a frame's sides must be from 1 to {}, but it is {} wide and {} high", max_photo_side,
          width, height);
  if (format == PixelFormat::rgb) return {height, width, 3};
  require(width % 2 == 0, "a frame in {} has an even width, not {}", name, width);
  if (format == PixelFormat::yuyv) return {height, width, 2};
  require(height % 2 == 0, "a frame in {} has an even height, not {}", name, height);
  return {height / 2 * 3, width};
}

bool takes_one_image(const Bundle& bundle) {
  return bundle.inputs.size() == 1 && !bundle.inputs[0].shape.empty() &&
         admits(bundle.inputs[0].shape[0], 1);
}

Framing place_frame(const Bundle& bundle, const Tensor& frame, PixelFormat format) {
  require(bundle.preprocessing.has_value(),
          "nothing says how to prepare a frame for this model; compile it with --preprocess "
          "imagenet, or with --resize");
  require(takes_one_image(bundle), "a frame is one image, but the model takes {}",
          describe(bundle.inputs));
  const Extents& shape = frame.shape();
  const bool is_planar = format == PixelFormat::nv12;
  const bool is_plausible = frame.dtype() == DType::uint8 && shape.size() == (is_planar ? 2 : 3);
  const std::int64_t height = !is_plausible ? 0 : is_planar ? shape[0] / 3 * 2 : shape[0];
  constexpr std::array expected = {"height, width, 3", "height, width, 2", "height * 3 / 2, width"};
  const std::string_view name = name_of(format);
  require(is_plausible && shape == frame_shape(format, shape[1], height),
          "a frame in {} is uint8[{}], not {}", name, expected[static_cast<std::size_t>(format)],
          describe(frame.dtype(), shape));
  return frame_photo(*bundle.preprocessing, shape[1], height);
}

void convert_frame(const Bundle& bundle, const Tensor& frame, PixelFormat format, Tensor& input) {
  const auto [across, down] = place_frame(bundle, frame, format);
  const Preprocessing& preprocessing = *bundle.preprocessing;
  const ImageInput image(bundle.inputs[0], preprocessing);
  input.reset(image.dtype(), image.shape(1));

  const std::int64_t width = preprocessing.width;
  const auto components =
      components_of(format, static_cast<Offset>(across.size), static_cast<Offset>(down.size));
  const std::vector<std::uint8_t> padding(width,
                                          static_cast<std::uint8_t>(preprocessing.pad_value));
  std::array<std::vector<std::uint8_t>, 3> row = {padding, padding, padding};
  std::array<std::vector<Taps>, 3> columns, rows;
  Planes covered{};
  for (std::size_t c = 0; c < components.size(); ++c) {
    const auto [first, pixel_bytes, row_bytes, x_shift, y_shift] = components[c];
    columns[c] = taps_along(across, width, x_shift, pixel_bytes);
    rows[c] = taps_along(down, preprocessing.height, y_shift, row_bytes);
    covered[c] = row[c].data() + std::max<std::int64_t>(across.start, 0);
  }

  for (std::int64_t y = 0; y < preprocessing.height; ++y) {
    const std::int64_t own = y - std::max<std::int64_t>(down.start, 0);
    if (own < 0 || own >= std::ssize(rows[0])) {
      image.write({padding.data(), padding.data(), padding.data()}, 1, input, 0, y);
      continue;
    }
    for (std::size_t c = 0; c < components.size(); ++c) {
      interpolate_row(&frame.elements<std::uint8_t>()[components[c].first], rows[c][own],
                      columns[c], covered[c]);
    }
    if (format != PixelFormat::rgb) yuv_to_rgb(covered, columns[0].size());
    if (image.channels() == 1) rgb_to_grey(covered, columns[0].size());
    image.write({row[0].data(), row[1].data(), row[2].data()}, 1, input, 0, y);
  }
}

}  // namespace ferrule
