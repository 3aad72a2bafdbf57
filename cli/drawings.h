// What `run --draw` writes: each photo with its boxes, or with its segmentation mask.
#pragma once

#include <filesystem>
#include <span>

#include "cli/data.h"
#include "cli/photo_library.h"
#include "runtime/vision/detection.h"

namespace ferrule::cli {

class Drawings {
 public:
  /// `place` is a file for one photo, and a folder for a folder of photos. Refuses, before any
  /// work, a model with nothing to draw, and a place that can't be written or is one of `needed`.
  Drawings(const std::filesystem::path& place, const Bundle& bundle, const DataSource* source,
           std::span<const std::filesystem::path> needed);

  /// Each writes the file of one of the source's photos.
  void draw_boxes(std::size_t photo, std::span<const Detection> boxes) const;
  void draw_mask(std::size_t photo, const Framing& framing, const Tensor& output,
                 std::int64_t image) const;

 private:
  void write(std::size_t photo, const Drawing& drawing) const;

  const Bundle& bundle_;
  const DataSource* source_;
  std::vector<std::filesystem::path> files_;
};

}  // namespace ferrule::cli
