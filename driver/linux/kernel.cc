#include "driver/linux/kernel.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/descriptor.h"
#include "base/error.h"
#include "driver/linux/registers.h"

namespace ferrule::board {

namespace fs = std::filesystem;

static_assert(sizeof(off_t) == 8, "physical addresses and DRM's offsets don't fit 31 bits");

namespace {

struct flock range_lock(short type, ByteRange range) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = range.offset, .l_len = range.size_bytes};
}

}  // namespace

void Unmap::operator()(std::byte* data) const { munmap(data, size_bytes); }

File::File(fs::path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0644)) {
  if (descriptor_ < 0) fail_to("open");
}

File::File(fs::path path, Descriptor descriptor)
    : path_(std::move(path)), descriptor_(descriptor.release()) {}

File::~File() { close(descriptor_); }

std::size_t File::read(std::span<std::byte> buffer) {
  const ssize_t size = TEMP_FAILURE_RETRY(::read(descriptor_, buffer.data(), buffer.size()));
  if (size < 0) fail_to("read");
  return size;
}

void File::read_at(std::uint64_t offset, std::span<std::byte> buffer) {
  errno = ENODATA;  // What a short read means.
  if (TEMP_FAILURE_RETRY(pread(descriptor_, buffer.data(), buffer.size(),
                               static_cast<off_t>(offset))) != std::ssize(buffer)) {
    fail_to("read");
  }
}

void File::write(std::span<const std::byte> data) {
  errno = ENOSPC;  // What a short write means.
  if (TEMP_FAILURE_RETRY(::write(descriptor_, data.data(), data.size())) != std::ssize(data)) {
    fail_to("write");
  }
}

bool File::wait_readable(std::chrono::microseconds timeout) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + timeout;
  pollfd entry{.fd = descriptor_, .events = POLLIN};
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    const int ready = poll(&entry, 1, std::max(static_cast<int>(left.count()), 0));
    if (ready >= 0) return ready > 0;
    if (errno != EINTR) fail_to("wait for");
  }
}

int File::control(std::uint32_t request, void* argument) {
  return TEMP_FAILURE_RETRY(ioctl(descriptor_, request, argument)) < 0 ? errno : 0;
}

Mapping File::map(std::uint64_t offset, std::size_t size_bytes) {
  void* data = mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_,
                    static_cast<off_t>(offset));
  if (data == MAP_FAILED) fail_to("map");
  return {static_cast<std::byte*>(data), Unmap{size_bytes}};
}

bool File::try_lock(LockMode mode) {
  if (flock(descriptor_, (mode == LockMode::shared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0)
    return true;
  if (errno != EWOULDBLOCK) fail_to("lock");
  return false;
}

void File::lock_range(ByteRange range) {
  struct flock lock = range_lock(F_WRLCK, range);
  if (TEMP_FAILURE_RETRY(fcntl(descriptor_, F_OFD_SETLKW, &lock)) != 0) fail_to("lock");
}

void File::unlock_range(ByteRange range) noexcept {
  struct flock lock = range_lock(F_UNLCK, range);
  invariant(fcntl(descriptor_, F_OFD_SETLK, &lock) == 0, "a whole lock can be given up");
}

std::optional<ByteRange> File::find_lock(ByteRange range) {
  struct flock lock = range_lock(F_WRLCK, range);
  if (fcntl(descriptor_, F_OFD_GETLK, &lock) != 0) fail_to("list the locks of");
  if (lock.l_type == F_UNLCK) return std::nullopt;
  // A length of zero stands for all the rest.
  return ByteRange{lock.l_start, lock.l_len != 0 ? lock.l_len : range.end() - lock.l_start};
}

void File::fail_to(std::string_view action) const {
  const int code = errno;
  fail_device("cannot {} {}: {}{}", action, path_.string(), describe_errno(code),
              code == EACCES || code == EPERM ? "; run as root" : "");
}

std::unique_ptr<File> Kernel::open(const std::string& path, int flags) {
  return std::make_unique<File>(locate(path), flags);
}

std::unique_ptr<File> Kernel::adopt(Descriptor descriptor, const std::string& path) {
  return std::make_unique<File>(locate(path), std::move(descriptor));
}

#ifdef __aarch64__

bool Kernel::can_flush_cache() const { return true; }

void Kernel::flush_cache(std::span<std::byte> bytes) {
  std::uint64_t cache_type = 0;
  asm volatile("mrs %0, ctr_el0" : "=r"(cache_type));
  // DminLine: the logarithm of the words in the shortest line of any data cache.
  const std::uintptr_t line_bytes = std::uintptr_t{4} << (cache_type >> 16 & 0xf);
  const auto begin = reinterpret_cast<std::uintptr_t>(bytes.data());
  device_barrier();
  for (auto line = begin - begin % line_bytes; line < begin + bytes.size(); line += line_bytes) {
    asm volatile("dc civac, %0" : : "r"(line) : "memory");
  }
  device_barrier();
}

#else

bool Kernel::can_flush_cache() const { return false; }

void Kernel::flush_cache(std::span<std::byte> /*bytes*/) {
  invariant(false, "only a CPU that can flush its caches is asked to");
}

#endif

void Kernel::renew_folder(const std::string& path) {
  const fs::path folder = locate(path);
  std::error_code error;
  fs::remove(folder, error);
  if (!error) fs::create_directory(folder, error);
  if (error) fail_device("cannot make {}: {}", folder.string(), error.message());
}

bool Kernel::exists(const std::string& path) const {
  std::error_code ignored;
  return fs::exists(locate(path), ignored);
}

std::vector<std::string> Kernel::list(const std::string& path) const {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(locate(path), ignored)) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::string Kernel::read_text(const std::string& path) {
  // Files in sysfs and procfs don't know their size.
  const auto file = open(path, O_RDONLY);
  std::string text;
  std::array<char, 4096> chunk;
  while (const std::size_t size = file->read(std::as_writable_bytes(std::span(chunk)))) {
    text.append(chunk.data(), size);
  }
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

std::uint64_t Kernel::read_number(const std::string& path) {
  const std::string text = read_text(path);
  char* end = nullptr;
  const std::uint64_t number = std::strtoull(text.c_str(), &end, 0);
  if (text.empty() || *end != '\0') fail_device("{} holds '{}', not a number", path, text);
  return number;
}

void Kernel::write_text(const std::string& path, std::string_view text) {
  open(path, O_WRONLY | O_TRUNC)->write_text(text);
}

bool Kernel::is_compatible(const std::string& node, std::string_view name) {
  const std::string path = node + "/compatible";
  // Each string in the list ends with a zero byte.
  return exists(path) &&
         ('\0' + read_text(path)).find('\0' + std::string(name) + '\0') != std::string::npos;
}

}  // namespace ferrule::board
