#include "toolkit/loader/photo_options.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/error.h"
#include "base/letter_case.h"
#include "runtime/vision/heads.h"
#include "runtime/vision/image_input.h"
#include "runtime/vision/scores.h"

namespace ferrule {
namespace {

/// The grey with which YOLO's models are trained.
constexpr std::int64_t default_pad_value = 114;

std::int64_t parse_side(std::string_view text, std::string_view whole) {
  std::int64_t side = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), side);
  require(error == std::errc{} && end == text.end(),
          "--resize takes a size such as 256, or a height and width such as 480x640, not '{}'",
          whole);
  return side;
}

Fit letterbox_at(const std::string& place) {
  const std::string name = lower_case(place);
  if (name == "corner") return Fit::letterbox_corner;
  require(name.empty() || name == "centre" || name == "center",
          "--place takes centre or corner, not '{}'", place);
  return Fit::letterbox_centre;
}

void set_size(Preprocessing& photos, const PhotoOptions& options) {
  const std::string_view text = options.resize;
  const std::size_t cross = text.find_first_of("xX");
  if (cross == std::string_view::npos && !options.letterbox) {
    const std::optional<std::int64_t> resize =
        text.empty() ? std::nullopt : std::optional(parse_side(text, text));
    if (photos.resize == 0) photos.resize = photos.height = resize ? *resize : options.crop.value();
    photos.resize = resize.value_or(photos.resize);
    photos.width = photos.height = options.crop.value_or(photos.height);
    return;
  }
  require(!options.crop,
          "--crop cuts a square from a photo that has kept its proportions, so it "
          "can't follow --letterbox or --resize HxW");
  require(!text.empty(), "--letterbox needs the size of the model's input; add --resize");
  photos.resize = 0;
  photos.height = parse_side(text.substr(0, cross), text);
  photos.width =
      cross == std::string_view::npos ? photos.height : parse_side(text.substr(cross + 1), text);
  photos.fit = options.letterbox ? letterbox_at(options.place) : Fit::stretch;
  if (options.letterbox) photos.pad_value = options.pad.value_or(default_pad_value);
}

}  // namespace

PhotoDescription resolve(const PhotoOptions& options) {
  require(options.letterbox || (!options.pad && options.place.empty()),
          "--pad and --place describe a letterbox; add --letterbox");
  Preprocessing photos{.is_bgr = options.bgr, .mean = {0}, .std = {1}};
  if (!options.preprocess.empty()) {
    require(lower_case(options.preprocess) == "imagenet",
            "unknown --preprocess '{}'; use imagenet, or --resize, --crop, --mean and --std",
            options.preprocess);
    photos.resize = 256;
    photos.height = 224;
    photos.mean = {0.485F, 0.456F, 0.406F};
    photos.std = {0.229F, 0.224F, 0.225F};
  } else if (options.resize.empty() && !options.crop) {
    require(options.mean.empty() && options.std.empty(),
            "--mean and --std need a size for the photos; add --resize or --crop");
    require(!options.letterbox && !options.bgr && options.detect.empty(),
            "--letterbox, --bgr and --detect need the size of the model's input; add --resize");
    return {};
  }
  set_size(photos, options);
  if (!options.mean.empty()) photos.mean = options.mean;
  if (!options.std.empty()) photos.std = options.std;
  // One value serves every channel.
  if (photos.mean.size() == 1) photos.mean.resize(photos.std.size(), photos.mean[0]);
  if (photos.std.size() == 1) photos.std.resize(photos.mean.size(), photos.std[0]);
  verify(photos);
  if (photos.is_bgr) {
    std::ranges::reverse(photos.mean);
    std::ranges::reverse(photos.std);
  }
  return {photos, options.detect.empty() ? Head::none : parse_head(options.detect)};
}

void take_pixels(CompileRequest& request, const PhotoDescription& photos) {
  require(photos.preprocessing.has_value(),
          "--camera needs to know what the model expects of pixels; add --preprocess imagenet, "
          "or --crop, --mean and --std");
  request.camera_mean = photos.preprocessing->mean;
  request.camera_std = photos.preprocessing->std;
}

void add_descriptions(Bundle& bundle, const PhotoDescription& photos,
                      std::vector<std::string> labels) {
  bundle.preprocessing = photos.preprocessing;
  bundle.head = photos.head;
  bundle.labels = std::move(labels);
  if (bundle.preprocessing && bundle.inputs.size() == 1) [[maybe_unused]]
    const ImageInput suits(bundle.inputs.front(), *bundle.preprocessing);
  check_labels(bundle);
}

}  // namespace ferrule
