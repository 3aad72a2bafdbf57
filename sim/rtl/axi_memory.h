// The memory against which cycles are counted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "hw/isa/hardware.h"
#include "sim/rtl/axi_port.h"

namespace ferrule::sim {

/// The hardware's ports, which share one memory and its bandwidth. They stall independently, and
/// keep no order among themselves.
class AxiMemory {
 public:
  /// Takes the `Stalls` channels from `first_channel` on.
  AxiMemory(const isa::Hardware& hardware, const RtlOptions& options,
            std::uint32_t first_channel = 0);

  /// The only memory that the core may touch. It must last while any burst is open.
  void set_aperture(std::uint64_t bus_address, std::span<std::byte> bytes);

  /// What memory drives in this cycle, which never depends on what the core drives in it.
  const MemoryPins& pins(std::size_t port) const { return ports_[port].pins(); }
  std::size_t ports() const { return ports_.size(); }

  /// Ends the cycle, in which the core drove one of `masters` on each port. Throws a device `Error`
  /// if that broke a rule.
  void tick(std::span<const MasterPins> masters);

 private:
  std::vector<AxiPort> ports_;
  std::int64_t bus_bytes_;
  std::optional<double> bytes_per_cycle_;
  double credit_bytes_ = 0;  ///< No beat is offered or invited while this is negative.
};

}  // namespace ferrule::sim
