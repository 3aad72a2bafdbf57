#include "sim/board/fpga.h"

#include <thread>
#include <utility>

#include "sim/rtl/platform.h"

namespace ferrule::sim {
namespace {

using isa::Register;
using Clock = std::chrono::steady_clock;

/// How far the core runs between looks at the wall clock.
constexpr auto slice =
    std::chrono::duration_cast<std::chrono::microseconds>(10'000 * simulated_period);

constexpr std::uint32_t offset_of(Register id) { return static_cast<std::uint32_t>(id); }

void copy_table(driver::Platform& core, const board::RegisterPage& page, std::uint32_t offset,
                std::size_t count) {
  for (std::size_t i = 0; i < count; ++i, offset += sizeof(std::uint32_t)) {
    page.write(offset, core.read_register(offset));
  }
}

}  // namespace

VirtualFpga::VirtualFpga(const VirtualBoardOptions& options)
    : core_(make_rtl_platform(options.hardware, {})),
      memory_(core_->allocate(options.dma_bytes)),
      jobs_until_hang_(options.hung_job) {}

void VirtualFpga::publish_all(const board::RegisterPage& page) {
  for (const isa::RegisterInfo& info : isa::registers) {
    page.write(offset_of(info.id), core_->read_register(offset_of(info.id)));
  }
  copy_table(*core_, page, isa::parameters_offset, isa::parameters.size());
  publish(page);
}

bool VirtualFpga::run(const board::RegisterPage& page, std::chrono::microseconds timeout) {
  const auto deadline = Clock::now() + timeout;
  // The host writes the two that set the core going last, so they are read first and sent last.
  const std::uint32_t reset_request = page.read(offset_of(Register::reset_request));
  const std::uint32_t doorbell = page.read(offset_of(Register::doorbell));
  for (const isa::RegisterInfo& info : isa::registers) {
    const bool starts = info.id == Register::doorbell || info.id == Register::reset_request;
    if (info.writer == isa::Writer::host && !starts)
      forward(info.id, page.read(offset_of(info.id)));
  }
  if (forward(Register::doorbell, doorbell) && --jobs_until_hang_ == 0) {
    publish(page);
    hung_ = true;
  }
  if (forward(Register::reset_request, reset_request)) hung_ = false;

  if (hung_) {
    std::this_thread::sleep_until(deadline);
    return false;
  }
  // An idle core has nothing to run, and a caller that won't wait is spared the cycles.
  const bool only_looks = timeout.count() == 0 && is_idle();
  bool interrupt = core_->wait_for_interrupt(only_looks ? timeout : slice);
  while (!interrupt && Clock::now() < deadline) interrupt = core_->wait_for_interrupt(slice);
  publish(page);
  return interrupt;
}

bool VirtualFpga::is_idle() {
  return core_->read_register(offset_of(Register::completed)) == forwarded_[Register::doorbell] &&
         core_->read_register(offset_of(Register::reset_done)) ==
             forwarded_[Register::reset_request];
}

/// True if the host has changed the register.
bool VirtualFpga::forward(Register id, std::uint32_t value) {
  if (std::exchange(forwarded_[id], value) == value) return false;
  core_->write_register(offset_of(id), value);
  return true;
}

void VirtualFpga::publish(const board::RegisterPage& page) {
  // Reads take cycles, so whatever says that something has ended is read before its results. The
  // host may be looking, so it is written after them.
  const std::uint32_t reset_done = core_->read_register(offset_of(Register::reset_done));
  const std::uint32_t completed = core_->read_register(offset_of(Register::completed));
  for (const Register id :
       {Register::fault_code, Register::fault_instruction, Register::array_clock_good}) {
    page.write(offset_of(id), core_->read_register(offset_of(id)));
  }
  copy_table(*core_, page, isa::counters_offset, isa::counters.size());
  page.write(offset_of(Register::completed), completed);
  page.write(offset_of(Register::reset_done), reset_done);
}

}  // namespace ferrule::sim
