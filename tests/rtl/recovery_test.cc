// Each way in which a job can be cut short, while all its queues are busy and the bus stalls.
//
// The memory model fails a run with another error than the expected one if a burst leaves the
// aperture, is open when the job completes, or starts between jobs.
#include <gtest/gtest.h>

#include "driver/driver.h"
#include "hw/isa/fault.h"
#include "hw/isa/registers.h"
#include "hw/isa/table.h"
#include "sim/functional/functional.h"
#include "sim/rtl/platform.h"
#include "tests/rtl/presets.h"
#include "tests/sim/random_job.h"
#include "tests/support/errors.h"

namespace ferrule::testing {
namespace {

using isa::FaultCode;
using isa::Opcode;
using std::chrono::microseconds;

constexpr std::uint32_t rounds = 4;
constexpr std::int64_t faulty_address = 4 << 20;  // Beyond the aperture of any random job.

/// Passes everything on, but can ask for a reset behind the driver's back.
class Meddler final : public driver::Platform {
 public:
  explicit Meddler(std::unique_ptr<Platform> inner) : inner_(std::move(inner)) {}

  void reset_during_next_wait(microseconds after) { delay_ = after; }

  std::uint32_t read_register(std::uint32_t offset) override {
    return inner_->read_register(offset);
  }
  void write_register(std::uint32_t offset, std::uint32_t value) override {
    inner_->write_register(offset, value);
  }
  std::unique_ptr<driver::DmaMemory> allocate(std::int64_t size_bytes) override {
    return inner_->allocate(size_bytes);
  }
  bool wait_for_interrupt(microseconds timeout) override {
    if (const auto delay = std::exchange(delay_, {})) {
      EXPECT_FALSE(inner_->wait_for_interrupt(*delay)) << "the job ended before its reset";
      constexpr auto request = static_cast<std::uint32_t>(isa::Register::reset_request);
      write_register(request, read_register(request) + 1);
    }
    return inner_->wait_for_interrupt(timeout);
  }

 private:
  std::unique_ptr<Platform> inner_;
  std::optional<microseconds> delay_;
};

class Recovery : public OnPreset {
 protected:
  static std::int64_t place_for(std::uint32_t seed) { return 40 + 30 * std::int64_t{seed}; }

  /// A random job with a load or a store of this row in its midst.
  Job with_transfer(std::uint32_t seed, std::int64_t address, std::int64_t size) const {
    Job job = random_job(hardware, seed);
    job.program.insert(job.program.begin() + place_for(seed),
                       {.opcode = seed % 2 == 0 ? Opcode::load : Opcode::store,
                        .operands = row(isa::Buffer::activations, address, 0, size)});
    return job;
  }

  static std::pair<FaultCode, std::int64_t> fault_of(LoadedJob job) {
    try {
      job.run();
    } catch (const isa::Fault& fault) {
      return {fault.code(), fault.instruction()};
    }
    return {FaultCode::none, 0};
  }

  void expect_next_job_right(std::uint32_t seed) {
    const Job job = random_job(hardware, 100 + seed);
    EXPECT_TRUE(run(*device, job).memory == run(*model, job).memory) << "seed " << seed;
  }

  const std::unique_ptr<Accelerator> model = sim::make_functional_model(hardware);
  Meddler* const meddler =
      new Meddler(sim::make_rtl_platform(hardware, {.stall_rate = 0.3,
                                                    .contents_seed = 1,
                                                    .bus_error_address = faulty_address,
                                                    .assertions = true}));
  const std::unique_ptr<Accelerator> device = driver::open(std::unique_ptr<Meddler>(meddler));
};

TEST_P(Recovery, FromAnIllegalOpcode) {
  for (std::uint32_t seed = 0; seed < rounds; ++seed) {
    LoadedJob job(*device, random_job(hardware, seed));
    job.aperture->bytes()[job.program.address + place_for(seed) * isa::instruction_bytes] |=
        std::byte{0x0f};
    EXPECT_EQ(fault_of(std::move(job)), std::pair(FaultCode::illegal_instruction, place_for(seed)));
    expect_next_job_right(seed);
  }
}

TEST_P(Recovery, FromAnAccessOutsideTheAperture) {
  for (std::uint32_t seed = 0; seed < rounds; ++seed) {
    // It starts inside, where memory would take its first bursts.
    const Job job = with_transfer(seed, 0, faulty_address);
    EXPECT_EQ(fault_of({*device, job}), std::pair(FaultCode::outside_aperture, place_for(seed)));
    expect_next_job_right(seed);
  }
}

TEST_P(Recovery, FromABusError) {
  for (std::uint32_t seed = 0; seed < rounds; ++seed) {
    Job job = with_transfer(seed, faulty_address - 300, 3000);
    job.memory.resize(faulty_address + 3000);
    EXPECT_EQ(fault_of({*device, job}), std::pair(FaultCode::bus_error, place_for(seed)));
    expect_next_job_right(seed);
  }
}

TEST_P(Recovery, FromATokenDeadlock) {
  for (std::uint32_t seed = 0; seed < rounds; ++seed) {
    Job job = random_job(hardware, seed);
    for (std::int64_t i = place_for(seed); i < std::ssize(job.program); ++i) {
      job.program[i].signal = 0;
    }
    const auto expected = fault_of({*model, job});
    ASSERT_EQ(expected.first, FaultCode::deadlock);
    EXPECT_EQ(fault_of({*device, job}), expected);
    expect_next_job_right(seed);
  }
}

TEST_P(Recovery, FromAResetInMidJob) {
  for (std::uint32_t seed = 0; seed < rounds; ++seed) {
    meddler->reset_during_next_wait(microseconds(40 + 13 * seed));
    EXPECT_THAT([&] { run(*device, random_job(hardware, seed)); }, Refuses("reset during the job"));
    expect_next_job_right(seed);
  }
}

FERRULE_RUN_ON(Recovery, "pynq-z2", "pynq-z2-plus");

}  // namespace
}  // namespace ferrule::testing
