// What each simulator offers beyond the `Accelerator` interface.
#include <gtest/gtest.h>

#include "driver/driver.h"
#include "hw/isa/codec.h"
#include "sim/rtl/core.h"
#include "sim/rtl/platform.h"
#include "sim/rtl/rtl.h"
#include "tests/sim/devices.h"
#include "tests/sim/job.h"
#include "tests/support/errors.h"

namespace ferrule::testing {
namespace {

using isa::Opcode;

Values initial_contents(Accelerator& device) {
  Job job{Values(256, 1)};
  job.then(Opcode::store, row(isa::Buffer::activations, 0, 0, 256));
  return run(device, job).memory;
}

Job copy_job() {
  Job job{random_values(2000, 1)};
  job.then(Opcode::load, row(isa::Buffer::activations, 0, 0, 1000));
  job.then(Opcode::store, row(isa::Buffer::activations, 1000, 0, 1000));
  return job;
}

TEST_P(EveryDevice, StartsWithTheContentsThatItsSeedGives) {
  const Values first = initial_contents(*device);
  EXPECT_EQ(initial_contents(*GetParam().open(1)), first);
  EXPECT_NE(initial_contents(*GetParam().open(2)), first);
}

TEST(Simulators, RefuseImpossibleOptions) {
  isa::Hardware hardware = preset("pynq-z2");
  EXPECT_THAT([&] { sim::make_rtl_model(hardware, {.memory_latency_cycles = 0}); },
              Refuses("latency"));
  EXPECT_THAT([&] { sim::make_rtl_model(hardware, {.stall_rate = 1}); }, Refuses("stall rate"));
  hardware.lanes = 12;
  EXPECT_THAT([&] { sim::make_rtl_model(hardware); }, Refuses("lanes"));
  EXPECT_THAT([&] { sim::make_functional_model(hardware); }, Refuses("lanes"));
}

TEST(Rtl, ReportsAFailedAssertionOfTheCoreThatChecksThem) {
  sim::Core checked(preset("pynq-z2"), {.assertions = true}), unchecked(preset("pynq-z2"), {});
  checked.tick({.reset = 1});
  unchecked.tick({.reset = 1});
  const sim::CoreInputs unrequested_beat{.memory = {{.rvalid = 1}}};
  EXPECT_THAT([&] { checked.tick(unrequested_beat); }, Refuses("Assertion failed", ".sv:"));
  EXPECT_NO_THROW(unchecked.tick(unrequested_beat));
}

TEST(Rtl, TakesLongerWithSlowerMemory) {
  const auto cycles = [](const sim::RtlOptions& options) {
    return run(*sim::make_rtl_model(preset("pynq-z2"), options), copy_job())
        .counters.value()
        .cycles;
  };
  const std::int64_t standard = cycles({});
  EXPECT_EQ(cycles({.contents_seed = 5}), standard);
  EXPECT_GT(cycles({.stall_rate = 0.5}), standard);
  // One wait each for the instructions, the load's data and the store's response.
  EXPECT_EQ(cycles({.memory_latency_cycles = 42}), standard + 3 * 10);
}

TEST(Rtl, SharesOnlyWhatIsSynchronised) {
  const auto device = sim::make_rtl_model(preset("pynq-z2"));
  LoadedJob job(*device, copy_job());
  const std::span<std::byte> bytes = job.aperture->bytes();
  const std::byte original = bytes[0];
  job.aperture->sync_to_device(0, std::ssize(bytes));
  bytes[0] = bytes[1000] = bytes[1001] = ~original;
  device->run(*job.aperture, job.program);
  EXPECT_EQ(bytes[1000], ~original);
  job.aperture->sync_to_host(1000, 1);
  EXPECT_EQ(bytes[1000], original);
  EXPECT_EQ(bytes[1001], ~original);
}

TEST(Rtl, IsResetAfterATimeOutAndRunsTheNextJob) {
  // A driver this impatient gives up while the first instruction is on its way.
  const auto device = driver::open(
      sim::make_rtl_platform(preset("pynq-z2"),
                             {.memory_latency_cycles = 3000, .assertions = true}),
      {.patience =
           std::chrono::duration_cast<std::chrono::microseconds>(2000 * sim::simulated_period)});
  EXPECT_THAT([&] { run(*device, copy_job()); }, Refuses("hung", "it has been reset"));
  EXPECT_NO_THROW(run(*device, {}));
}

TEST(Rtl, AbandonsAJobThatAnEarlierOwnerLeftRunning) {
  for (int microseconds = 0; microseconds < 8; ++microseconds) {
    SCOPED_TRACE(microseconds);
    auto platform =
        sim::make_rtl_platform(preset("pynq-z2"), {.stall_rate = 0.2, .assertions = true});
    const auto aperture = platform->allocate(isa::aperture_alignment_bytes);
    const Bytes program = isa::encode(copy_job().program);
    std::ranges::copy(program, aperture->bytes().begin() + 2048);
    aperture->sync_to_device(0, isa::aperture_alignment_bytes);
    using enum isa::Register;
    for (const auto& [id, value] : std::initializer_list<std::pair<isa::Register, std::uint64_t>>{
             {aperture_base_low, aperture->bus_address()},
             {aperture_base_high, aperture->bus_address() >> 32},
             {aperture_size, isa::aperture_alignment_bytes},
             {program_address, 2048},
             {program_length, 2},
             {doorbell, 1}}) {
      platform->write_register(static_cast<std::uint32_t>(id), static_cast<std::uint32_t>(value));
    }
    platform->wait_for_interrupt(std::chrono::microseconds(microseconds));

    const Outcome outcome = run(*driver::open(std::move(platform)), copy_job());
    EXPECT_EQ(outcome.at(1000, 1000), outcome.at(0, 1000));
  }
}

}  // namespace
}  // namespace ferrule::testing
