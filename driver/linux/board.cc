#include "driver/linux/board.h"

#include <algorithm>
#include <cmath>
#include <thread>

#include "base/error.h"
#include "base/signals.h"
#include "driver/linux/bitstream.h"
#include "driver/linux/chip.h"
#include "driver/linux/fpga_manager.h"
#include "driver/linux/platform.h"
#include "driver/linux/prerequisites.h"
#include "driver/linux/uio.h"

namespace ferrule::board {
namespace {

/// For a design whose own limit is unknown. It is a fraction of the slowest preset's.
constexpr double safe_clock_mhz = 10;

/// Kria's PYNQ installer applies an overlay like ours, and then that one serves.
void add_devices(Kernel& kernel, const Chip& chip, std::chrono::milliseconds timeout) {
  if (chip.overlay().empty() || Uio::find(kernel)) return;
  apply_overlay(kernel, chip.overlay());
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!Uio::find(kernel) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

void require_unchanged(const SettingsWatch& settings) {
  if (settings.changed()) driver::fail_replaced("its clock or its ports' widths have changed");
}

/// Otherwise slows the clock, which may be too fast for that design.
void require_loaded(const Chip& chip, double clock_mhz, const isa::Hardware& target,
                    const isa::Hardware& loaded) {
  for (const isa::Parameter& parameter : isa::parameters) {
    if (target.*parameter.member == loaded.*parameter.member) continue;
    const double slowed_mhz = chip.set_clock(std::min(clock_mhz, safe_clock_mhz));
    fail(
        "the bitstream has {} = {}, but the target has {}, so its clock is held to {:.1f} MHz; "
        "program it again with its own --target",
        parameter.name, loaded.*parameter.member, target.*parameter.member, slowed_mhz);
  }
}

std::string describe(const isa::Hardware& hardware, double clock_mhz) {
  const std::string ports =
      hardware.ports == 1 ? fmt::format("a {}-bit port", 8 * hardware.bus_bytes)
                          : fmt::format("{} {}-bit ports", hardware.ports, 8 * hardware.bus_bytes);
  return fmt::format("a {0}x{0} array with {1}{2}, at {3:.1f} MHz{4}", hardware.lanes, ports,
                     hardware.isa > 1 ? fmt::format(" and ISA {}", hardware.isa) : "", clock_mhz,
                     hardware.array_clock_ratio > 1
                         ? fmt::format(", and {:.1f} in the array", 2 * clock_mhz)
                         : "");
}

}  // namespace

class Board::SharedAccelerator final : public Accelerator {
 public:
  SharedAccelerator(std::shared_ptr<Ownership> ownership, const driver::Options& options)
      : ownership_(std::move(ownership)) {
    const Ownership::Turn turn(*ownership_);
    auto platform = open_platform(ownership_->kernel());
    platform_ = platform.get();
    driver_ = driver::open(std::move(platform), options);
    // The design may have been loaded by another tool, which left the ports as it found them.
    const Chip chip(ownership_->kernel());
    chip.require_port(hardware().bus_bytes);
    chip.set_port_widths(hardware().bus_bytes, hardware().ports);
    settings_ = chip.watch_settings();
  }

  const isa::Hardware& hardware() const override { return driver_->hardware(); }

  std::unique_ptr<DeviceMemory> allocate(std::int64_t size_bytes) override {
    const Ownership::Turn turn(*ownership_);
    return driver_->allocate(size_bytes);
  }

  std::optional<isa::Counters> run(DeviceMemory& aperture, const Program& program) override {
    const Ownership::Turn turn(*ownership_);
    require_same_design();
    // If the process ended now, the kernel could give away memory that the core is writing.
    const DeferredSignals until_the_end;
    return driver_->run(aperture, program);
  }

  /// The lock binds Ferrule alone, so PYNQ or xmutil may have loaded a design at any time. The
  /// FPGA's own registers come last, since reading those of another design can hang the CPU.
  void require_same_design() const {
    require_configured(ownership_->kernel());
    require_unchanged(settings_);
    driver::require_core(*platform_, hardware());
  }

 private:
  std::shared_ptr<Ownership> ownership_;
  std::unique_ptr<Accelerator> driver_;
  driver::Platform* platform_ = nullptr;  ///< The driver's.
  SettingsWatch settings_;
};

Board::Board(std::shared_ptr<Kernel> kernel, const BoardOptions& options)
    : ownership_(std::make_shared<Ownership>(std::move(kernel))), options_(options) {}

std::shared_ptr<Accelerator> Board::accelerator() {
  const std::scoped_lock lock(mutex_);
  if (last_sighting_) require_unchanged(last_sighting_->settings);
  last_sighting_.reset();
  std::shared_ptr<SharedAccelerator> shared = accelerator_.lock();
  if (shared) {
    shared->require_same_design();
  } else {
    shared = std::make_shared<SharedAccelerator>(ownership_, options_.driver);
    accelerator_ = shared;
  }
  last_sighting_ = {shared->hardware(), Chip(ownership_->kernel()).watch_settings()};
  return shared;
}

std::optional<isa::Hardware> Board::known_hardware() {
  const std::scoped_lock lock(mutex_);
  if (!last_sighting_ || last_sighting_->settings.changed()) return std::nullopt;
  return last_sighting_->hardware;
}

std::vector<Check> Board::check(std::optional<double> limit_mhz) {
  const std::scoped_lock lock(mutex_);
  last_sighting_.reset();
  return check_prerequisites(*ownership_, limit_mhz, accelerator_.lock().get());
}

std::string Board::program(std::span<const std::byte> bitstream_file, const isa::Hardware& hardware,
                           double clock_mhz) {
  const std::scoped_lock lock(mutex_);
  Kernel& kernel = ownership_->kernel();
  const Chip chip(kernel);

  // Whatever can be refused is, while the old design is still whole.
  isa::validate(hardware);
  require(std::isfinite(clock_mhz) && clock_mhz > 0, "a clock of {} MHz is out of range",
          clock_mhz);
  const Bitstream bitstream = parse_bitstream(bitstream_file);
  if (bitstream.part) chip.require_part(*bitstream.part);
  chip.require_port(hardware.bus_bytes);
  require_fpga_manager(kernel);
  if (!accelerator_.expired()) {
    fail_device("the board can't be programmed while models are loaded on it; close them first");
  }

  const Ownership::Turn turn(*ownership_);
  last_sighting_.reset();
  // The clock comes first, so that the new design leaves reset at a rate that it can meet.
  const double actual_mhz = chip.set_clock(clock_mhz);
  configure(kernel, bitstream.words);
  // Only the first port is sure to have a clock until the design has been identified.
  chip.set_port_widths(hardware.bus_bytes, 1);
  add_devices(kernel, chip, options_.overlay_timeout);
  const auto platform = open_platform(kernel);
  require_loaded(chip, clock_mhz, hardware, driver::identify(*platform));
  if (hardware.ports > 1) chip.set_port_widths(hardware.bus_bytes, hardware.ports);
  driver::require_array_clock(*platform, hardware);
  last_sighting_ = {hardware, chip.watch_settings()};
  return fmt::format("programmed the {}: {}", chip.name(), describe(hardware, actual_mhz));
}

}  // namespace ferrule::board
