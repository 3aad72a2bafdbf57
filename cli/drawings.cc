#include "cli/drawings.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/error.h"
#include "base/letter_case.h"
#include "base/text.h"
#include "cli/output_file.h"
#include "cli/photos.h"
#include "runtime/ports.h"
#include "toolkit/figures/figures.h"
#include "toolkit/figures/mask.h"
#include "toolkit/figures/table.h"

namespace ferrule::cli {
namespace {

constexpr std::uint8_t tint_alpha = 140;
constexpr std::size_t max_caption_bytes = 80;

/// Light enough for black text. Neighbouring classes are far apart in hue.
Colour colour_of(std::int64_t class_index) {
  constexpr double golden_turn = 2.39996, third_of_a_turn = 2.0944;
  Colour colour{};
  for (int c = 0; c < 3; ++c) {
    const double angle = golden_turn * static_cast<double>(class_index) - third_of_a_turn * c;
    colour[c] = static_cast<std::uint8_t>(165 + 90 * std::cos(angle));
  }
  return colour;
}

bool is_drawable(const std::filesystem::path& file) {
  const std::string extension = lower_case(file.extension().string());
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg";
}

}  // namespace

Drawings::Drawings(const std::filesystem::path& place, const Bundle& bundle,
                   const DataSource* source, std::span<const std::filesystem::path> needed)
    : bundle_(bundle), source_(source) {
  require(source != nullptr, "--draw draws on photos; give --input a photo or a folder of them");
  require(bundle.head != Head::none || (!bundle.outputs.empty() && holds_masks(bundle.outputs[0])),
          "--draw needs boxes or a mask, but the model gives {}; if it is a detector, compile it "
          "with --detect",
          describe(bundle.outputs));
  if (source->folder != source->path) {
    require(is_drawable(place), "--draw writes a .png or .jpg file, not {}", place.string());
    check_output(place, needed, "--draw");
    files_ = {place};
    return;
  }
  // Among the photos, drawings would replace them or pass for photos the next time.
  const std::filesystem::path folder = canonical(source->folder);
  for (const std::filesystem::path& photo : source->photos) {
    std::filesystem::path& file = files_.emplace_back(place / photo);
    if (!is_drawable(file)) file += ".png";
    require(*weakly_canonical(absolute(file)).lexically_relative(folder).begin() == "..",
            "{} is among the photos; give --draw a folder outside {}", file.string(),
            source->folder.string());
  }
  for (std::size_t i = 0; i < files_.size(); ++i) {
    prepare_folder(files_[i].parent_path(), "--draw");
    check_output(files_[i], std::array{source->folder / source->photos[i]}, "--draw");
  }
}

void Drawings::draw_boxes(std::size_t photo, std::span<const Detection> boxes) const {
  Drawing drawing;
  for (const auto& [box, score, index] : std::views::reverse(boxes)) {
    const std::string name = printable(class_name(bundle_, index).substr(0, max_caption_bytes));
    drawing.marks.push_back({box, colour_of(index), name + " " + percent(score, 0)});
  }
  write(photo, drawing);
}

void Drawings::draw_mask(std::size_t photo, const Framing& framing, const Tensor& output,
                         std::int64_t image) const {
  const std::vector<std::int32_t> classes =
      mask_on_photo(output, image, *bundle_.preprocessing, framing);
  Drawing drawing{.tint = std::vector<std::uint8_t>(4 * classes.size())};
  for (std::size_t i = 0; i < classes.size(); ++i) {
    if (classes[i] == 0) continue;
    *std::ranges::copy(colour_of(classes[i]), &drawing.tint[4 * i]).out = tint_alpha;
  }
  write(photo, drawing);
}

void Drawings::write(std::size_t photo, const Drawing& drawing) const {
  write_file(files_[photo], draw_on_photo(source_->folder / source_->photos[photo], drawing,
                                          files_[photo].extension()));
}

}  // namespace ferrule::cli
