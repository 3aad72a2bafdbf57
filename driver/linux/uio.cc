#include "driver/linux/uio.h"

#include <fcntl.h>

#include "base/error.h"
#include "driver/linux/chip.h"

namespace ferrule::board {
namespace {

std::string find_or_fail(Kernel& kernel) {
  const std::optional<std::string> path = Uio::find(kernel);
  if (!path) {
    fail_device(
        "there is no UIO device named 'fabric'; on a KV260 `ferrule program` adds it, and "
        "elsewhere the device tree needs that node. Its driver must be told to take it, too: boot "
        "with uio_pdrv_genirq.of_id=generic-uio");
  }
  // Reading where the design has no registers can hang the CPU.
  const std::uint64_t expected = Chip(kernel).wiring().register_address;
  const std::uint64_t address = kernel.read_number(
      fmt::format("/sys/class/uio/{}/maps/map0/addr", path->substr(path->rfind('/') + 1)));
  if (address != expected) {
    fail_device(
        "the UIO device 'fabric' is at {:#x}, but the core's registers are at {:#x}; correct its "
        "`reg` in the device tree",
        address, expected);
  }
  return *path;
}

}  // namespace

std::optional<std::string> Uio::find(Kernel& kernel) {
  for (const std::string& device : kernel.list("/sys/class/uio")) {
    // Some kernels add the node's address to its name.
    const std::string name = kernel.read_text("/sys/class/uio/" + device + "/name");
    if (name.substr(0, name.find('@')) == "fabric") return "/dev/" + device;
  }
  return std::nullopt;
}

// An offset of n pages selects the device's nth region.
Uio::Uio(Kernel& kernel)
    : path_(find_or_fail(kernel)), file_(kernel.open(path_, O_RDWR)), registers_(*file_, 0) {}

bool Uio::wait_for_interrupt(std::chrono::microseconds timeout) {
  // The kernel masks the line whenever it fires. It is a level, so unmasking it late loses nothing.
  const std::int32_t unmask = 1;
  file_->write(std::as_bytes(std::span(&unmask, 1)));
  if (!file_->wait_readable(timeout)) return false;
  std::int32_t count = 0;
  file_->read(std::as_writable_bytes(std::span(&count, 1)));
  return true;
}

}  // namespace ferrule::board
