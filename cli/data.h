// The data that --input, --calibrate and --data name.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/batch.h"
#include "runtime/bundle.h"

namespace ferrule::cli {

/// A .npy or a photo, or a folder of either, for one input.
struct DataSource {
  std::string input;  ///< Empty for the next in the model's order.
  std::filesystem::path path;
  std::vector<Array> arrays;                  ///< A folder's are in the order of their names.
  std::filesystem::path folder;               ///< What `photos` are relative to.
  std::vector<std::filesystem::path> photos;  ///< Empty for arrays.
};

/// From arguments of the form [NAME=]PATH. Refuses a path that can't be read, and photos unless
/// there is preprocessing for them, without needing the model.
std::vector<DataSource> open_sources(std::span<const std::string> arguments,
                                     const std::optional<Preprocessing>& preprocessing);

/// The first source that holds photos, or null.
const DataSource* find_photo_source(std::span<const DataSource> sources);

/// Where each of the source's photos lands in the model's input.
std::vector<Framing> frame_photos(const DataSource& source, const Preprocessing& preprocessing);

/// Gives each of the model's inputs its source, and pairs the nth arrays of
/// their folders. `option` is what the user adds if one has none.
Samples samples_of(std::span<const DataSource> sources, std::string_view option,
                   std::span<const Port> inputs, const std::optional<Preprocessing>& preprocessing,
                   DynamicBatch dynamic);

}  // namespace ferrule::cli
