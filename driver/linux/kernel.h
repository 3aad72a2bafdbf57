// The system calls that the board's driver makes, in one place, so that a fake can record them and
// the virtual board can answer them. Whatever fails throws a device `Error` that names the file.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"

namespace ferrule::board {

struct Unmap {
  std::size_t size_bytes = 0;
  void operator()(std::byte* data) const;
};

/// Shared, readable and writable. It may outlive its file.
using Mapping = std::unique_ptr<std::byte, Unmap>;

struct ByteRange {
  std::int64_t offset = 0;
  std::int64_t size_bytes = 0;

  std::int64_t end() const { return offset + size_bytes; }
};

enum class LockMode { shared, exclusive };

class File {
 public:
  /// `flags` are those of open(2). Children don't inherit the file across exec.
  File(std::filesystem::path path, int flags);

  /// A file that is open already. `path` is what errors call it.
  File(std::filesystem::path path, Descriptor descriptor);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  virtual ~File();

  /// One read(2), which may give fewer bytes than there is room for.
  virtual std::size_t read(std::span<std::byte> buffer);

  /// Fills the buffer with one pread(2).
  virtual void read_at(std::uint64_t offset, std::span<std::byte> buffer);

  /// One write(2), since sysfs and UIO take each as a whole command.
  virtual void write(std::span<const std::byte> data);

  /// False if `timeout` passes first.
  virtual bool wait_readable(std::chrono::microseconds timeout);

  /// ioctl(2). Gives zero or the errno.
  [[nodiscard]] virtual int control(std::uint32_t request, void* argument);

  virtual Mapping map(std::uint64_t offset, std::size_t size_bytes);

  // Locks belong to this object rather than to its process, and go when it is closed, however the
  // process ends. Those on ranges are exclusive, and have no bearing on that of the whole file.

  /// flock(2), in place of any that this holds. False if another's is in the way.
  bool try_lock(LockMode mode);

  /// Waits until no other holds any of the range, which isn't empty and may lie past the end.
  void lock_range(ByteRange range);
  void unlock_range(ByteRange range) noexcept;

  /// Any one of the others' locks that overlap the range, which isn't empty.
  std::optional<ByteRange> find_lock(ByteRange range);

  void write_text(std::string_view text) { write(std::as_bytes(std::span(text))); }

 private:
  [[noreturn]] void fail_to(std::string_view action) const;

  std::filesystem::path path_;
  int descriptor_;
};

/// Paths are absolute as the board sees them, and are found under `root`.
class Kernel {
 public:
  explicit Kernel(std::filesystem::path root) : root_(std::move(root)) {}
  virtual ~Kernel() = default;

  virtual std::unique_ptr<File> open(const std::string& path, int flags);

  /// Takes over a file that an ioctl of the device at `path` has made.
  virtual std::unique_ptr<File> adopt(Descriptor descriptor, const std::string& path);

  /// Whether a program may maintain the data caches for DMA. Linux allows that on 64-bit ARM. On
  /// 32-bit ARM the instructions are privileged, and cacheflush(2) stops short of the outer cache.
  virtual bool can_flush_cache() const;

  /// Writes back and drops every cache line that holds any of these bytes, all the way to memory.
  /// It is ordered after earlier accesses and before later ones. Needs `can_flush_cache`.
  virtual void flush_cache(std::span<std::byte> bytes);

  /// Replaces the folder, which in configfs destroys one object and makes another.
  virtual void renew_folder(const std::string& path);

  bool exists(const std::string& path) const;

  /// The names in a folder, sorted; none if it is missing.
  std::vector<std::string> list(const std::string& path) const;

  /// A whole file, without a final line break.
  std::string read_text(const std::string& path);

  /// A file that holds one number, in decimal or after "0x".
  std::uint64_t read_number(const std::string& path);

  /// Sets a sysfs attribute.
  void write_text(const std::string& path, std::string_view text);

  /// Whether a device-tree node's `compatible` list, if it has one, holds `name`.
  bool is_compatible(const std::string& node, std::string_view name);

 protected:
  std::filesystem::path locate(const std::string& path) const { return root_ / path.substr(1); }

 private:
  std::filesystem::path root_;
};

}  // namespace ferrule::board
