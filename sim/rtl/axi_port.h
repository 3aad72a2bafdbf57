// One port of the simulated memory, which also holds the core to AXI's rules.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string_view>

#include "hw/isa/timing.h"
#include "sim/rtl/plugin_abi.h"
#include "sim/rtl/rtl.h"
#include "sim/rtl/stalls.h"

namespace ferrule::sim {

/// One AXI4 slave port: a beat a cycle in each direction, `max_outstanding` bursts each way, and a
/// fixed latency from a read's address to its first beat and from a write's last beat to its
/// response. A read takes its data as early as it may, and a write lands as late, so races show.
class AxiPort {
 public:
  static constexpr std::size_t max_outstanding = isa::open_bursts;
  static constexpr int max_beats = isa::burst_beats;

  /// The number of `Stalls` channels that a port takes.
  static constexpr std::uint32_t channels = 5;

  AxiPort(const isa::Hardware& hardware, const RtlOptions& options, std::uint32_t first_channel);

  /// The only memory that the core may touch. It must last while any burst is open.
  void set_aperture(std::uint64_t bus_address, std::span<std::byte> bytes);

  /// What memory drives in this cycle, which never depends on what the core drives in it.
  const MemoryPins& pins() const { return pins_; }

  /// Ends the cycle, in which the core drove `master`. Throws a device `Error` if that broke a
  /// rule. Unless it `has_bandwidth`, the port offers and invites no new beat in the next cycle.
  void tick(const MasterPins& master, bool has_bandwidth);

  /// In both directions, in the cycle in which the core drives `master`.
  int beats_moved(const MasterPins& master) const {
    return (pins_.rvalid && master.rready ? 1 : 0) + (pins_.wready && master.w.valid ? 1 : 0);
  }

  bool has_open_bursts() const { return !reads_.empty() || !writes_.empty() || !beats_.empty(); }

 private:
  struct Burst {
    std::int64_t offset = 0;  ///< In the aperture, of the first beat's first byte.
    int beats = 0;
    int beats_done = 0;
    std::int64_t due_cycle = 0;
  };

  struct Read : Burst {
    std::array<std::byte, max_beats * max_bus_bytes> data;
  };

  struct Write : Burst {
    std::array<WriteChannel, max_beats> data;
  };

  Burst check_burst(std::string_view kind, const AddressChannel& channel) const;
  void tick_reads(const MasterPins& master, bool has_bandwidth);
  void tick_writes(const MasterPins& master, bool has_bandwidth);
  void pair_beats_with_addresses();
  bool commit(const Write& write);
  bool is_faulty(const Burst& burst, int beat) const;

  std::int64_t bus_bytes_, latency_cycles_;
  std::optional<std::int64_t> bus_error_address_;
  Stalls ar_stalls_, r_stalls_, aw_stalls_, w_stalls_, b_stalls_;

  std::uint64_t aperture_address_ = 0;
  std::span<std::byte> aperture_;

  std::int64_t cycle_ = 0;
  MemoryPins pins_{};
  MasterPins waiting_{};  ///< Valid where the last cycle's offer wasn't taken.
  std::deque<Read> reads_;
  std::deque<Write> writes_;
  std::size_t full_writes_ = 0;     ///< How many at the front have all their data.
  std::deque<WriteChannel> beats_;  ///< Data that is ahead of its address.
};

}  // namespace ferrule::sim
