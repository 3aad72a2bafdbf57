// A file's contents without a copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

namespace ferrule {

/// Pages are read when they are touched. The file must not be shortened meanwhile; replacing it, as
/// `write_file` does, is safe.
class MappedFile {
 public:
  /// Refuses what `read_file` would. `max_bytes` fits in the address space.
  MappedFile(const std::filesystem::path& path, std::int64_t max_bytes);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::span<std::byte> bytes_;
};

}  // namespace ferrule
