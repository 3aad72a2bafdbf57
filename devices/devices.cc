#include "devices/devices.h"

#include <array>
#include <cstdlib>
#include <string_view>

#include "base/error.h"
#include "devices/board.h"
#include "devices/served_board.h"
#include "driver/linux/chip.h"
#include "driver/linux/prerequisites.h"
#include "hw/targets/target.h"
#include "rpc/client/client.h"
#include "rpc/protocol/limits.h"
#include "rpc/transport/usb_host.h"
#include "runtime/executor.h"
#include "sim/functional/functional.h"
#include "sim/rtl/rtl.h"

namespace ferrule {
namespace {

constexpr std::string_view rtl_device = "rtl";

struct Choice {
  std::string_view name;
  std::string_view meaning;
  bool (*present)();
  OpenAccelerator (*open)(const DeviceOptions&);
};

std::optional<sim::Kernel> chosen_kernel() {
  const char* variable = std::getenv("FERRULE_SIM_KERNEL");
  const std::string_view name = variable != nullptr ? variable : "";
  if (name.empty()) return std::nullopt;
  if (name == "portable") return sim::Kernel::portable;
  if (name == "avx2") return sim::Kernel::avx2;
  require(name == "avx512-vnni",
          "FERRULE_SIM_KERNEL is '{}'; choose portable, avx2 or avx512-vnni, or unset it", name);
  return sim::Kernel::avx512_vnni;
}

OpenAccelerator open_functional_model(const DeviceOptions&) {
  return [kernel = chosen_kernel()](const isa::Hardware& hardware) {
    return sim::make_functional_model(hardware, {kernel});
  };
}

OpenAccelerator open_rtl_model([[maybe_unused]] const DeviceOptions& options) {
#ifdef FERRULE_BOARD
  fail("this build for boards has no RTL model; choose the device sim or board");
#else
  return [rtl = options.rtl.value_or(sim::RtlOptions{})](const isa::Hardware& hardware) {
    return sim::make_rtl_model(hardware, rtl);
  };
#endif
}

OpenAccelerator open_fpga(const DeviceOptions&) {
  return [board = open_board()](const isa::Hardware&) { return board->accelerator(); };
}

bool always() { return true; }

bool has_rtl_model() {
#ifdef FERRULE_BOARD
  return false;
#else
  return true;
#endif
}

bool is_board() {
  try {
    return !board::Chip(*board_kernel()).name().empty();
  } catch (const Error&) {
    return false;
  }
}

/// The first is the default.
constexpr std::array choices = {
    Choice{"sim", "the functional simulator", always, open_functional_model},
    Choice{rtl_device, "the Verilator model, which counts cycles", has_rtl_model, open_rtl_model},
    Choice{board_device, "this machine's FPGA", is_board, open_fpga},
};

const Choice& choose(const std::string& name) {
  const std::string wanted = device_or_default(name);
  std::string listing;
  for (const Choice& choice : choices) {
    if (choice.name == wanted) return choice;
    listing += fmt::format("{} ({}), ", choice.name, choice.meaning);
  }
  fail("unknown device '{}'{}; choose {}or a server at tcp://HOST:PORT or usb://[SERIAL]", wanted,
       name.empty() ? " in FERRULE_DEVICE" : "", listing);
}

/// Null unless the device is a server.
std::unique_ptr<rpc::Client> connect(const std::string& name, const DeviceOptions& options) {
  const std::string wanted = device_or_default(name);
  if (!rpc::is_address(wanted)) return nullptr;
  const rpc::Address address = rpc::parse_address(wanted);
  return std::make_unique<rpc::Client>(address, rpc::read_key(rpc::key_path(options.key_file)));
}

}  // namespace

std::string device_or_default(const std::string& name) {
  if (!name.empty()) return name;
  const char* variable = std::getenv("FERRULE_DEVICE");
  return std::string(variable != nullptr && *variable != '\0' ? variable : choices.front().name);
}

bool is_simulator(const std::string& name) {
  return !rpc::is_address(device_or_default(name)) && choose(name).name != board_device;
}

std::unique_ptr<Device> open_device(const std::string& name, const DeviceOptions& options) {
  require(!options.rtl || device_or_default(name) == rtl_device,
          "waveforms and the memory's latency and bandwidth belong to the RTL simulation; add "
          "--device rtl");
  if (auto client = connect(name, options)) return client;
  return make_local_device(choose(name).open(options));
}

std::optional<isa::Hardware> hardware_of(const std::string& name, const DeviceOptions& options) {
  if (const auto client = connect(name, options)) return client->hardware();
  if (choose(name).name != board_device) return std::nullopt;
  return open_board()->accelerator()->hardware();
}

std::vector<Check> check_device(const std::string& name, const DeviceOptions& options,
                                std::optional<double> clock_limit_mhz) {
  if (const auto client = connect(name, options)) return client->check(clock_limit_mhz);
  if (choose(name).name != board_device) return {};
  return board::check_prerequisites(board_kernel(), clock_limit_mhz);
}

std::string program_device(const std::string& name, const std::string& key_file,
                           const std::filesystem::path& bitstream, const std::string& target) {
  const Target built_for = find_accelerator_target(target);
  const Bytes file = read_file(bitstream, rpc::max_bitstream_bytes);
  if (const auto client = connect(name, {.key_file = key_file})) {
    return client->program(file, *built_for.hardware, built_for.clock_mhz);
  }
  require(choose(name).name == board_device,
          "only an FPGA takes a bitstream, and '{}' is none; give --device board, or the address "
          "of a board's server",
          device_or_default(name));
  return open_board()->program(file, *built_for.hardware, built_for.clock_mhz);
}

rpc::Backend open_backend(const std::string& name) {
  require(!rpc::is_address(device_or_default(name)),
          "a server serves one of its own machine's devices, not {}; give --device sim, rtl or "
          "board",
          device_or_default(name));
  const Choice& choice = choose(name);
  return choice.name == board_device ? serve_board() : rpc::Backend{choice.open({})};
}

std::vector<DeviceListing> list_devices() {
  std::vector<DeviceListing> devices;
  for (const Choice& choice : choices) {
    if (choice.present())
      devices.push_back({std::string(choice.name), std::string(choice.meaning)});
  }
  for (const auto& [port, serial, problem] : rpc::list_usb_boards()) {
    devices.push_back(
        {rpc::to_string(rpc::UsbAddress{serial}),
         fmt::format("a board at USB {}{}{}", port, problem.empty() ? "" : ": ", problem)});
  }
  return devices;
}

}  // namespace ferrule
