#include "runtime/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/file.h"

namespace ferrule {

MappedFile::MappedFile(const std::filesystem::path& path, std::int64_t max_bytes) {
  const auto size = static_cast<std::size_t>(checked_file_size(path, max_bytes));
  if (size == 0) return;

  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  void* address = file ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0) : MAP_FAILED;
  if (address == MAP_FAILED) fail("cannot read {}: {}", path.string(), describe_errno());
  bytes_ = {static_cast<std::byte*>(address), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

}  // namespace ferrule
