#include "base/file.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "base/descriptor.h"
#include "base/error.h"

namespace ferrule {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

[[noreturn]] void fail_to(std::string_view verb, const fs::path& path) {
  const std::string cause = describe_errno();
  fail("cannot {} {}: {}", verb, path.string(), cause);
}

template <typename Container>
Container read_all(const fs::path& path, std::int64_t max_bytes) {
  const auto size = static_cast<std::size_t>(checked_file_size(path, max_bytes));
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) fail_to("read", path);
  Container contents(size, {});
  require(size == 0 || std::fread(contents.data(), size, 1, file.get()) == 1,
          "cannot read {}: it ended early", path.string());
  return contents;
}

}  // namespace

std::int64_t checked_file_size(const fs::path& path, std::int64_t max_bytes) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  require(error != std::errc::not_supported,
          "cannot read {}: it is a pipe or a device; save it to a file first", path.string());
  require(!error, "cannot read {}: {}", path.string(), error.message());
  require(std::cmp_less_equal(size, max_bytes),
          "{} has {} bytes, past the limit of {} for a file of its kind", path.string(), size,
          max_bytes);
  return static_cast<std::int64_t>(size);
}

Bytes read_file(const fs::path& path, std::int64_t max_bytes) {
  return read_all<Bytes>(path, max_bytes);
}

std::string read_text_file(const fs::path& path, std::int64_t max_bytes) {
  auto text = read_all<std::string>(path, max_bytes);
  require(!text.starts_with("\xff\xfe") && !text.starts_with("\xfe\xff"),
          "{} is in UTF-16; save it as UTF-8", path.string());
  if (constexpr std::string_view mark = "\xef\xbb\xbf"; text.starts_with(mark)) {
    text.erase(0, mark.size());
  }
  return text;
}

fs::path follow_links(const fs::path& path) {
  constexpr int max_links = 40;  // As in Linux.
  fs::path real = path;
  std::error_code ignored;
  for (int links = 0; is_symlink(real, ignored); ++links) {
    require(links < max_links, "cannot write {}: {}", path.string(), describe_errno(ELOOP));
    real = real.parent_path() / fs::read_symlink(real);
  }
  // A link in /proc may lead to a file that has no name, and then its text is no path.
  require(exists(real, ignored) || !exists(path, ignored),
          "cannot write {}: it leads to a file without a name", path.string());
  return real;
}

FileBatch::~FileBatch() {
  for (const Staged& file : staged_) std::remove(file.partial.c_str());
}

void FileBatch::add(const fs::path& path, std::span<const std::byte> contents) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  // Renaming over a device or a pipe would replace it rather than write to it.
  require(!exists(status) || is_regular_file(status), "cannot write {}: it isn't a regular file",
          path.string());

  const fs::path real = follow_links(path);
  staged_.push_back({real, fmt::format("{}.{}.partial", real.string(), gettid())});
  const File file(std::fopen(staged_.back().partial.c_str(), "wbe"));
  const bool written =
      file &&
      (contents.empty() || std::fwrite(contents.data(), contents.size(), 1, file.get()) == 1) &&
      std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0;
  if (!written) fail_to("write", path);
}

void FileBatch::add(const fs::path& path, std::string_view text) {
  add(path, std::as_bytes(std::span(text)));
}

void FileBatch::commit() {
  for (const auto& [path, partial] : staged_) {
    if (std::rename(partial.c_str(), path.c_str()) != 0) fail_to("write", path);
  }
  staged_.clear();
}

void write_file(const fs::path& path, std::span<const std::byte> contents) {
  FileBatch batch;
  batch.add(path, contents);
  batch.commit();
}

void write_file(const fs::path& path, std::string_view text) {
  write_file(path, std::as_bytes(std::span(text)));
}

}  // namespace ferrule
