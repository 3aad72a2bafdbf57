// The interface of the one module that links libvips.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/vision/detection.h"
#include "runtime/vision/preprocessing.h"

namespace ferrule::cli {

using Colour = std::array<std::uint8_t, 3>;

struct Drawing {
  struct Mark {
    Box box;
    Colour colour;
    std::string caption;  ///< Plain UTF-8.
  };

  std::vector<Mark> marks;         ///< Later ones cover earlier ones.
  std::vector<std::uint8_t> tint;  ///< None, or RGBA for each of the photo's pixels.
};

/// Photos are turned upright, and lose their alpha. A failure throws a `std::exception`.
class PhotoLibrary {
 public:
  /// Reads only the file's header.
  virtual Framing frame(const char* path, const Preprocessing& preprocessing) const = 0;

  /// The input's pixels, in RGB or grey, scaled with the filter of torchvision's Resize.
  virtual std::vector<std::uint8_t> decode(const char* path, const Preprocessing& preprocessing,
                                           int channels) const = 0;

  /// A file of the kind that `extension` names.
  virtual std::vector<std::byte> draw(const char* path, const Drawing& drawing,
                                      const char* extension) const = 0;

 protected:
  ~PhotoLibrary() = default;
};

}  // namespace ferrule::cli

extern "C" __attribute__((visibility("default"))) const ferrule::cli::PhotoLibrary*
ferrule_photo_library();
