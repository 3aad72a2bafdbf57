#include "cli/photos.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/letter_case.h"
#include "cli/photo_decoder.h"
#include "runtime/ports.h"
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

struct Layout {
  std::int64_t channels = 0;
  bool channels_last = false;
  DType dtype = DType::float32;  ///< uint8 for a camera's pixels, which the model normalises.

  Extents shape(std::int64_t photos, std::int64_t side) const {
    return channels_last ? Extents{photos, side, side, channels}
                         : Extents{photos, channels, side, side};
  }
};

Layout layout_of(const Port& port, const Preprocessing& preprocessing) {
  if (port.shape.size() == 4) {
    for (const Layout layout : {Layout{3, false}, Layout{3, true}, Layout{3, true, DType::uint8},
                                Layout{1, false}, Layout{1, true}, Layout{1, true, DType::uint8}}) {
      if (layout.dtype == port.dtype && layout.channels >= std::ssize(preprocessing.mean) &&
          std::ranges::equal(port.shape, layout.shape(port.shape[0].min, preprocessing.crop),
                             admits)) {
        return layout;
      }
    }
  }
  fail(
      "input '{}' is {}, but photos are prepared as {}; compile with a --resize, --crop, --mean "
      "and --std that suit the model, or use .npy files",
      port.name, describe(port), describe(DType::float32, Layout{3}.shape(1, preprocessing.crop)));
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

class PhotoReader {
 public:
  PhotoReader(std::vector<fs::path> files, Layout layout, Preprocessing preprocessing)
      : files_(std::move(files)), layout_(layout), preprocessing_(std::move(preprocessing)) {}

  Tensor operator()(std::int64_t first, std::int64_t count) const {
    Tensor photos(layout_.dtype, layout_.shape(count, preprocessing_.crop));
    for (std::int64_t i = 0; i < count; ++i) {
      const std::vector<std::uint8_t> pixels = decode(files_[first + i]);
      if (layout_.dtype == DType::uint8) {
        std::ranges::copy(pixels,
                          photos.elements<std::uint8_t>().subspan(i * pixels.size()).begin());
      } else {
        normalise(pixels, photos.elements<float>().subspan(i * pixels.size()));
      }
    }
    return photos;
  }

 private:
  std::vector<std::uint8_t> decode(const fs::path& file) const {
    require_no_video(file);
    const std::int64_t crop = preprocessing_.crop;
    std::vector<std::uint8_t> pixels(crop * crop * layout_.channels);
    std::array<char, 512> message{};
    if (!decode_(file.c_str(), static_cast<int>(preprocessing_.resize), static_cast<int>(crop),
                 static_cast<int>(layout_.channels), pixels.data(), message.data(),
                 message.size())) {
      fail("cannot read {}: it is truncated, damaged or not a photo ({}); replace or remove it",
           file.string(), plain_cause(message.data()));
    }
    return pixels;
  }

  void normalise(std::span<const std::uint8_t> pixels, std::span<float> values) const {
    const auto& [resize, crop, mean, deviation] = preprocessing_;
    const auto [channels, channels_last, dtype] = layout_;
    const std::int64_t area = crop * crop;
    for (std::int64_t c = 0; c < channels; ++c) {
      const std::size_t k = c % mean.size();
      for (std::int64_t i = 0; i < area; ++i) {
        values[channels_last ? i * channels + c : c * area + i] =
            (static_cast<float>(pixels[i * channels + c]) / 255 - mean[k]) / deviation[k];
      }
    }
  }

  std::vector<fs::path> files_;
  Layout layout_;
  Preprocessing preprocessing_;
  decltype(ferrule_decode_photo)* decode_ =
      FERRULE_IMPORT(Module(FERRULE_PHOTO_MODULE, "read photos"), ferrule_decode_photo);
};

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

void check_takes_photos(const Port& port, const Preprocessing& preprocessing) {
  layout_of(port, preprocessing);
}

Array open_photos(std::vector<fs::path> files, const Port& port,
                  const Preprocessing& preprocessing) {
  const Layout layout = layout_of(port, preprocessing);
  return {layout.dtype, layout.shape(std::ssize(files), preprocessing.crop),
          PhotoReader(std::move(files), layout, preprocessing)};
}

}  // namespace ferrule::cli
