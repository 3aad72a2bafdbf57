// The FPGA of a QEMU machine whose RAM is a shared file: the RTL, in a process of its own.
//
// The core's registers are mirrored in a page of that RAM which the guest's kernel doesn't use, and
// its DMA goes straight to the guest's CMA pool. Its interrupt is set pending in the guest's
// interrupt controller through QEMU's qtest protocol, which this program speaks on its standard
// input and output. It ends when QEMU does.

#include <fcntl.h>

#include <chrono>
#include <csignal>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include "base/error.h"
#include "hw/boards/wiring.h"
#include "hw/targets/target.h"
#include "sim/board/files.h"
#include "sim/board/fpga.h"
#include "sim/rtl/platform.h"

namespace ferrule::sim {
namespace {

// QEMU's machine `virt`.
constexpr std::uint64_t ram_address = 0x4000'0000;
constexpr std::uint64_t gic_set_pending = 0x0800'0200, gic_clear_pending = 0x0800'0280;

/// The GIC numbers shared interrupts from 32, where the device tree starts from 0.
constexpr int first_shared_interrupt = 32;

/// False once QEMU has gone.
///
/// A wire would stay high until this process saw the acknowledgement, and meanwhile the guest could
/// take any number of interrupts. A pending bit is cleared by the guest's taking it, so each
/// interrupt follows a fresh look at the core.
bool set_pending(int interrupt, bool pending) {
  const std::uint64_t word =
      (pending ? gic_set_pending : gic_clear_pending) + interrupt / 32 * 4ULL;
  std::cout << fmt::format("writel {:#x} {:#x}\n", word, 1U << interrupt % 32) << std::flush;
  std::string reply;
  if (!std::getline(std::cin, reply)) return false;
  require(reply == "OK", "QEMU answered '{}' to a write to its interrupt controller", reply);
  return true;
}

void serve_qemu(const std::vector<std::string>& arguments) {
  require(arguments.size() == 4, "usage: qemu_fpga RAM_FILE POOL_ADDRESS POOL_BYTES INTERRUPT");
  board::File ram(arguments[0], O_RDWR);
  const std::uint64_t pool_address = std::stoull(arguments[1]);
  const std::size_t pool_bytes = std::stoull(arguments[2]);
  const int interrupt = first_shared_interrupt + std::stoi(arguments[3]);

  for (const auto& [address, value] : chip_registers(BoardModel::kv260)) {
    const std::uint32_t offset = address % board::RegisterPage::size_bytes;
    board::RegisterPage(ram, address - offset - ram_address).write(offset, value);
  }
  const board::Mapping pool = ram.map(pool_address - ram_address, pool_bytes);
  const board::RegisterPage registers(ram, boards::kv260.register_address - ram_address);
  VirtualFpga fpga(make_rtl_platform(*find_target("kv260").hardware, {},
                                     {pool_address, {pool.get(), pool_bytes}}));
  fpga.publish_all(registers);

  while (set_pending(interrupt, fpga.run(registers, {}))) {
    if (fpga.is_idle()) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace
}  // namespace ferrule::sim

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);  // QEMU may end between a reply and the next command.
  try {
    ferrule::sim::serve_qemu({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "qemu_fpga: " << error.what() << '\n';
    return 1;
  }
}
