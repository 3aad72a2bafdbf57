// A camera's frame as a model's input.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "runtime/bundle.h"

namespace ferrule {

/// A frame is a uint8 tensor of its bytes, without padding. The YUV formats have the limited range
/// and the colours of BT.601. The values are those of the C API and of the RPC protocol.
enum class PixelFormat : std::uint8_t {
  rgb,   ///< [height, width, 3].
  yuyv,  ///< [height, width, 2]: each pixel's Y, and then U and V in turn.
  nv12,  ///< [height * 3 / 2, width]: all the Y, and then U and V for each 2x2 pixels.
};

inline constexpr std::array<std::string_view, 3> pixel_format_names = {"rgb", "yuyv", "nv12"};

/// The shape of a frame's tensor. Refuses an unknown format, and a size that it can't have.
Extents frame_shape(PixelFormat format, std::int64_t width, std::int64_t height);

/// Whether it has one input, whose batch may be 1.
bool takes_one_image(const Bundle& bundle);

/// Where the frame lands in the bundle's input. Refuses a tensor that is no such frame, and a
/// bundle that doesn't take one image.
Framing place_frame(const Bundle& bundle, const Tensor& frame, PixelFormat format);

/// Makes `input` a batch of one. Each of its pixels is interpolated from the frame's nearest four,
/// as by OpenCV's INTER_LINEAR, so the time doesn't depend on the frame's size.
void convert_frame(const Bundle& bundle, const Tensor& frame, PixelFormat format, Tensor& input);

}  // namespace ferrule
