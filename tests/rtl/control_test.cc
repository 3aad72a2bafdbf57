// What the core promises at its registers, and when a job is cut short.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "driver/driver.h"
#include "hw/isa/codec.h"
#include "hw/isa/registers.h"
#include "sim/functional/functional.h"
#include "sim/rtl/platform.h"
#include "tests/rtl/presets.h"
#include "tests/sim/random_job.h"
#include "tests/support/errors.h"

namespace ferrule::testing {
namespace {

using isa::Opcode;
using isa::Queue;
using enum isa::Register;
using std::chrono::microseconds;

class Control : public OnPreset {
 protected:
  std::uint32_t read(isa::Register id) {
    return platform->read_register(static_cast<std::uint32_t>(id));
  }
  void write(isa::Register id, std::uint64_t value) {
    platform->write_register(static_cast<std::uint32_t>(id), static_cast<std::uint32_t>(value));
  }

  /// Puts the job in an aperture of its own, and describes it in the registers.
  std::unique_ptr<driver::DmaMemory> describe(const Job& job) {
    const std::int64_t start = round_up(std::ssize(job.memory), isa::instruction_bytes);
    const Bytes program = isa::encode(job.program);
    const std::int64_t size = round_up(start + std::ssize(program), isa::aperture_alignment_bytes);
    auto aperture = platform->allocate(size);
    std::ranges::copy(std::as_bytes(std::span(job.memory)), aperture->bytes().begin());
    std::ranges::copy(program, aperture->bytes().begin() + start);
    aperture->sync_to_device(0, size);
    write(aperture_base_low, aperture->bus_address());
    write(aperture_base_high, aperture->bus_address() >> 32);
    write(aperture_size, size);
    write(program_address, start);
    write(program_length, job.program.size());
    return aperture;
  }

  /// Waits for the interrupt, acknowledges it, and gives the value of `completed`.
  std::uint32_t await_completion() {
    EXPECT_TRUE(platform->wait_for_interrupt(microseconds(100'000)));
    const std::uint32_t value = read(completed);
    write(acknowledged, value);
    return value;
  }

  bool holds_result_of(const Job& job, driver::DmaMemory& aperture) const {
    const Values expected = run(*sim::make_functional_model(hardware), job).memory;
    aperture.sync_to_host(0, std::ssize(expected));
    return std::memcmp(aperture.bytes().data(), expected.data(), expected.size()) == 0;
  }

  void expect_next_job_right(std::uint32_t seed) {
    const Job job = random_job(hardware, seed);
    const auto aperture = describe(job);
    write(doorbell, read(completed) + 1);
    await_completion();
    EXPECT_EQ(read(fault_code), 0);
    EXPECT_TRUE(holds_result_of(job, *aperture)) << "seed " << seed;
  }

  const std::unique_ptr<driver::Platform> platform =
      sim::make_rtl_platform(hardware, {.stall_rate = 0.3, .contents_seed = 1, .assertions = true});
};

TEST_P(Control, OnlyTheHostsRegistersCanBeWritten) {
  for (const isa::RegisterInfo& info : isa::registers) {
    if (info.id == doorbell || info.id == reset_request) continue;
    const std::uint32_t before = read(info.id);
    write(info.id, ~before);
    EXPECT_EQ(read(info.id), info.writer == isa::Writer::host ? ~before : before) << info.name;
  }
  for (const std::uint32_t unmapped : {0x3c, 0x7c, 0x108, 0x81c, 0xffc}) {
    platform->write_register(unmapped, 5);
    EXPECT_EQ(platform->read_register(unmapped), 0) << unmapped;
  }
  EXPECT_EQ(read(doorbell), 0);
}

TEST_P(Control, AJobKeepsTheRegistersThatItStartedWith) {
  const Job job = random_job(hardware, 1);
  const auto aperture = describe(job);
  write(doorbell, 1);
  write(program_address, 32);
  write(program_length, 1);
  write(aperture_size, 0);
  write(aperture_base_low, 0);
  EXPECT_EQ(await_completion(), 1);
  EXPECT_TRUE(holds_result_of(job, *aperture));
  EXPECT_EQ(read(fault_code), 0);
}

TEST_P(Control, AResetAtAnyMomentLeavesNoTrace) {
  for (std::uint32_t seed = 0; seed < 8; ++seed) {
    const auto aperture = describe(random_job(hardware, seed));
    write(doorbell, read(completed) + 1);
    ASSERT_FALSE(platform->wait_for_interrupt(microseconds(60 + 9 * seed))) << "seed " << seed;
    write(reset_request, seed + 1);
    EXPECT_EQ(await_completion(), read(doorbell));
    EXPECT_EQ(read(reset_done), seed + 1);
    EXPECT_EQ(read(fault_code), 0);
    expect_next_job_right(seed + 100);
  }
}

TEST_P(Control, CountsMoreTokensThanAProgramMayLeaveWaiting) {
  // The limit holds in program order, but the waiters fall behind the signals.
  const isa::Instruction signal{Opcode::load, 0, bit_of(Queue::compute),
                                row(isa::Buffer::activations, 0, 0, 1)};
  const isa::Instruction wait{Opcode::sum, bit_of(Queue::load), 0, isa::Compute{.output = {1}}};
  Job job{Values(1)};
  job.program.assign(isa::max_tokens, signal);
  job.program.push_back(
      {.opcode = Opcode::sum,
       .operands = isa::Compute{.depth = 1000, .cols = {.count = 5}, .output = {2000}}});
  for (int i = 0; i < 100; ++i) job.program.insert(job.program.end(), {wait, signal});
  job.program.insert(job.program.end(), isa::max_tokens, wait);
  const auto aperture = describe(job);
  write(doorbell, 1);
  EXPECT_EQ(await_completion(), 1);
  EXPECT_EQ(read(fault_code), 0);
}

TEST_P(Control, ReportsTheArraysClock) {
  const bool has_own = hardware.array_clock_ratio > 1;
  platform->wait_for_interrupt(microseconds(10));
  EXPECT_EQ(read(array_clock_good), has_own ? 1 : 0);

  auto stopped = sim::make_rtl_platform(hardware, {.array_clock_stopped = true});
  stopped->wait_for_interrupt(microseconds(10));
  EXPECT_EQ(stopped->read_register(static_cast<std::uint32_t>(array_clock_good)), 0);
  const auto device = driver::open(std::move(stopped));
  const auto job = [&] { run(*device, random_job(hardware, 1)); };
  if (has_own) {
    EXPECT_THAT(job, Refuses("the array's clock isn't running"));
  } else {
    EXPECT_NO_THROW(job());
  }
}

FERRULE_RUN_ON(Control, "pynq-z2", "pynq-z2-plus");

}  // namespace
}  // namespace ferrule::testing
