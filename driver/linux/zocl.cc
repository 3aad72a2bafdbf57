// Buffer objects from zocl, the DRM driver on PYNQ and Kria images, which takes them from the
// kernel's CMA pool.
//
// Checked against zynq_ioctl.h, zocl_bo.c, zocl_bo.h and zocl_drv.c in Xilinx's XRT.

#include <fcntl.h>
#include <sys/ioctl.h>

#include <cerrno>
#include <system_error>

#include "base/descriptor.h"
#include "base/error.h"
#include "driver/linux/dma.h"

namespace ferrule::board {
namespace {

// Each request has the same layout on 32-bit and 64-bit ARM.

struct Create {
  static constexpr int number = 0;
  std::uint64_t size_bytes = 0;
  std::uint32_t handle = 0;
  std::uint32_t flags = 0;
};

struct Map {
  static constexpr int number = 3;
  std::uint32_t handle = 0;
  std::uint32_t padding = 0;
  std::uint64_t offset = 0;
};

enum class SyncDirection : std::uint32_t { to_device, to_host };

struct Sync {
  static constexpr int number = 4;
  std::uint32_t handle = 0;
  SyncDirection direction = SyncDirection::to_device;
  std::uint64_t offset = 0;
  std::uint64_t size_bytes = 0;
};

struct Info {
  static constexpr int number = 5;
  std::uint32_t handle = 0;
  std::uint32_t flags = 0;
  std::uint64_t size_bytes = 0;
  std::uint64_t bus_address = 0;
};

/// Without this flag the CPU's mapping is uncached, and slow to read.
constexpr std::uint32_t cacheable = 1U << 24;

/// Gives zero or the errno.
template <typename Request>
int try_call(File& file, Request& request) {
  constexpr int first_driver_command = 0x40;
  return file.control(_IOWR('d', first_driver_command + Request::number, Request), &request);
}

void check(int error, std::string_view action) {
  if (error == 0) return;
  fail_device("zocl cannot {} DMA memory: {}", action, describe_errno(error));
}

/// Each buffer has a file of its own, and closing that frees it.
class Buffer final : public driver::DmaMemory {
 public:
  Buffer(std::unique_ptr<File> file, std::uint32_t handle, std::size_t size_bytes)
      : file_(std::move(file)), handle_(handle) {
    Info info{.handle = handle};
    check(try_call(*file_, info), "describe");
    bus_address_ = info.bus_address;
    Map map{.handle = handle};
    check(try_call(*file_, map), "map");
    mapping_ = file_->map(map.offset, size_bytes);
  }

  std::uint64_t bus_address() const override { return bus_address_; }

  std::span<std::byte> bytes() override {
    return {mapping_.get(), mapping_.get_deleter().size_bytes};
  }

  void sync_to_device(std::int64_t offset, std::int64_t size_bytes) override {
    sync(SyncDirection::to_device, offset, size_bytes);
  }
  void sync_to_host(std::int64_t offset, std::int64_t size_bytes) override {
    sync(SyncDirection::to_host, offset, size_bytes);
  }

 private:
  void sync(SyncDirection direction, std::uint64_t offset, std::uint64_t size_bytes) {
    if (size_bytes == 0) return;
    Sync request{handle_, direction, offset, size_bytes};
    check(try_call(*file_, request), "synchronise");
  }

  std::unique_ptr<File> file_;
  std::uint32_t handle_;
  std::uint64_t bus_address_ = 0;
  Mapping mapping_;
};

class Zocl final : public DmaAllocator {
 public:
  Zocl(Kernel& kernel, std::string path) : kernel_(kernel), path_(std::move(path)) {}

  std::string name() const override { return "zocl at " + path_; }

  std::int64_t available_bytes() override { return free_cma_bytes(kernel_); }

  std::unique_ptr<driver::DmaMemory> allocate(std::int64_t size_bytes) override {
    auto file = kernel_.open(path_, O_RDWR);
    Create request{.size_bytes = static_cast<std::uint64_t>(size_bytes), .flags = cacheable};
    const int error = try_call(*file, request);
    if (error == ENOMEM) fail_to_allocate(size_bytes, cma_remedy);
    check(error, "allocate");
    return std::make_unique<Buffer>(std::move(file), request.handle, size_bytes);
  }

 private:
  Kernel& kernel_;
  std::string path_;
};

}  // namespace

std::unique_ptr<DmaAllocator> open_zocl(Kernel& kernel) {
  for (const std::string& device : kernel.list("/sys/class/drm")) {
    if (device.starts_with("renderD") &&
        kernel.is_compatible("/sys/class/drm/" + device + "/device/of_node", "xlnx,zocl")) {
      return std::make_unique<Zocl>(kernel, "/dev/dri/" + device);
    }
  }
  return nullptr;
}

}  // namespace ferrule::board
