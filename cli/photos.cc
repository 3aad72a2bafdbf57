#include "cli/photos.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/letter_case.h"
#include "runtime/vision/image_input.h"
#include "toolkit/loader/module.h"

namespace ferrule::cli {
namespace {

namespace fs = std::filesystem;

constexpr auto photo_extensions = std::to_array<std::string_view>(
    {".avif", ".bmp", ".gif", ".heic", ".jfif", ".jpeg", ".jpg", ".jxl", ".pgm", ".png", ".pnm",
     ".ppm", ".tif", ".tiff", ".webp"});

constexpr auto video_extensions = std::to_array<std::string_view>(
    {".3gp", ".avi", ".flv", ".h264", ".h265", ".m2ts", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4",
     ".mpeg", ".mpg", ".mts", ".ogv", ".webm", ".wmv", ".y4m"});

constexpr std::string_view video_advice =
    "save frames as photos, as `mkdir frames && ffmpeg -i VIDEO -vf fps=1 frames/%05d.jpg` does "
    "for one a second, and give that folder";

bool has_video_extension(const fs::path& path) {
  return std::ranges::count(video_extensions, lower_case(path.extension().string())) > 0;
}

bool starts_as_video(const fs::path& path) {
  if (std::error_code ignored; !is_regular_file(path, ignored)) return false;
  std::string start(12, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  // AVIF and HEIC photos share MP4's container, but have other brands after "ftyp".
  constexpr auto signatures = std::to_array<std::pair<std::size_t, std::string_view>>(
      {{4, "ftypiso"},
       {4, "ftypmp4"},
       {4, "ftypavc1"},
       {4, "ftypM4V"},
       {4, "ftypqt"},
       {4, "ftyp3g"},
       {8, "AVI "},
       {0, "FLV"},
       {0, "\x1a\x45\xdf\xa3"}});  // The last is Matroska.
  return std::ranges::any_of(signatures, [&](const auto& signature) {
    return start.substr(signature.first).starts_with(signature.second);
  });
}

/// The first line, without the name of the part of libvips that wrote it.
std::string_view plain_cause(std::string_view message) {
  message = message.substr(0, message.find('\n'));
  const std::size_t space = message.find(' ');
  const bool has_writer =
      space != std::string_view::npos && message.substr(0, space).ends_with(':');
  return has_writer ? message.substr(space + 1) : message;
}

/// Whether a link has led back to a folder that is being listed.
bool is_revisited(const fs::recursive_directory_iterator& at) {
  if (!at->is_directory()) return false;
  fs::path above = at->path();
  for (int depth = at.depth(); depth >= 0; --depth) {
    above = above.parent_path();
    if (fs::equivalent(above, at->path())) return true;
  }
  return false;
}

struct Listing {
  std::vector<fs::path> photos;
  bool has_videos = false;
};

Listing list_folder(const fs::path& folder) {
  std::vector<fs::path> photos;
  bool has_videos = false;
  try {
    constexpr auto options = fs::directory_options::follow_directory_symlink;
    for (fs::recursive_directory_iterator at(folder, options), end; at != end; ++at) {
      if (at->path().filename().string().starts_with('.') || is_revisited(at)) {
        at.disable_recursion_pending();
      } else if (has_photo_extension(at->path()) && !at->is_directory()) {
        photos.push_back(at->path().lexically_relative(folder));
      } else {
        has_videos |= has_video_extension(at->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    fail("cannot list the photos in {}: {}", folder.string(), error.code().message());
  }
  return {std::move(photos), has_videos};
}

const PhotoLibrary& photo_library() {
  static const PhotoLibrary* const library =
      FERRULE_IMPORT(Module(FERRULE_PHOTO_MODULE, "read photos"), ferrule_photo_library)();
  return *library;
}

template <typename Read>
auto read_photo(const fs::path& file, Read read) {
  require_no_video(file);
  const PhotoLibrary& library = photo_library();
  try {
    return read(library, file.c_str());
  } catch (const std::exception& error) {
    fail("cannot read {}: it is truncated, damaged or not a photo ({}); replace or remove it",
         file.string(), plain_cause(error.what()));
  }
}

Tensor decode_photos(std::span<const fs::path> files, const ImageInput& input,
                     const Preprocessing& preprocessing) {
  const std::int64_t channels = input.channels(), step = channels / 2;
  Tensor photos(input.dtype(), input.shape(std::ssize(files)));
  for (std::int64_t i = 0; i < std::ssize(files); ++i) {
    const std::vector<std::uint8_t> pixels =
        read_photo(files[i], [&](const PhotoLibrary& library, const char* path) {
          return library.decode(path, preprocessing, static_cast<int>(channels));
        });
    for (std::int64_t y = 0; y < preprocessing.height; ++y) {
      const std::uint8_t* row = &pixels[y * preprocessing.width * channels];
      input.write({row, row + step, row + 2 * step}, channels, photos, i, y);
    }
  }
  return photos;
}

}  // namespace

bool has_photo_extension(const fs::path& path) {
  return std::ranges::count(photo_extensions, lower_case(path.extension().string())) > 0;
}

void require_no_video(const fs::path& path) {
  require(!has_video_extension(path) && !starts_as_video(path), "{} is a video, not a photo; {}",
          path.string(), video_advice);
}

bool holds_photos(const fs::path& folder) { return !list_folder(folder).photos.empty(); }

std::vector<fs::path> find_photos(const fs::path& folder) {
  auto [photos, has_videos] = list_folder(folder);
  require(!photos.empty() || !has_videos, "{} holds videos, but no photos; {}", folder.string(),
          video_advice);
  require(!photos.empty(),
          "there are no photos in {}; give a folder of .jpg, .png or similar files, or one .npy",
          folder.string());
  std::ranges::sort(photos);
  return photos;
}

Array open_photos(std::vector<fs::path> files, const Port& port,
                  const Preprocessing& preprocessing) {
  const ImageInput input(port, preprocessing);
  const Extents shape = input.shape(std::ssize(files));
  return {input.dtype(), shape,
          [files = std::move(files), input, preprocessing](std::int64_t first, std::int64_t count) {
            return decode_photos(std::span(files).subspan(first, count), input, preprocessing);
          }};
}

Framing frame_photo(const fs::path& file, const Preprocessing& preprocessing) {
  return read_photo(file, [&](const PhotoLibrary& library, const char* path) {
    return library.frame(path, preprocessing);
  });
}

Bytes draw_on_photo(const fs::path& file, const Drawing& drawing, const fs::path& extension) {
  try {
    return photo_library().draw(file.c_str(), drawing, extension.c_str());
  } catch (const std::exception& error) {
    fail("cannot draw on {}: {}", file.string(), plain_cause(error.what()));
  }
}

}  // namespace ferrule::cli
