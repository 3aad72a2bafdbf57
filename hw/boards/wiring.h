// Where the core sits in each board. The driver checks the kernel's devices against this, and the
// Vivado scripts are given it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ferrule::boards {

/// The span of the register block, which is one page.
inline constexpr std::uint32_t register_bytes = 4096;

/// The width of the processor's port to the registers.
inline constexpr int register_port_bits = 32;

/// Which of the processor's four high-performance ports one of the core's `ports` uses. Two use HP0
/// and HP2, which on both chips have separate ways into the DRAM controller.
constexpr std::int64_t processor_port(std::int64_t port, std::int64_t ports) {
  return port * 4 / ports;
}

struct Wiring {
  std::string_view board;
  std::uint32_t register_address = 0;  ///< The start of the processor's first port to the fabric.
  std::int64_t widest_port_bytes = 0;  ///< Of a high-performance port to memory.
  std::string_view
      activation_ram_style;  ///< The core's parameter, as Vivado's `ram_style` takes it.
};

/// PYNQ's images have a UIO device at each of these addresses.
inline constexpr Wiring pynq_z2{"pynq-z2", 0x4000'0000, 8, "block"};
// The kv260 target's buffers exceed the K26's block RAM, so the activations go to UltraRAM.
inline constexpr Wiring kv260{"kv260", 0xa000'0000, 16, "ultra"};

inline constexpr std::array wirings = {pynq_z2, kv260};

}  // namespace ferrule::boards
