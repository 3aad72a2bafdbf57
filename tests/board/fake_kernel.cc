#include "tests/board/fake_kernel.h"

#include <fcntl.h>

#include <cerrno>
#include <fstream>

#include "hw/isa/registers.h"
#include "hw/isa/table.h"

namespace ferrule::testing {
namespace {

using namespace std::string_literals;

constexpr const char* heap_buffer_path = "/dmabuf";
constexpr std::string_view meminfo =
    "MemFree:  300000 kB\nCmaTotal:  131072 kB\nCmaFree:     2048 kB\n";

template <typename T>
T& at(void* argument, std::size_t offset) {
  return *reinterpret_cast<T*>(static_cast<char*>(argument) + offset);
}

class FakeFile : public board::File {
 public:
  FakeFile(FakeKernel& kernel, std::string path, int flags)
      : File(kernel.root() / path.substr(1), flags), kernel_(kernel), path_(std::move(path)) {
    sync_ = (flags & O_SYNC) == O_SYNC;
  }

  FakeFile(FakeKernel& kernel, Descriptor descriptor)
      : File(heap_buffer_path, std::move(descriptor)), kernel_(kernel), path_(heap_buffer_path) {}

  ~FakeFile() override {
    if (path_.starts_with("/dev/dri")) record("close {}", path_);
  }

  std::size_t read(std::span<std::byte> buffer) override {
    if (kernel_.fails("read")) fail_device("cannot read {}", path_);
    if (!path_.starts_with("/dev/uio")) return File::read(buffer);
    record("read {} {} bytes", path_, buffer.size());
    return buffer.size();
  }

  /// Only the page map is read this way.
  void read_at(std::uint64_t offset, std::span<std::byte> buffer) override {
    if (kernel_.fails("pread")) fail_device("cannot read {}", path_);
    const std::uint64_t first =
        offset / 8 - reinterpret_cast<std::uintptr_t>(kernel_.heap_buffer) / 4096;
    for (std::size_t i = 0; i < buffer.size() / 8; ++i) {
      at<std::uint64_t>(buffer.data(), 8 * i) = kernel_.pagemap_entry(first + i);
    }
  }

  void write(std::span<const std::byte> data) override {
    if (kernel_.fails("write")) fail_device("cannot write {}", path_);
    const std::string text(reinterpret_cast<const char*>(data.data()), data.size());
    if (path_.starts_with("/dev/uio")) {
      record("write {} {}", path_, text == "\1\0\0\0"s ? "1" : "something else");
    } else if (path_.starts_with("/sys")) {
      record("write {} {}", path_, text);
      if (path_.ends_with("/firmware") && kernel_.refuses_bitstreams) fail_device("I/O error");
      if (path_.ends_with("/path") && kernel_.core_in_overlay) {
        kernel_.add_core(*kernel_.core_in_overlay);
      }
    } else {
      File::write(data);
    }
  }

  bool wait_readable(std::chrono::microseconds timeout) override {
    record("poll {} {} us", path_, timeout.count());
    if (kernel_.while_waiting) kernel_.while_waiting();
    return kernel_.interrupt_wired;
  }

  int control(std::uint32_t request, void* argument) override {
    using U32 = std::uint32_t;
    using U64 = std::uint64_t;
    if (kernel_.fails("ioctl")) return ENOMEM;
    switch (request) {
      case 0xc010'6440:
        record("CREATE_BO size {} flags {:#x}", at<U64>(argument, 0), at<U32>(argument, 12));
        at<U32>(argument, 8) = 7;
        return kernel_.create_error;
      case 0xc010'6443:
        record("MAP_BO handle {}", at<U32>(argument, 0));
        at<U64>(argument, 8) = 0x1'0000'0000;
        return 0;
      case 0xc018'6444:
        record("SYNC_BO handle {} direction {} offset {} size {}", at<U32>(argument, 0),
               at<U32>(argument, 4), at<U64>(argument, 8), at<U64>(argument, 16));
        return 0;
      case 0xc018'6445:
        record("INFO_BO handle {}", at<U32>(argument, 0));
        at<U64>(argument, 16) = 0x8'1690'0000;
        return 0;
      case 0xc018'4800:
        record("ALLOC {} size {} fd {} flags {:#x} {}", path_, at<U64>(argument, 0),
               at<U32>(argument, 8), at<U32>(argument, 12), at<U64>(argument, 16));
        if (kernel_.create_error != 0) return kernel_.create_error;
        at<int>(argument, 8) =
            ::open((kernel_.root().string() + heap_buffer_path).c_str(), at<int>(argument, 12));
        return 0;
      default: return ENOTTY;
    }
  }

  board::Mapping map(std::uint64_t offset, std::size_t size_bytes) override {
    if (kernel_.fails("mmap")) fail_device("cannot map {}", path_);
    if (path_ != "/dev/mem" || !sync_) {
      record("map {} at {:#x} size {}{}", path_, offset, size_bytes, sync_ ? " uncached" : "");
    }
    board::Mapping mapping = File::map(offset, size_bytes);
    if (path_ == heap_buffer_path) kernel_.heap_buffer = mapping.get();
    return mapping;
  }

 private:
  template <typename... Args>
  void record(fmt::format_string<Args...> format, Args&&... args) {
    kernel_.calls.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  FakeKernel& kernel_;
  std::string path_;
  bool sync_ = false;
};

}  // namespace

FakeKernel::FakeKernel(sim::BoardModel model) : Kernel(path()), model_(model) {
  sim::put_chip_files(root(), model);
}

std::unique_ptr<board::File> FakeKernel::open(const std::string& path, int flags) {
  if (fails("open")) fail_device("cannot open {}", path);
  return std::make_unique<FakeFile>(*this, path, flags);
}

std::unique_ptr<board::File> FakeKernel::adopt(Descriptor descriptor, const std::string& /*path*/) {
  return std::make_unique<FakeFile>(*this, std::move(descriptor));
}

void FakeKernel::flush_cache(std::span<std::byte> bytes) {
  calls.push_back(fmt::format("flush offset {} size {}", bytes.data() - heap_buffer, bytes.size()));
}

bool FakeKernel::fails(std::string_view call) {
  if (calls_until_failure == 0) return false;
  if (--calls_until_failure > 0) return false;
  failed_call = call;
  return true;
}

std::vector<std::string> FakeKernel::held_in(const std::string& folder) const {
  namespace fs = std::filesystem;
  std::vector<std::string> held;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    held.push_back(fs::read_symlink(entry.path(), closed).string());
  }
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);) held.push_back(line);
  const std::string prefix = fs::weakly_canonical(locate(folder)).string();
  std::erase_if(held, [&](const std::string& line) { return line.find(prefix) == line.npos; });
  return held;
}

void FakeKernel::renew_folder(const std::string& path) {
  calls.push_back("renew " + path);
  Kernel::renew_folder(path);
  put(path + "/path", "");
}

void FakeKernel::put(const std::string& path, std::string_view contents, std::uint64_t size_bytes) {
  sim::put_file(root(), path, contents, size_bytes);
}

void FakeKernel::remove(const std::string& path) { std::filesystem::remove_all(locate(path)); }

void FakeKernel::add_core(const isa::Hardware& hardware) {
  // PYNQ's image has another device before the one that matters.
  put("/sys/class/uio/uio0/name", "audio-codec-ctrl\n");
  sim::put_uio_files(root(), model_, "uio1");
  poke("/dev/uio1", 0, isa::identity);
  poke("/dev/uio1", 4, hardware.isa);
  poke("/dev/uio1", static_cast<int>(isa::Register::array_clock_good), 1);
  for (std::size_t i = 0; i < isa::parameters.size(); ++i) {
    poke("/dev/uio1", isa::parameters_offset + 4 * i, hardware.*isa::parameters.at(i).member);
  }
}

void FakeKernel::add_zocl() {
  put("/sys/class/drm/card0/device/of_node/compatible", "xlnx,zocl\0"s);
  put("/sys/class/drm/renderD128/device/of_node/compatible", "arm,mali-400\0"s);
  put("/sys/class/drm/renderD129/device/of_node/compatible", "xlnx,zocl\0"s);
  put("/dev/dri/renderD129", "", 0x1'0010'0000);
  put("/proc/meminfo", meminfo);
}

void FakeKernel::add_dma_heap(const std::string& name) {
  put("/dev/dma_heap/" + name, "");
  put(heap_buffer_path, "", 0x10'0000);
  put("/proc/self/pagemap", "");
  put("/proc/meminfo", meminfo);
}

std::uint32_t FakeKernel::peek(const std::string& path, std::uint64_t offset) {
  std::uint32_t value = 0;
  std::ifstream(locate(path), std::ios::binary)
      .seekg(static_cast<std::streamoff>(offset))
      .read(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

void FakeKernel::poke(const std::string& path, std::uint64_t offset, std::uint32_t value) {
  std::fstream(locate(path), std::ios::in | std::ios::out | std::ios::binary)
      .seekp(static_cast<std::streamoff>(offset))
      .write(reinterpret_cast<const char*>(&value), sizeof value);
}

Bytes make_bit_file(const std::string& part) {
  const auto field = [](char tag, const std::string& text) {
    return std::string{tag, 0, static_cast<char>(text.size() + 1)} + text + '\0';
  };
  const std::string file = "\0\x09\x0f\xf0\x0f\xf0\x0f\xf0\x0f\xf0\0\0\x01"s +
                           field('a', "top;UserID=0XFFFFFFFF") + field('b', part) +
                           field('c', "2024/01/01") + field('d', "12:00:00") +
                           "e\0\0\0\x0c\xff\xff\xff\xff\xaa\x99\x55\x66\x01\x02\x03\x04"s;
  const auto bytes = std::as_bytes(std::span(file));
  return {bytes.begin(), bytes.end()};
}

}  // namespace ferrule::testing
