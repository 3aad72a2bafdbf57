// Photos as a model's input.
#pragma once

#include <filesystem>
#include <vector>

#include "runtime/array.h"
#include "runtime/bundle.h"

namespace ferrule::cli {

bool has_photo_extension(const std::filesystem::path& path);

/// Refuses a file whose name or first bytes are a video's, and says how to get photos from it.
void require_no_video(const std::filesystem::path& path);

/// Whether `find_photos` would find any.
bool holds_photos(const std::filesystem::path& folder);

/// The photos in a folder and below it, sorted, as paths relative to it. Hidden files and other
/// kinds are passed over. Refuses a folder without photos.
std::vector<std::filesystem::path> find_photos(const std::filesystem::path& folder);

/// Refuses unless the port takes what `preprocessing` makes, in NCHW or NHWC.
void check_takes_photos(const Port& port, const Preprocessing& preprocessing);

/// One row for each file, in the port's layout, decoded when it is read.
Array open_photos(std::vector<std::filesystem::path> files, const Port& port,
                  const Preprocessing& preprocessing);

}  // namespace ferrule::cli
