// Photos as a model's input.
#pragma once

#include <filesystem>
#include <vector>

#include "cli/photo_library.h"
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

/// One row for each file, in the port's layout, decoded when it is read.
Array open_photos(std::vector<std::filesystem::path> files, const Port& port,
                  const Preprocessing& preprocessing);

/// Where the photo lands in the model's input.
Framing frame_photo(const std::filesystem::path& file, const Preprocessing& preprocessing);

/// The contents of a file with that extension.
Bytes draw_on_photo(const std::filesystem::path& file, const Drawing& drawing,
                    const std::filesystem::path& extension);

}  // namespace ferrule::cli
