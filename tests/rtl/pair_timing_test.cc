// The plus presets' rates, as docs/hardware.md states them.
#include <gtest/gtest.h>

#include "tests/rtl/stopwatch.h"

namespace ferrule::testing {
namespace {

using isa::Buffer;
using isa::Opcode;
using std::int64_t;

class PairTiming : public Stopwatch {};

TEST_P(PairTiming, AWeightTileServesTwoOutputsAndOneEndsInEachCycle) {
  for (const auto& [depth, expected] : {std::pair{1, 1.0}, {2, 1.0}, {3, 1.5}, {9, 4.5}}) {
    const isa::Compute op{.depth = depth, .input = {.col_step = 9}, .output = {8000, 0, 0, 1}};
    EXPECT_EQ(output_cycles(op, Opcode::gemm), expected) << "depth " << depth;
  }
}

TEST_P(PairTiming, PairsCrossTheEndsOfRows) {
  const double row_cycles = cycles_each([](int64_t rows) {
    const isa::Compute op{.depth = 4,
                          .rows = {.count = rows},
                          .cols = {.count = 7},
                          .input = {.row_step = 35, .col_step = 5},
                          .output = {13'000, 0, 7, 1}};
    return Job{.program = {{.opcode = Opcode::gemm, .operands = op}}};
  });
  EXPECT_EQ(row_cycles, 7 * 4 / 2);
}

TEST_P(PairTiming, OutputsTakeTurnsOnlyForTwoVectorsOfOneBank) {
  for (const auto& [step, expected] : {std::pair{4, 2}, {8, 4}, {9, 2}, {0, 2}}) {
    const isa::Compute op{.depth = 4, .input = {.col_step = step}, .output = {8000, 0, 0, 1}};
    EXPECT_EQ(output_cycles(op, Opcode::gemm), expected) << "step " << step;
  }
}

TEST_P(PairTiming, DepthwiseAndSumTakeSixTapsACycle) {
  struct Case {
    int64_t pitch, stride;
    double cycles;
  };
  for (const Opcode opcode : {Opcode::depthwise, Opcode::sum}) {
    for (const auto [pitch, stride, expected] :
         {Case{1, 1, 1.5}, {2, 1, 1.5}, {3, 2, 1.5}, {2, 2, 3}, {4, 1, 4.5}}) {
      const isa::Compute op{.rows = {.taps = 3},
                            .cols = {.taps = 3},
                            .input = {.col_step = pitch * stride},
                            .tap_col_step = pitch,
                            .output = {8000, 0, 0, 1}};
      EXPECT_EQ(output_cycles(op, opcode), expected) << "pitch " << pitch << ", stride " << stride;
    }
  }
}

TEST_P(PairTiming, AMultiplysOutputsGoAlone) {
  const isa::Compute op{.input = {.col_step = 2},
                        .residual = {4003, 0, 0, 2},
                        .output = {8000, 0, 0, 1},
                        .wide_input = true};
  EXPECT_EQ(output_cycles(op, Opcode::multiply), 2);
}

TEST_P(PairTiming, ABlockTakesAtLeastFourCycles) {
  EXPECT_EQ(cycles_each([](int64_t blocks) {
              const isa::Compute op{.blocks = blocks, .output = {8000, 1}};
              return Job{.program = {{.opcode = Opcode::sum, .operands = op}}};
            }),
            isa::block_spacing);
}

TEST_P(PairTiming, WeightsTakeAllTheBandwidthAndActivationsUpToAVectorACycle) {
  const auto bytes_a_cycle = [&](Opcode opcode, Buffer buffer) {
    return 256 / cycles_each([&](int64_t count) {
             const isa::Transfer transfer = row(buffer, 0, 0, 256 * count, hardware.lanes);
             return Job{.program = {{.opcode = opcode, .operands = transfer}}};
           });
  };
  const double limit = *isa::reference_memory(hardware).bytes_per_cycle;
  const double vectors = std::min(limit, static_cast<double>(hardware.lanes));
  EXPECT_NEAR(bytes_a_cycle(Opcode::load, Buffer::weights), limit, 0.01 * limit);
  EXPECT_NEAR(bytes_a_cycle(Opcode::load, Buffer::activations), vectors, 0.01 * vectors);
  EXPECT_NEAR(bytes_a_cycle(Opcode::store, Buffer::activations), vectors, 0.02 * vectors);
}

FERRULE_RUN_ON(PairTiming, "pynq-z2-plus");

}  // namespace
}  // namespace ferrule::testing
