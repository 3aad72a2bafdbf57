#include "driver/linux/prerequisites.h"

#include <functional>

#include "base/error.h"
#include "driver/driver.h"
#include "driver/linux/chip.h"
#include "driver/linux/dma.h"
#include "driver/linux/platform.h"
#include "driver/linux/uio.h"
#include "hw/isa/registers.h"
#include "hw/targets/target.h"

namespace ferrule::board {
namespace {

std::string check_dma(Kernel& kernel) {
  const auto dma = open_dma(kernel);
  dma->allocate(isa::aperture_alignment_bytes);
  return fmt::format("{}, {} bytes available", dma->name(), dma->available_bytes());
}

std::string check_clock(const Chip& chip, std::optional<double> limit_mhz) {
  const std::optional<double> mhz = chip.clock_mhz();
  if (!mhz) fail_device("the fabric clock has an unknown rate; `ferrule program` sets it");
  if (limit_mhz && exceeds(*mhz, *limit_mhz)) {
    fail_device(
        "the fabric clock runs at {:.1f} MHz, above the target's {}; `ferrule program` sets it, "
        "or if the design was built for that rate, give its own --target",
        *mhz, *limit_mhz);
  }
  return fmt::format("{:.1f} MHz", *mhz);
}

std::string describe(const isa::Hardware& hardware) {
  std::string text;
  for (const isa::Parameter& parameter : isa::parameters_in(hardware.isa)) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", parameter.name,
                        hardware.*parameter.member);
  }
  return text;
}

/// Jobs would still end without it, but each only after the driver's time-out.
std::string check_interrupt(Kernel& kernel) {
  const auto platform = open_platform(kernel);
  const auto acknowledged = static_cast<std::uint32_t>(isa::Register::acknowledged);
  const std::uint32_t settled = platform->read_register(acknowledged);
  platform->write_register(acknowledged, settled + 1);
  const bool raised = platform->wait_for_interrupt(std::chrono::milliseconds(200));
  platform->write_register(acknowledged, settled);
  if (!raised) {
    fail_device(
        "the core's interrupt doesn't reach the CPU; in the block design, connect it to bit 0 of "
        "IRQ_F2P, or of pl_ps_irq0 on UltraScale+");
  }
  return "reaches the CPU";
}

}  // namespace

std::vector<Check> check_prerequisites(const std::shared_ptr<Kernel>& kernel,
                                       std::optional<double> limit_mhz) {
  std::optional<Ownership> ownership;
  try {
    ownership.emplace(kernel);
  } catch (const Error& error) {
    return {{"board", false, error.what()}};
  }
  return check_prerequisites(*ownership, limit_mhz);
}

std::vector<Check> check_prerequisites(Ownership& ownership, std::optional<double> limit_mhz,
                                       const Accelerator* in_use) {
  const Ownership::Turn turn(ownership);
  Kernel& kernel = ownership.kernel();
  std::vector<Check> checks;
  const auto check = [&](const char* name, const std::function<std::string()>& probe) {
    try {
      checks.push_back({name, true, probe()});
    } catch (const Error& error) {
      checks.push_back({name, false, error.what()});
    }
    return checks.back().passed;
  };

  check("board", [&] { return std::string(Chip(kernel).name()); });
  check("UIO", [&] { return Uio(kernel).path(); });
  if (in_use == nullptr) check("DMA memory", [&] { return check_dma(kernel); });
  isa::Hardware hardware;
  const bool has_core = check("bitstream", [&] {
    if (in_use != nullptr) driver::require_core(*open_platform(kernel), in_use->hardware());
    hardware =
        in_use != nullptr ? in_use->hardware() : driver::open(open_platform(kernel))->hardware();
    const std::optional<Target> preset = find_preset(hardware);
    if (preset && !limit_mhz) limit_mhz = preset->clock_mhz;
    return preset ? "the target " + preset->name : describe(hardware);
  });
  check("clock", [&] { return check_clock(Chip(kernel), limit_mhz); });
  if (has_core && hardware.array_clock_ratio > 1) {
    check("array clock", [&] {
      driver::require_array_clock(*open_platform(kernel), hardware);
      return "twice the core's";
    });
  }
  if (has_core && in_use == nullptr) check("interrupt", [&] { return check_interrupt(kernel); });
  return checks;
}

}  // namespace ferrule::board
