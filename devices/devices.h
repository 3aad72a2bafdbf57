// Devices by name.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/check.h"
#include "rpc/server/backend.h"
#include "runtime/device.h"
#include "sim/rtl/rtl.h"

namespace ferrule {

struct DeviceOptions {
  std::optional<sim::RtlOptions> rtl;  ///< Refused by any device but "rtl".
  std::string key_file;  ///< For a server. Empty for FERRULE_KEY_FILE, or else the default.
};

/// `name`, or if that is empty FERRULE_DEVICE, or else "sim". The functions below apply it.
std::string device_or_default(const std::string& name);

/// Whether it runs in this process, so that several can run at once.
bool is_simulator(const std::string& name);

/// Refuses an unknown name, listing the choices.
std::unique_ptr<Device> open_device(const std::string& name, const DeviceOptions& options = {});

// These are for a device that isn't open.

/// What is in its FPGA. None for a simulator, which runs any.
std::optional<isa::Hardware> hardware_of(const std::string& name,
                                         const DeviceOptions& options = {});

/// Checks a board's set-up. A simulator has none.
std::vector<Check> check_device(const std::string& name, const DeviceOptions& options,
                                std::optional<double> clock_limit_mhz);

/// Loads a bitstream that was built for a preset or a target file, and says in one line what it
/// did. Refuses a simulator.
std::string program_device(const std::string& name, const std::string& key_file,
                           const std::filesystem::path& bitstream, const std::string& target);

/// One of this machine's own devices, for a server.
rpc::Backend open_backend(const std::string& name);

struct DeviceListing {
  std::string name;
  std::string description;
};

/// The devices that this machine has, or has attached. It opens none of them.
std::vector<DeviceListing> list_devices();

}  // namespace ferrule
