#include "runtime/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "base/file.h"

namespace ferrule {

MappedFile::MappedFile(const std::filesystem::path& path, std::int64_t max_bytes) {
  const std::size_t size = checked_file_size(path, max_bytes);
  if (size == 0) return;

  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* address = file < 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  const std::error_code error(errno, std::generic_category());
  if (file >= 0) close(file);
  require(address != MAP_FAILED, "cannot read {}: {}", path.string(), error.message());
  bytes_ = {static_cast<std::byte*>(address), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

}  // namespace ferrule
