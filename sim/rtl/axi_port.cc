#include "sim/rtl/axi_port.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace ferrule::sim {
namespace {

constexpr std::uint8_t incrementing_burst = 1;
constexpr std::uint8_t okay = 0, slave_error = 2;
constexpr std::int64_t boundary_bytes = 4096;

template <typename... Args>
void rule(bool kept, fmt::format_string<Args...> format, Args&&... args) {
  if (kept) return;
  fail_device("the RTL broke a rule of its memory port: {}",
              fmt::format(format, std::forward<Args>(args)...));
}

/// Checks that an offer which was waiting is unchanged, and notes whether it has to wait now.
template <typename Channel>
void check_held(std::string_view name, Channel& waiting, const Channel& offer, bool ready) {
  if (waiting.valid) rule(offer == waiting, "{} changed before it was taken", name);
  waiting.valid = 0;
  if (offer.valid && !ready) waiting = offer;
}

}  // namespace

AxiPort::AxiPort(const isa::Hardware& hardware, const RtlOptions& options,
                 std::uint32_t first_channel)
    : bus_bytes_(hardware.bus_bytes),
      latency_cycles_(memory_of(hardware, options).latency_cycles),
      bus_error_address_(options.bus_error_address),
      ar_stalls_(options.stall_rate, options.stall_seed, first_channel),
      r_stalls_(options.stall_rate, options.stall_seed, first_channel + 1),
      aw_stalls_(options.stall_rate, options.stall_seed, first_channel + 2),
      w_stalls_(options.stall_rate, options.stall_seed, first_channel + 3),
      b_stalls_(options.stall_rate, options.stall_seed, first_channel + 4) {}

void AxiPort::set_aperture(std::uint64_t bus_address, std::span<std::byte> bytes) {
  rule(!has_open_bursts(), "a burst is open between jobs");
  aperture_address_ = bus_address;
  aperture_ = bytes;
}

void AxiPort::tick(const MasterPins& master, bool has_bandwidth) {
  check_held("a read address", waiting_.ar, master.ar, pins_.arready);
  check_held("a write address", waiting_.aw, master.aw, pins_.awready);
  check_held("a write's data", waiting_.w, master.w, pins_.wready);
  tick_reads(master, has_bandwidth);
  tick_writes(master, has_bandwidth);
  ++cycle_;
}

AxiPort::Burst AxiPort::check_burst(std::string_view kind, const AddressChannel& channel) const {
  const std::uint64_t address = channel.address;
  const int beats = channel.length + 1;
  const std::int64_t size = beats * bus_bytes_;
  rule(channel.burst == incrementing_burst && 1 << channel.size == bus_bytes_ &&
           address % bus_bytes_ == 0,
       "the {} at {:#x} isn't an incrementing burst of whole, aligned beats", kind, address);
  rule(beats <= max_beats, "the {} at {:#x} has {} beats", kind, address, beats);
  rule(address % boundary_bytes + size <= boundary_bytes,
       "the {} of {} bytes at {:#x} crosses a 4 KiB boundary", kind, size, address);
  const std::uint64_t offset = address - aperture_address_;
  rule(offset < aperture_.size() && offset + size <= aperture_.size(),
       "the {} of {} bytes at {:#x} leaves the aperture of {} bytes at {:#x}", kind, size, address,
       aperture_.size(), aperture_address_);
  return {.offset = static_cast<std::int64_t>(offset), .beats = beats};
}

void AxiPort::tick_reads(const MasterPins& master, bool has_bandwidth) {
  if (pins_.rvalid && master.rready) {
    pins_.rvalid = 0;
    if (++reads_.front().beats_done == reads_.front().beats) reads_.pop_front();
  }
  if (pins_.arready && master.ar.valid) {
    Read& read = reads_.emplace_back(Read{check_burst("read", master.ar)});
    read.due_cycle = cycle_ + latency_cycles_;
    std::memcpy(read.data.data(), &aperture_[read.offset], read.beats * bus_bytes_);
  }

  pins_.arready = !ar_stalls_.next() && reads_.size() < max_outstanding;
  if (!r_stalls_.next() && has_bandwidth && !reads_.empty() &&
      reads_.front().due_cycle <= cycle_ + 1) {
    const Read& read = reads_.front();
    std::memcpy(pins_.rdata, &read.data[read.beats_done * bus_bytes_], bus_bytes_);
    pins_.rresp = is_faulty(read, read.beats_done) ? slave_error : okay;
    pins_.rlast = read.beats_done + 1 == read.beats;
    pins_.rvalid = 1;
  }
}

void AxiPort::tick_writes(const MasterPins& master, bool has_bandwidth) {
  if (pins_.bvalid && master.bready) {
    pins_.bvalid = 0;
    writes_.pop_front();
    --full_writes_;
  }
  if (pins_.awready && master.aw.valid) writes_.push_back({check_burst("write", master.aw)});
  if (pins_.wready && master.w.valid) beats_.push_back(master.w);
  pair_beats_with_addresses();

  pins_.awready = !aw_stalls_.next() && writes_.size() < max_outstanding;
  pins_.wready = !w_stalls_.next() && has_bandwidth && beats_.size() < max_beats;
  if (!b_stalls_.next() && !pins_.bvalid && full_writes_ > 0 &&
      writes_.front().due_cycle <= cycle_ + 1) {
    pins_.bresp = commit(writes_.front()) ? okay : slave_error;
    pins_.bvalid = 1;
  }
}

void AxiPort::pair_beats_with_addresses() {
  for (; !beats_.empty() && full_writes_ < writes_.size(); beats_.pop_front()) {
    Write& write = writes_[full_writes_];
    write.data[write.beats_done++] = beats_.front();
    const bool last = write.beats_done == write.beats;
    rule(beats_.front().last == last, "wlast is wrong on beat {} of a write of {}",
         write.beats_done, write.beats);
    if (last) {
      write.due_cycle = cycle_ + latency_cycles_;
      ++full_writes_;
    }
  }
}

/// False if a beat was dropped as faulty.
bool AxiPort::commit(const Write& write) {
  bool landed = true;
  for (int beat = 0; beat < write.beats; ++beat) {
    if (is_faulty(write, beat)) {
      landed = false;
      continue;
    }
    const WriteChannel& data = write.data[beat];
    for (int i = 0; i < bus_bytes_; ++i) {
      if ((data.strobes >> i & 1) != 0) {
        aperture_[write.offset + beat * bus_bytes_ + i] = std::byte{data.data[i]};
      }
    }
  }
  return landed;
}

bool AxiPort::is_faulty(const Burst& burst, int beat) const {
  return bus_error_address_ && *bus_error_address_ / bus_bytes_ == burst.offset / bus_bytes_ + beat;
}

}  // namespace ferrule::sim
