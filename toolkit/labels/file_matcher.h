// Finds which of a data set's files a name in its labels stands for.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>

namespace ferrule {

/// Either the name or the file may have more leading folders than the other.
class FileMatcher {
 public:
  /// `files` are relative to the data set's folder.
  explicit FileMatcher(std::span<const std::filesystem::path> files);

  struct Match {
    std::size_t file;
    bool exact;
  };

  /// Refuses a name that files in several folders have.
  std::optional<Match> find(const std::string& name) const;

 private:
  std::ptrdiff_t depth_ = 0;  ///< The most parts in any file's path.
  std::map<std::filesystem::path, std::size_t> whole_;
  std::multimap<std::filesystem::path, std::size_t> ends_;
};

}  // namespace ferrule
