// The processing system's side of the FPGA: its first fabric clock, and the widths of its ports.
// The boot loader sets both for some other design, and a bitstream doesn't change them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "driver/linux/kernel.h"
#include "driver/linux/registers.h"
#include "hw/boards/wiring.h"

namespace ferrule::board {

struct ChipFamily;

/// Tells whether the clock or the ports have been set otherwise since `Chip::watch_settings`, as a
/// tool that loads another design usually does. Asking makes no system call.
class SettingsWatch {
 public:
  bool changed() const;

 private:
  friend class Chip;

  struct Setting {
    RegisterPage page;
    std::uint32_t offset, mask, value;
  };

  std::vector<Setting> settings_;
};

class Chip {
 public:
  /// Reads the device tree alone. Throws unless it describes a Zynq-7000 or Zynq UltraScale+.
  explicit Chip(Kernel& kernel);

  std::string_view name() const;
  const boards::Wiring& wiring() const;

  /// The device-tree overlay in the firmware folder that adds the core, or empty if the board
  /// boots with it.
  std::string_view overlay() const;

  /// Refuses a bitstream's part, or a memory port's width, that this family doesn't have.
  void require_part(std::string_view part) const;
  void require_port(std::int64_t bus_bytes) const;

  /// Throws, with the remedy, if the clock is stopped. Unknown unless it comes from the I/O PLL.
  std::optional<double> clock_mhz() const;

  /// Starts the clock at the fastest rate that doesn't exceed `limit_mhz`, and gives that.
  double set_clock(double limit_mhz) const;

  /// Makes the high-performance ports of a core with this many `bus_bytes` wide, and sets the
  /// registers' port. The design must be clocking those ports.
  void set_port_widths(std::int64_t bus_bytes, std::int64_t ports) const;

  SettingsWatch watch_settings() const;

 private:
  double pll_mhz() const;

  Kernel& kernel_;
  const ChipFamily& family_;
};

/// Allows for crystals that are given as 33.333 MHz and the like.
constexpr bool exceeds(double mhz, double limit_mhz) { return mhz > limit_mhz * 1.001; }

}  // namespace ferrule::board
