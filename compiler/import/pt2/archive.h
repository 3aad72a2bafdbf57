#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

struct zip;

namespace ferrule::pt2 {

/// The ZIP file that `torch.export.save` writes. Names are relative to its one root folder.
class Archive {
 public:
  static constexpr std::int64_t max_text_bytes = 256 << 20;

  /// Refuses PyTorch's other files and its older archives, saying what to save instead.
  explicit Archive(const std::filesystem::path& path);

  std::int64_t size_bytes(const std::string& name) const;
  /// Reads the first bytes of a file.
  void read(const std::string& name, std::span<std::byte> destination) const;
  /// Refuses one of more than `max_text_bytes`, without reading it.
  std::string text(const std::string& name) const;

 private:
  bool contains(const std::string& name) const;
  void find_root();

  std::string path_;
  std::shared_ptr<zip> zip_;
  std::string root_;
};

}  // namespace ferrule::pt2
