// What a board's kernel shows in its file system, as plain files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string_view>

namespace ferrule::sim {

enum class BoardModel { pynq_z2, kv260 };

/// Writes `contents` at an absolute path of the board's, making its folders. The file is then
/// extended with zeros, which take no room, to `size_bytes`.
void put_file(const std::filesystem::path& root, std::string_view path, std::string_view contents,
              std::uint64_t size_bytes = 0);

/// The processor's registers that aren't zero, by address: a 1 GHz I/O PLL drives the fabric at
/// 50 MHz.
std::map<std::uint32_t, std::uint32_t> chip_registers(BoardModel model);

/// The device tree, the FPGA manager with a design loaded, and /dev/mem with `chip_registers`.
void put_chip_files(const std::filesystem::path& root, BoardModel model);

/// The UIO device of this name, such as "uio0", as the one for the core.
void put_uio_files(const std::filesystem::path& root, BoardModel model, std::string_view device);

void put_udmabuf_files(const std::filesystem::path& root, std::uint64_t bus_address,
                       std::int64_t size_bytes);

}  // namespace ferrule::sim
