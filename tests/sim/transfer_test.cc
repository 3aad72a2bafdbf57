#include <gtest/gtest.h>

#include <numeric>

#include "tests/sim/devices.h"
#include "tests/sim/job.h"
#include "tests/support/errors.h"

namespace ferrule::testing {
namespace {

using isa::Opcode;
constexpr isa::Buffer activations = isa::Buffer::activations;

TEST_P(EveryDevice, RunsAnEmptyJob) { EXPECT_EQ(run(*device, {{1, 2}}).memory, (Values{1, 2})); }

TEST_P(EveryDevice, CopiesBetweenAnyAlignmentsAndTouchesNothingElse) {
  Job job{random_values(16384, 1)};
  Values expected = job.memory;
  for (std::int64_t i = 0; i < 17; ++i) {
    const std::int64_t from = 4096 - 40 + i, to = 8192 - 9 + 403 * i, size = 1 + 23 * i;
    job.then(Opcode::load, row(activations, from, 5, size));
    job.then(Opcode::store, row(activations, to, 5, size));
    std::copy_n(job.memory.begin() + from, size, expected.begin() + to);
  }
  EXPECT_EQ(run(*device, job).memory, expected);
}

TEST_P(EveryDevice, PadsNarrowItemsWithZerosAndDropsThePadding) {
  Job job;
  const std::int64_t pixels = job.place({1, 2, 3, -4, -5, -6, 7, 8});
  const std::int64_t padded = job.place(Values(3 * lanes, 99));
  const std::int64_t pairs = job.place(Values(7, 99));
  job.then(Opcode::load, row(activations, padded, 0, 3 * lanes));
  job.then(Opcode::load, row(activations, pixels, 0, 8, 3));
  job.then(Opcode::store, row(activations, padded, 0, 3 * lanes));
  job.then(Opcode::store, row(activations, pairs, 0, 6, 2));
  const Outcome outcome = run(*device, job);

  Values expected;
  for (Values item : {Values{1, 2, 3}, Values{-4, -5, -6}, Values{7, 8}}) {
    item.resize(lanes);
    expected.insert(expected.end(), item.begin(), item.end());
  }
  EXPECT_EQ(outcome.at(padded, 3 * lanes), expected);
  EXPECT_EQ(outcome.at(pairs, 7), (Values{1, 2, -4, -5, 7, 8, 99}));
}

TEST_P(EveryDevice, TransposesWithStepsOnBothSides) {
  Job job{Values(2 * 3 * 4)};
  std::iota(job.memory.begin(), job.memory.end(), 0);
  const std::int64_t result = job.place(Values(12));
  // The first two of each row's four bytes, from [plane][row][byte] to [byte][row][plane].
  job.then(Opcode::load, isa::Transfer{.planes = 2,
                                       .rows = 3,
                                       .row_bytes = 2,
                                       .memory = {.plane_step = 12, .row_step = 4},
                                       .chip = {.plane_step = 1, .row_step = 2, .vector_step = 6}});
  job.then(Opcode::store, row(activations, result, 0, 12, 1));
  EXPECT_EQ(run(*device, job).at(result, 12), (Values{0, 12, 4, 16, 8, 20, 1, 13, 5, 17, 9, 21}));
}

TEST_P(EveryDevice, LeavesAGapAfterEachItemFromVersion2) {
  Job job{{1, 2, 3, 9, 9, 9, 9, 9, 9, 9, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}};
  isa::Transfer spread = row(activations, 0, 0, 3, 1);
  spread.chip.item_gap = 2;
  job.then(Opcode::load, row(activations, 3, 0, 7, 1));
  job.then(Opcode::load, spread);
  job.then(Opcode::store, row(activations, 10, 0, 7, 1));
  spread.memory.address = 17;
  job.then(Opcode::store, spread);
  if (hardware.isa == 1) {
    EXPECT_THAT([&] { run(*device, job); }, Refuses("instruction 1", "illegal"));
  } else {
    EXPECT_EQ(run(*device, job).at(10, 10), (Values{1, 9, 9, 2, 9, 9, 3, 1, 2, 3}));
  }
}

TEST_P(EveryDevice, LandsStoresToOnePlaceInOrder) {
  const std::int64_t size = 700, stores = 24;
  Job job{random_values(stores * lanes + size, 3)};
  const std::int64_t result = job.place(Values(size + stores));
  Values expected(size + stores);
  job.then(Opcode::load, row(activations, 0, 0, result));
  for (std::int64_t i = 0; i < stores; ++i) {
    // No token orders them, and each is shorter than the last, so it could finish first.
    const isa::Transfer store = row(activations, result + i, i, size - 29 * i);
    if (i == 0) job.then(Opcode::store, store);
    if (i > 0) job.program.push_back({.opcode = Opcode::store, .operands = store});
    std::copy_n(job.memory.begin() + i * lanes, store.row_bytes, expected.begin() + i);
  }
  EXPECT_EQ(run(*device, job).at(result, size + stores), expected);
}

TEST_P(EveryDevice, WrapsAddressesOnChip) {
  const std::int64_t size = hardware.activation_vectors;
  Job job{{1, 2, 3, 4, 0, 0, 0, 0}};
  job.then(Opcode::load, row(activations, 0, size - 2, 4, 1));
  isa::Transfer backwards = row(activations, 4, 1, 4, 1);
  backwards.chip.vector_step = size - 1;
  job.then(Opcode::store, backwards);
  EXPECT_EQ(run(*device, job).at(4, 4), (Values{4, 3, 2, 1}));
}

TEST_P(EveryDevice, HoldsAWholeBufferOfActivations) {
  const std::int64_t size = hardware.activation_vectors * lanes;
  const Values data = random_values(size, 2);
  Job job{data};
  const std::int64_t copy = job.place(Values(size));
  job.then(Opcode::load, row(activations, 0, 0, size));
  job.then(Opcode::store, row(activations, copy, 0, size));
  EXPECT_TRUE(run(*device, job).at(copy, size) == data);
}

}  // namespace
}  // namespace ferrule::testing
