#include "sim/rtl/platform.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/error.h"
#include "hw/isa/registers.h"
#include "sim/rtl/axi_memory.h"
#include "sim/rtl/core.h"
#include "sim/rtl/stalls.h"
#include "sim/rtl/tracer.h"
#include "sim/storage.h"

namespace ferrule::sim {
namespace {

constexpr int reset_cycles = 2;
constexpr int register_timeout_cycles = 100'000;

/// Each aperture has its own 8 GiB of the bus, and straddles a multiple of 4 GiB, so that a lost
/// carry into the upper half of an address shows.
std::uint64_t bus_address_of(std::size_t slot) {
  return (std::uint64_t{slot + 1} << 33) - 2 * isa::aperture_alignment_bytes;
}

/// The CPU and the core each have their own copy, as with a cache, so that a missing sync shows.
class CachedMemory final : public driver::DmaMemory {
 public:
  CachedMemory(std::uint64_t bus_address, std::shared_ptr<Storage> device)
      : bus_address_(bus_address), device_(std::move(device)), cpu_(std::ssize(device_->bytes())) {}

  std::uint64_t bus_address() const override { return bus_address_; }
  std::span<std::byte> bytes() override { return cpu_.bytes(); }

  void sync_to_device(std::int64_t offset, std::int64_t size_bytes) override {
    copy(cpu_, *device_, offset, size_bytes);
  }
  void sync_to_host(std::int64_t offset, std::int64_t size_bytes) override {
    copy(*device_, cpu_, offset, size_bytes);
  }

 private:
  static void copy(const Storage& from, const Storage& to, std::int64_t offset, std::int64_t size) {
    invariant(offset >= 0 && size >= 0 && size <= std::ssize(from.bytes()) - offset,
              "a synchronised range lies in its aperture");
    std::memcpy(to.bytes().data() + offset, from.bytes().data() + offset, size);
  }

  std::uint64_t bus_address_;
  std::shared_ptr<Storage> device_;
  Storage cpu_;
};

class RtlPlatform final : public driver::Platform {
 public:
  RtlPlatform(const isa::Hardware& hardware, const RtlOptions& options,
              const ExternalMemory& external)
      : heartbeat_(options.heartbeat),
        external_(external),
        core_(hardware, options),
        tracer_(core_, options.wave),
        memory_(hardware, options, /*first_channel=*/3),
        address_stalls_(options.stall_rate, options.stall_seed, 0),
        data_stalls_(options.stall_rate, options.stall_seed, 1),
        response_stalls_(options.stall_rate, options.stall_seed, 2) {
    inputs_.array_clock_stopped = options.array_clock_stopped;
    inputs_.reset = 1;
    for (int cycle = 0; cycle < reset_cycles; ++cycle) core_.tick(inputs_);
    inputs_.reset = 0;
  }

  std::uint32_t read_register(std::uint32_t offset) override {
    HostPins host{.araddr = offset};
    bool address_taken = false;
    for (int cycle = 0; cycle < register_timeout_cycles; ++cycle) {
      host.arvalid = !address_taken && (host.arvalid || !address_stalls_.next());
      host.rready = !response_stalls_.next();
      const RegisterPins core = core_.outputs().registers;
      tick(host);
      if (core.rvalid && host.rready) {
        check_response(address_taken, core.rresp, offset);
        return core.rdata;
      }
      address_taken |= host.arvalid && core.arready;
    }
    fail_device("the RTL didn't answer a read of register {:#x}", offset);
  }

  void write_register(std::uint32_t offset, std::uint32_t value) override {
    observe(static_cast<isa::Register>(offset), value);
    HostPins host{.awaddr = offset, .wdata = value};
    bool address_taken = false, data_taken = false;
    for (int cycle = 0; cycle < register_timeout_cycles; ++cycle) {
      host.awvalid = !address_taken && (host.awvalid || !address_stalls_.next());
      host.wvalid = !data_taken && (host.wvalid || !data_stalls_.next());
      host.bready = !response_stalls_.next();
      const RegisterPins core = core_.outputs().registers;
      tick(host);
      if (core.bvalid && host.bready) {
        return check_response(address_taken && data_taken, core.bresp, offset);
      }
      address_taken |= host.awvalid && core.awready;
      data_taken |= host.wvalid && core.wready;
    }
    fail_device("the RTL didn't answer a write to register {:#x}", offset);
  }

  std::unique_ptr<driver::DmaMemory> allocate(std::int64_t size_bytes) override {
    auto slot = std::ranges::find_if(slots_, &std::weak_ptr<Storage>::expired);
    if (slot == slots_.end()) slot = slots_.emplace(slot);
    auto device = std::make_shared<Storage>(size_bytes);
    *slot = device;
    return std::make_unique<CachedMemory>(bus_address_of(slot - slots_.begin()), std::move(device));
  }

  bool wait_for_interrupt(std::chrono::microseconds timeout) override {
    if (heartbeat_) heartbeat_();
    for (auto left = timeout / simulated_period; left > 0 && !core_.outputs().interrupt; --left) {
      tick({});
    }
    return core_.outputs().interrupt != 0;
  }

  std::vector<InstructionTiming> instruction_timings() const override { return tracer_.timings(); }

 private:
  void tick(const HostPins& host) {
    for (std::size_t i = 0; i < memory_.ports(); ++i) inputs_.memory[i] = memory_.pins(i);
    inputs_.host = host;
    const bool was_interrupting = core_.outputs().interrupt;
    memory_.tick(core_.outputs().master);
    core_.tick(inputs_);
    tracer_.observe();
    if (core_.outputs().interrupt && !was_interrupting) end_job();
  }

  static void check_response(bool requested, std::uint8_t response, std::uint32_t offset) {
    if (!requested) fail_device("the RTL answered for register {:#x} before it was asked", offset);
    if (response != 0) fail_device("the RTL answered with an error for register {:#x}", offset);
  }

  /// Follows the host's writes, so as to open a job's aperture, and nothing else, to the core.
  void observe(isa::Register id, std::uint32_t value) {
    if (id == isa::Register::aperture_base_low) aperture_base_low_ = value;
    if (id == isa::Register::aperture_base_high) aperture_base_high_ = value;
    if (id == isa::Register::aperture_size) aperture_size_ = value;
    if (id == isa::Register::program_address) program_address_ = value;
    if (id != isa::Register::doorbell) return;

    const std::uint64_t base = std::uint64_t{aperture_base_high_} << 32 | aperture_base_low_;
    if (const std::uint64_t offset = base - external_.bus_address;
        offset < external_.bytes.size() && aperture_size_ <= external_.bytes.size() - offset) {
      memory_.set_aperture(base, external_.bytes.subspan(offset, aperture_size_));
      tracer_.begin_job(program_address_);
      return;
    }
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      const std::shared_ptr<Storage> storage = slots_[slot].lock();
      const std::uint64_t offset = base - bus_address_of(slot);
      if (!storage || offset > storage->bytes().size()) continue;
      if (offset + aperture_size_ > storage->bytes().size()) break;
      memory_.set_aperture(base, storage->bytes().subspan(offset, aperture_size_));
      aperture_ = storage;
      tracer_.begin_job(program_address_);
      return;
    }
    fail_device("a job's aperture of {} bytes at {:#x} isn't allocated memory", aperture_size_,
                base);
  }

  /// With no aperture, memory refuses any burst until the next job.
  void end_job() {
    memory_.set_aperture(0, {});
    aperture_.reset();
    tracer_.end_job();
  }

  std::function<void()> heartbeat_;
  ExternalMemory external_;
  Core core_;
  CoreInputs inputs_{};
  Tracer tracer_;
  AxiMemory memory_;
  Stalls address_stalls_, data_stalls_, response_stalls_;

  std::vector<std::weak_ptr<Storage>> slots_;
  std::shared_ptr<Storage> aperture_;  ///< The running job's, even if its owner has let go.
  std::uint32_t aperture_base_low_ = 0, aperture_base_high_ = 0, aperture_size_ = 0,
                program_address_ = 0;
};

}  // namespace

std::unique_ptr<driver::Platform> make_rtl_platform(const isa::Hardware& hardware,
                                                    const RtlOptions& options,
                                                    const ExternalMemory& external) {
  return std::make_unique<RtlPlatform>(hardware, options, external);
}

}  // namespace ferrule::sim
