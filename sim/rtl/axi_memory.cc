#include "sim/rtl/axi_memory.h"

#include <algorithm>

namespace ferrule::sim {

AxiMemory::AxiMemory(const isa::Hardware& hardware, const RtlOptions& options,
                     std::uint32_t first_channel)
    : bus_bytes_(hardware.bus_bytes),
      bytes_per_cycle_(memory_of(hardware, options).bytes_per_cycle) {
  ports_.reserve(hardware.ports);
  for (std::uint32_t port = 0; port < hardware.ports; ++port) {
    ports_.emplace_back(hardware, options, first_channel + port * AxiPort::channels);
  }
}

void AxiMemory::set_aperture(std::uint64_t bus_address, std::span<std::byte> bytes) {
  for (AxiPort& port : ports_) port.set_aperture(bus_address, bytes);
}

void AxiMemory::tick(std::span<const MasterPins> masters) {
  if (bytes_per_cycle_) {
    std::int64_t beats = 0;
    for (std::size_t i = 0; i < ports_.size(); ++i) beats += ports_[i].beats_moved(masters[i]);
    // Idle cycles earn nothing for later ones.
    const double earned = *bytes_per_cycle_;
    credit_bytes_ =
        std::min(credit_bytes_ + earned - static_cast<double>(beats * bus_bytes_), earned);
  }
  for (std::size_t i = 0; i < ports_.size(); ++i) ports_[i].tick(masters[i], credit_bytes_ >= 0);
}

}  // namespace ferrule::sim
