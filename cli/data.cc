#include "cli/data.h"

#include <algorithm>

#include "base/error.h"
#include "base/letter_case.h"
#include "base/text.h"
#include "cli/photos.h"
#include "runtime/npy.h"
#include "runtime/ports.h"

namespace ferrule::cli {
namespace {

namespace fs = std::filesystem;

std::vector<Array> arrays_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const fs::path& path = entry->path();
    if (lower_case(path.extension().string()) == ".npy" &&
        !path.filename().string().starts_with('.'))
      files.push_back(path);
  }
  std::ranges::sort(files);
  std::vector<Array> arrays;
  arrays.reserve(files.size());
  for (const fs::path& file : files) arrays.push_back(open_npy(file));
  return arrays;
}

DataSource open_source(const std::string& argument,
                       const std::optional<Preprocessing>& preprocessing) {
  DataSource source{.path = argument};
  std::error_code error;
  // A path may hold an equals sign of its own.
  if (const auto equals = argument.find('=');
      equals != argument.npos && !fs::exists(argument, error)) {
    source.input = argument.substr(0, equals);
    source.path = argument.substr(equals + 1);
  }
  const fs::file_status status = fs::status(source.path, error);
  require(!error, "cannot read {}: {}", source.path.string(), error.message());

  const std::string extension = lower_case(source.path.extension().string());
  if (!is_directory(status)) require_no_video(source.path);
  if (is_directory(status)) {
    source.folder = source.path;
    // Arrays beside photos are labels or the like.
    if (!preprocessing || !holds_photos(source.path)) source.arrays = arrays_in(source.path);
    if (source.arrays.empty()) source.photos = find_photos(source.path);
  } else if (has_photo_extension(source.path) || (preprocessing && !extension.starts_with(".np"))) {
    source.folder = source.path.parent_path();
    source.photos = {source.path.filename()};
  } else {
    source.arrays = {open_npy(source.path)};
  }
  require(!source.arrays.empty() || preprocessing,
          "cannot use {}: nothing says how to prepare a photo for this model; compile it with "
          "--preprocess imagenet (or --resize, --crop, --mean and --std), or use a .npy",
          source.path.string());
  return source;
}

/// The source of each input.
std::vector<const DataSource*> assign(std::span<const DataSource> sources, std::string_view option,
                                      std::span<const Port> inputs) {
  std::vector<const DataSource*> assigned(inputs.size());
  for (const DataSource& source : sources) {
    if (source.input.empty()) continue;
    const auto port = std::ranges::find(inputs, source.input, &Port::name);
    require(port != inputs.end(), "the model has no input '{}'; it takes {}", source.input,
            describe(inputs));
    const DataSource*& place = assigned[port - inputs.begin()];
    require(place == nullptr, "input '{}' is given twice; give it one {}", source.input, option);
    place = &source;
  }
  auto next = assigned.begin();
  for (const DataSource& source : sources) {
    if (!source.input.empty()) continue;
    next = std::find(next, assigned.end(), nullptr);
    if (next == assigned.end()) {
      fail(
          "the model takes {} ({}), but {} is given {}; for several samples, give one folder of "
          "photos or one longer array",
          count_of(std::ssize(inputs), "input"), describe(inputs), option,
          count_of(std::ssize(sources), "time"));
    }
    *next = &source;
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    require(assigned[i] != nullptr, "there is no data for input '{0}' ({1}); add {2} {0}=FILE.npy",
            inputs[i].name, describe(inputs[i]), option);
  }
  return assigned;
}

std::vector<Array> arrays_for(const DataSource& source, const Port& port,
                              const std::optional<Preprocessing>& preprocessing) {
  if (!source.arrays.empty()) return source.arrays;
  std::vector<fs::path> files;
  files.reserve(source.photos.size());
  for (const fs::path& photo : source.photos) files.push_back(source.folder / photo);
  return {open_photos(std::move(files), port, *preprocessing)};
}

}  // namespace

std::vector<DataSource> open_sources(std::span<const std::string> arguments,
                                     const std::optional<Preprocessing>& preprocessing) {
  std::vector<DataSource> sources;
  for (const std::string& argument : arguments) {
    sources.push_back(open_source(argument, preprocessing));
  }
  return sources;
}

const DataSource* find_photo_source(std::span<const DataSource> sources) {
  const auto found =
      std::ranges::find_if(sources, [](const DataSource& source) { return source.arrays.empty(); });
  return found == sources.end() ? nullptr : &*found;
}

std::vector<Framing> frame_photos(const DataSource& source, const Preprocessing& preprocessing) {
  std::vector<Framing> framings;
  framings.reserve(source.photos.size());
  for (const fs::path& photo : source.photos)
    framings.push_back(frame_photo(source.folder / photo, preprocessing));
  return framings;
}

Samples samples_of(std::span<const DataSource> sources, std::string_view option,
                   std::span<const Port> inputs, const std::optional<Preprocessing>& preprocessing,
                   DynamicBatch dynamic) {
  const std::vector<const DataSource*> assigned = assign(sources, option, inputs);
  std::vector<std::vector<Array>> by_file(1);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    std::vector<Array> own = arrays_for(*assigned[i], inputs[i], preprocessing);
    if (i == 0) by_file.resize(own.size());
    require(own.size() == by_file.size(),
            "{} has {} for input '{}' but {} for input '{}'; give each input one for each sequence",
            option, count_of(std::ssize(by_file), "file"), inputs[0].name, own.size(),
            inputs[i].name);
    for (std::size_t file = 0; file < own.size(); ++file)
      by_file[file].push_back(std::move(own[file]));
  }
  std::vector<Samples> files;
  files.reserve(by_file.size());
  for (std::vector<Array>& arrays : by_file)
    files.push_back(split_samples(inputs, std::move(arrays), dynamic));
  return join_files(std::move(files));
}

}  // namespace ferrule::cli
