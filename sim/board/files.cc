#include "sim/board/files.h"

#include <fstream>
#include <string>

#include "base/error.h"
#include "base/file.h"
#include "hw/boards/wiring.h"

namespace ferrule::sim {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

/// A device-tree property of one big-endian cell.
std::string cell(std::uint32_t value) {
  std::string bytes;
  for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(value >> shift);
  return bytes;
}

void put_physical_memory(const fs::path& root, BoardModel model) {
  put_file(root, "/dev/mem", "", std::uint64_t{1} << 32);
  std::fstream memory(root / "dev/mem", std::ios::in | std::ios::out | std::ios::binary);
  for (const auto& [address, value] : chip_registers(model)) {
    memory.seekp(address).write(reinterpret_cast<const char*>(&value), sizeof value);
  }
  require(memory.flush().good(), "cannot write to {}", root.string());
}

}  // namespace

void put_file(const fs::path& root, std::string_view path, std::string_view contents,
              std::uint64_t size_bytes) {
  const fs::path file = root / path.substr(1);
  fs::create_directories(file.parent_path());
  write_file(file, contents);
  if (size_bytes > contents.size()) fs::resize_file(file, size_bytes);
}

std::map<std::uint32_t, std::uint32_t> chip_registers(BoardModel model) {
  // IO_PLL_CTRL multiplies by 20, and FPGA0_CLK_CTRL divides by 5 and 4.
  if (model == BoardModel::pynq_z2) return {{0xf800'0108, 0x0001'4000}, {0xf800'0170, 0x0040'0500}};
  // IOPLL_CTRL multiplies by 60 and halves, PL0_REF_CTRL divides by 20, and AXI_FS has 128-bit
  // ports.
  return {{0xff5e'0020, 0x0001'3c00}, {0xff5e'00c0, 0x0101'1400}, {0xfd61'5000, 0x0a00}};
}

void put_chip_files(const fs::path& root, BoardModel model) {
  const fs::path tree = root / "sys/firmware/devicetree/base";
  if (model == BoardModel::pynq_z2) {
    put_file(tree, "/compatible", "xlnx,zynq-7000\0"sv);
    put_file(tree, "/axi/slcr@f8000000/clkc@100/ps-clk-frequency", cell(50'000'000));
  } else {
    put_file(tree, "/compatible", "xlnx,zynqmp-smk-k26\0xlnx,zynqmp\0"sv);
    put_file(tree, "/pss_ref_clk/clock-frequency", cell(33'333'333));
  }
  put_physical_memory(root, model);
  put_file(root, "/sys/class/fpga_manager/fpga0/state", "operating\n");
  put_file(root, "/sys/class/fpga_manager/fpga0/flags", "0\n");
  put_file(root, "/sys/class/fpga_manager/fpga0/firmware", "");
  fs::create_directories(root / "lib/firmware");
  fs::create_directories(root / "run");
}

void put_uio_files(const fs::path& root, BoardModel model, std::string_view device) {
  const boards::Wiring& wiring = model == BoardModel::pynq_z2 ? boards::pynq_z2 : boards::kv260;
  const fs::path attributes = root / "sys/class/uio" / device;
  put_file(attributes, "/name", "fabric\n");
  put_file(attributes, "/maps/map0/addr", fmt::format("{:#010x}\n", wiring.register_address));
  put_file(root, fmt::format("/dev/{}", device), "", 0x1'0000);
}

void put_udmabuf_files(const fs::path& root, std::uint64_t bus_address, std::int64_t size_bytes) {
  const fs::path attributes = root / "sys/class/u-dma-buf/udmabuf0";
  put_file(attributes, "/phys_addr", fmt::format("{:#018x}\n", bus_address));
  put_file(attributes, "/size", fmt::format("{}\n", size_bytes));
  put_file(attributes, "/sync_for_device", "");
  put_file(attributes, "/sync_for_cpu", "");
  put_file(root, "/dev/udmabuf0", "", size_bytes);
}

}  // namespace ferrule::sim
