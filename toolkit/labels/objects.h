// The objects that each photo of a data set holds.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "runtime/vision/detection.h"

namespace ferrule {

struct Object {
  Box box;  ///< In the photo's pixels.
  std::int32_t class_index = 0;
  bool is_crowd = false;  ///< Many objects that weren't told apart.
};

/// For each photo in turn.
using Objects = std::vector<std::vector<Object>>;

// For both readers, `photos` are relative to the data set's folder, and `framings` has their sizes.

/// From a COCO annotations file, which must list each photo. A category is the class with its name,
/// if the bundle has labels. Otherwise categories are the classes in order of their ids if there
/// are as many, or else each id is a class.
Objects read_coco(const std::filesystem::path& file, const Bundle& bundle,
                  std::span<const std::filesystem::path> photos, std::span<const Framing> framings);

/// From a folder with a YOLO text file for each photo that holds anything, named as the photo is.
Objects read_yolo(const std::filesystem::path& folder, const Bundle& bundle,
                  std::span<const std::filesystem::path> photos, std::span<const Framing> framings);

}  // namespace ferrule
