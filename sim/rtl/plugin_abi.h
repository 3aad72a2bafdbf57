// The C ABI of one Verilated configuration. A plugin is the core's pins, a few probes and a clock.
#pragma once

#include <cstdint>

namespace ferrule::sim {

/// Changes with anything in this file.
inline constexpr std::uint32_t plugin_abi_version = 3;

inline constexpr int max_bus_bytes = 16;
inline constexpr int max_ports = 4;
inline constexpr int probed_counters = 7;

/// The AR or AW channel of a memory port.
struct AddressChannel {
  std::uint64_t address;
  std::uint8_t length, size, burst, valid;

  bool operator==(const AddressChannel&) const = default;
};

struct WriteChannel {
  std::uint8_t data[max_bus_bytes];
  std::uint16_t strobes;
  std::uint8_t last, valid;

  bool operator==(const WriteChannel&) const = default;
};

/// What the core drives on a memory port.
struct MasterPins {
  AddressChannel ar, aw;
  WriteChannel w;
  std::uint8_t rready, bready;
};

/// What memory drives.
struct MemoryPins {
  std::uint8_t rdata[max_bus_bytes];
  std::uint8_t arready, rvalid, rresp, rlast;
  std::uint8_t awready, wready, bvalid, bresp;
};

/// What the host drives on the register port. Writes are of whole words.
struct HostPins {
  std::uint32_t araddr, awaddr, wdata;
  std::uint8_t arvalid, rready, awvalid, wvalid, bready;
};

/// What the core drives there.
struct RegisterPins {
  std::uint32_t rdata;
  std::uint8_t arready, rvalid, rresp;
  std::uint8_t awready, wready, bvalid, bresp;
};

/// The signals in probe.vlt.
struct Probes {
  std::uint32_t counters[probed_counters];
  std::uint8_t dispatched,
      completed;  ///< The queues that take, and end, an instruction this cycle.
};

struct CoreInputs {
  MemoryPins memory[max_ports];
  HostPins host;
  std::uint8_t reset;
  std::uint8_t array_clock_stopped;  ///< If the core has a clock for its array.
};

struct CoreOutputs {
  MasterPins master[max_ports];
  RegisterPins registers;
  Probes probes;
  std::uint8_t interrupt;
};

extern "C" {

struct Plugin {
  std::uint32_t abi_version;

  /// State powers up at random if `seed` is positive, and otherwise as zeros. Null on failure.
  void* (*create)(std::int32_t seed, std::uint8_t check_assertions);
  void (*destroy)(void* core);

  /// One cycle of the core's clock, up to its rising edge. No output depends on an input of the
  /// same cycle, so `outputs` hold until the next. Gives null, or the text of the assertions that
  /// failed, which lasts until the next call.
  const char* (*tick)(void* core, const CoreInputs* inputs, CoreOutputs* outputs);

  /// Starts an FST file at a writable path, or for null ends it. Null unless built for tracing.
  void (*record)(void* core, const char* path);
};

/// The one symbol that a plugin exports.
[[gnu::visibility("default")]] const Plugin* ferrule_rtl_plugin();
}

}  // namespace ferrule::sim
