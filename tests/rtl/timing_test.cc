// The first presets' latencies and rates, which docs/hardware.md states and the compiler's cycle
// model relies on.
#include <gtest/gtest.h>

#include "hw/isa/table.h"
#include "tests/rtl/stopwatch.h"

namespace ferrule::testing {
namespace {

using isa::Buffer;
using isa::Opcode;
using std::int64_t;

class Timing : public Stopwatch {};

TEST_P(Timing, AJobHasAFixedOverhead) {
  EXPECT_EQ(cycles({}), 3);
  const isa::Compute two_slots{.output = {1}};
  EXPECT_EQ(cycles({.program = {{.opcode = Opcode::sum, .operands = two_slots}}}),
            latency + 32 + 2);
}

TEST_P(Timing, AWaiterStartsAFixedTimeAfterTheWork) {
  EXPECT_EQ(chained_cycles(Opcode::sum, isa::Compute{.depth = 20, .output = {100}}), 21 + 13);

  const isa::Transfer beats = row(Buffer::activations, 0, 0, 64 * hardware.bus_bytes);
  const int64_t fetch = isa::instruction_bytes / hardware.bus_bytes;
  EXPECT_EQ(chained_cycles(Opcode::load, beats), 64 + latency + 6 + fetch);
  EXPECT_EQ(chained_cycles(Opcode::store, beats), 64 + latency + 8);
}

TEST_P(Timing, AnOutputCanEndInEveryCycle) {
  EXPECT_EQ(output_cycles({.input = {.col_step = 1}, .output = {1000, 0, 0, 1}}), 1);
  EXPECT_EQ(output_cycles({.input = {.col_step = 1}, .resume = true, .finish = false}), 1);
}

TEST_P(Timing, AResidualCostsACycleOnlyIfEveryInputIsInItsBank) {
  isa::Compute op{.input = {.col_step = 8},
                  .add_residual = true,
                  .residual = {4000, 0, 0, 8},
                  .output = {8000, 0, 0, 1}};
  EXPECT_EQ(output_cycles(op), 2);
  op.depth = 2;
  EXPECT_EQ(output_cycles(op), 2);
  op.depth = 1;
  op.residual.address += 1;
  EXPECT_EQ(output_cycles(op), 1);

  op.add_residual = false;
  EXPECT_EQ(output_cycles(op, Opcode::multiply), 1);
  op.residual.address -= 1;
  EXPECT_EQ(output_cycles(op, Opcode::multiply), 2);
}

TEST_P(Timing, DepthwiseTakesAGroupACycleIfItsTapsAreInDifferentBanks) {
  isa::Compute op{.rows = {.taps = 3}, .output = {1000, 0, 0, 1}, .use_table = true};
  for (const int64_t step : {1, 2, 3, 4, 5, 6, 7, 8, 0xffff}) {
    for (const int64_t taps : {1, 3, 5, 7}) {
      op.tap_col_step = step;
      op.cols.taps = taps;
      EXPECT_EQ(output_cycles(op, Opcode::depthwise), 3 * (step % 4 != 0 ? (taps + 2) / 3 : taps))
          << taps << " taps, " << step << " apart";
    }
  }
}

TEST_P(Timing, SkippedTapsCostNothingUntilTheyOutnumberTheSlots) {
  isa::Compute op{.rows = {.taps = 4, .dilation = 1, .padding = 1, .extent = 2},
                  .output = {1000, 0, 0, 1}};
  for (const auto& [depth, expected] : {std::pair{1, 4}, {2, 4}, {3, 6}}) {
    op.depth = depth;
    EXPECT_EQ(output_cycles(op), expected) << "depth " << depth;
  }
}

TEST_P(Timing, ItemsMoveAtABeatOrAVectorACycleAtAnyAlignment) {
  for (const Opcode opcode : {Opcode::load, Opcode::store}) {
    for (const int64_t item_bytes : {1, 3, 8, 12, 16, 17, 24, 33}) {
      for (const int64_t offset : {0, 1, 7}) {
        const double found = cycles_each([&](int64_t items) {
          const isa::Transfer transfer =
              row(Buffer::activations, offset, 0, items * item_bytes, item_bytes);
          return Job{.program = {{.opcode = opcode, .operands = transfer}}};
        });
        const double beats =
            static_cast<double>(item_bytes) / static_cast<double>(hardware.bus_bytes);
        EXPECT_EQ(found, std::max(beats, 1.0)) << item_bytes << " bytes from " << offset;
      }
    }
  }
}

TEST_P(Timing, RowsFollowEachOtherWithoutAGap) {
  for (const Opcode opcode : {Opcode::load, Opcode::store}) {
    const auto row_cycles = [&](int64_t offset, int64_t size) {
      return cycles_each([&](int64_t rows) {
        isa::Transfer transfer = row(Buffer::activations, offset, 0, size);
        transfer.rows = rows;
        transfer.memory.row_step = 128;
        return Job{.program = {{.opcode = opcode, .operands = transfer}}};
      });
    };
    EXPECT_EQ(row_cycles(0, 48), 6);
    EXPECT_EQ(row_cycles(3, 48), 7);
    EXPECT_LE(row_cycles(0, 1), (latency + 3) / 8.0) << "eight bursts are open at once";
  }
}

INSTANTIATE_TEST_SUITE_P(Rtl, Timing, ::testing::Values("pynq-z2"), case_name);

}  // namespace
}  // namespace ferrule::testing
