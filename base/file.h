// Whole-file reads and writes whose errors name the file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/signals.h"

namespace ferrule {

using Bytes = std::vector<std::byte>;

/// For any kind of file that states no limit of its own.
inline constexpr std::int64_t default_max_file_bytes = 256 << 20;

/// Refuses what isn't a regular file, or has more than `max_bytes`.
std::int64_t checked_file_size(const std::filesystem::path& path, std::int64_t max_bytes);

/// Refuses likewise, before reading anything.
Bytes read_file(const std::filesystem::path& path, std::int64_t max_bytes = default_max_file_bytes);

/// Likewise. Drops UTF-8's byte-order mark, and refuses a file that has UTF-16's.
std::string read_text_file(const std::filesystem::path& path,
                           std::int64_t max_bytes = default_max_file_bytes);

/// Where a write to `path` lands, which need not exist yet. Refuses a loop of links.
std::filesystem::path follow_links(const std::filesystem::path& path);

/// Files that belong together. None replaces an earlier file until all are safely on disk, and
/// a failure until then leaves nothing. They follow links. Ctrl-C waits while a batch lives.
class FileBatch {
 public:
  FileBatch() = default;
  FileBatch(const FileBatch&) = delete;
  FileBatch& operator=(const FileBatch&) = delete;
  ~FileBatch();

  /// Once for each path.
  void add(const std::filesystem::path& path, std::span<const std::byte> contents);
  void add(const std::filesystem::path& path, std::string_view text);

  void commit();

 private:
  struct Staged {
    std::filesystem::path path, partial;
  };

  DeferredSignals deferred_;
  std::vector<Staged> staged_;
};

/// A batch of one.
void write_file(const std::filesystem::path& path, std::span<const std::byte> contents);
void write_file(const std::filesystem::path& path, std::string_view text);

}  // namespace ferrule
