// The cycle model against the RTL's own count.
#include <gtest/gtest.h>

#include <cmath>

#include "compiler/accel/cost/estimate.h"
#include "hw/isa/timing.h"
#include "runtime/executor.h"
#include "sim/rtl/rtl.h"
#include "tests/accel/agreement.h"
#include "tests/accel/random_kinds.h"
#include "tests/sim/job.h"

namespace ferrule::testing {
namespace {

using isa::Opcode;

void expect_simple_programs_match(const std::string& preset, std::int64_t slack_percent) {
  const isa::Hardware hardware = *find_target(preset).hardware;
  const auto device = sim::make_rtl_model(hardware);
  const auto vectors = [](std::int64_t rows, std::int64_t each) {
    isa::Transfer transfer = row(isa::Buffer::activations, 0, 0, 16 * each);
    transfer.rows = rows;
    transfer.memory.row_step = 512;
    return transfer;
  };
  const auto slots = [](std::int64_t count) {
    return isa::Compute{.cols = {.count = count}, .input = {.col_step = 1}, .output = {999}};
  };
  struct Case {
    const char* name;
    isa::Instruction instruction;
    std::int64_t tolerance_percent = 0;
  };
  const std::vector<Case> cases = {
      {"short compute", {.opcode = Opcode::sum, .operands = slots(1)}},
      {"long compute", {.opcode = Opcode::sum, .operands = slots(70)}},
      {"short load", {.opcode = Opcode::load, .operands = vectors(1, 1)}},
      {"long load", {.opcode = Opcode::load, .operands = vectors(3, 32)}},
      {"scattered load", {.opcode = Opcode::load, .operands = vectors(50, 1)}, 1},
      {"short store", {.opcode = Opcode::store, .operands = vectors(1, 1)}},
      {"long store", {.opcode = Opcode::store, .operands = vectors(3, 32)}},
      {"scattered store", {.opcode = Opcode::store, .operands = vectors(50, 1)}, 1}};

  for (const auto& [name, instruction, tolerance_percent] : cases) {
    for (const std::size_t count : {1, 3, 60}) {
      Job apart{.memory = Values(1 << 16), .program = std::vector(count, instruction)};
      Job chained{.memory = apart.memory};
      while (chained.program.size() < count) chained.then(instruction.opcode, instruction.operands);
      for (const Job* job : {&apart, &chained}) {
        const std::int64_t estimate = accel::estimate_cycles(job->program, hardware);
        const std::int64_t counted = run(*device, *job).counters->cycles;
        EXPECT_LE(100 * std::abs(estimate - counted),
                  (tolerance_percent +
                   (instruction.opcode == Opcode::sum ? slack_percent / 5 : slack_percent)) *
                      counted)
            << preset << ": " << count << " x " << name
            << (job == &chained ? ", each waiting for the last" : "") << ": estimated " << estimate
            << ", counted " << counted;
      }
    }
  }
}

/// These are what holds the latencies in hw/isa/timing.h to the RTL. The model of several ports is
/// coarser than that of one.
TEST(CycleModel, MatchesTheRtlOnSimplePrograms) {
  expect_simple_programs_match("pynq-z2", 0);
  expect_simple_programs_match("pynq-z2-plus", 5);
}

TEST(SlowCycleModel, MatchesTheRtlOnSimplePrograms) {
  expect_simple_programs_match("kv260-plus", 5);
}

/// The estimate's error, as a fraction of the RTL's count.
double error_on(Outputs (*build)(RandomGraph&), std::uint32_t seed, const Target& target) {
  RandomGraph g(seed, build != tangle && target.hardware->has_wide_arithmetic());
  const auto bundle = std::make_shared<Bundle>(generate_native(g.finish(build(g)), target));
  const auto session = make_local_device([](const isa::Hardware& hardware) {
                         return sim::make_rtl_model(hardware);
                       })->load(bundle, {});
  session->run(g.inputs());
  std::int64_t estimate = 0;
  for (const Layer& layer : bundle->layers) estimate += layer.estimated_cycles;
  return static_cast<double>(estimate) / static_cast<double>(session->counters()->cycles) - 1;
}

TEST(CycleModel, IsWithinThreePercentOnNetworks) {
  for (std::uint32_t seed = 0; seed < 4; ++seed) {
    EXPECT_NEAR(error_on(network, seed, find_target("pynq-z2")), 0, 0.03) << "seed " << seed;
  }
}

void expect_few_misses(const Target& target, std::uint32_t first_seed) {
  std::vector<Kind> all = kinds();
  all.push_back({"tangle", tangle, 25});
  std::vector<double> errors;
  std::vector<std::string> misses;
  for (const Kind& kind : all) {
    for (std::uint32_t seed = first_seed; seed < first_seed + kind.cases; ++seed) {
      errors.push_back(100 * error_on(kind.build, seed, target));
      if (std::abs(errors.back()) <= 5) continue;
      misses.push_back(fmt::format("{} from seed {}: {:+.1f}%", kind.name, seed, errors.back()));
    }
  }
  fmt::print("{}: {} of {} graphs are off by over 5%; errors run from {:+.1f}% to {:+.1f}%\n",
             target.name, misses.size(), errors.size(), std::ranges::min(errors),
             std::ranges::max(errors));
  EXPECT_LE(misses.size() * 20, errors.size()) << ::testing::PrintToString(misses);
}

TEST(CycleModel, IsWithinFivePercentOnNineteenRandomGraphsInTwenty) {
  expect_few_misses(find_target("pynq-z2"), 0);
}

TEST(SlowCycleModel, IsAsCloseOnTheFirstPresets) {
  expect_few_misses(find_target("pynq-z2"), 1000);
  expect_few_misses(find_target("small"), 2000);
  expect_few_misses(find_target("kv260"), 3000);
}

TEST(SlowCycleModel, IsAsCloseOnThePlusPresets) {
  expect_few_misses(find_target("pynq-z2-plus"), 4000);
  expect_few_misses(find_target("kv260-plus"), 5000);
}

}  // namespace
}  // namespace ferrule::testing
