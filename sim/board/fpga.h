#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "driver/linux/registers.h"
#include "driver/platform.h"
#include "hw/isa/registers.h"
#include "sim/board/virtual_board.h"

namespace ferrule::sim {

/// The Verilated core, just configured, whose registers a page of shared memory mirrors. That works
/// because each register has one writer and none has a read side effect.
class VirtualFpga {
 public:
  explicit VirtualFpga(const VirtualBoardOptions& options);

  /// A core that has its memory already, and so no `memory`.
  explicit VirtualFpga(std::unique_ptr<driver::Platform> core) : core_(std::move(core)) {}

  /// The core's memory. Its `bytes` are a way in and out, through its syncs.
  driver::DmaMemory& memory() { return *memory_; }

  /// Fills the page, the host's registers included.
  void publish_all(const board::RegisterPage& page);

  /// Takes what the host has written, runs until the interrupt is high or the wall clock has
  /// passed `timeout`, and publishes the result. The clock runs at no other time. The host may
  /// use the page meanwhile.
  bool run(const board::RegisterPage& page, std::chrono::microseconds timeout);

  /// Whether the core has ended every job and reset that `run` has given it.
  bool is_idle();

 private:
  bool forward(isa::Register id, std::uint32_t value);
  void publish(const board::RegisterPage& page);

  std::unique_ptr<driver::Platform> core_;
  std::unique_ptr<driver::DmaMemory> memory_;
  std::map<isa::Register, std::uint32_t> forwarded_;

  std::int64_t jobs_until_hang_ = 0;
  bool hung_ = false;
};

}  // namespace ferrule::sim
