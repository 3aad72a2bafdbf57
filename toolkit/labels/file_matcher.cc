#include "toolkit/labels/file_matcher.h"

#include <algorithm>

#include "base/error.h"
#include "toolkit/labels/text_file.h"

namespace ferrule {
namespace {

namespace fs = std::filesystem;

fs::path normal_path(std::string text) {
  std::ranges::replace(text, '\\', '/');
  return fs::path(normalised(text)).lexically_normal();
}

/// Without its first parts.
fs::path shorter(const fs::path& path, std::ptrdiff_t parts = 1) {
  fs::path rest;
  for (auto part = std::next(path.begin(), parts); part != path.end(); ++part) rest /= *part;
  return rest;
}

}  // namespace

FileMatcher::FileMatcher(std::span<const fs::path> files) {
  for (std::size_t i = 0; i < files.size(); ++i) {
    const fs::path file = normal_path(files[i].string());
    whole_[file] = i;
    depth_ = std::max(depth_, std::distance(file.begin(), file.end()));
    for (fs::path end = shorter(file); !end.empty(); end = shorter(end)) ends_.emplace(end, i);
  }
}

std::optional<FileMatcher::Match> FileMatcher::find(const std::string& name) const {
  const fs::path written = normal_path(name);
  const std::ptrdiff_t spare = std::distance(written.begin(), written.end()) - depth_;
  for (fs::path end = shorter(written, std::max<std::ptrdiff_t>(spare, 0)); !end.empty();
       end = shorter(end)) {
    if (whole_.contains(end)) return Match{whole_.at(end), end == written};
  }
  const auto found = ends_.find(written);
  if (found == ends_.end()) return {};
  require(ends_.count(written) == 1,
          "several folders hold a file called {}; write its folder too in --truth",
          written.string());
  return Match{found->second, false};
}

}  // namespace ferrule
