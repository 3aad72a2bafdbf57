// Footprints, derived tokens and the stream checker, on programs written by hand or at random.
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "compiler/accel/check.h"
#include "compiler/accel/footprint.h"
#include "compiler/accel/tokens.h"
#include "hw/isa/table.h"
#include "tests/support/errors.h"

namespace ferrule::accel {
namespace {

using isa::Instruction;
using isa::Opcode;
using isa::Queue;
using testing::Refuses;

constexpr isa::Hardware hardware{16, 8, 1024, 64, 64};
constexpr Permissions anywhere{{0, 1 << 20}, {0, 1 << 20}};

Instruction move(Opcode opcode, std::int64_t memory, std::int64_t chip, std::int64_t vectors,
                 isa::Buffer buffer = isa::Buffer::activations) {
  return {.opcode = opcode,
          .operands = isa::Transfer{.buffer = buffer,
                                    .row_bytes = vectors * 16,
                                    .item_bytes = 16,
                                    .memory = {memory},
                                    .chip = {chip}}};
}

Instruction load_channels() { return move(Opcode::load, 0, 0, 16, isa::Buffer::weights); }

Instruction copy(std::int64_t from, std::int64_t to, std::int64_t vectors) {
  return {.opcode = Opcode::sum,
          .operands = isa::Compute{.cols = {.count = vectors},
                                   .input = {.address = from, .col_step = 1},
                                   .output = {.address = to, .col_step = 1}}};
}

std::vector<Instruction> with_tokens(std::vector<Instruction> program) {
  derive_tokens(program, hardware);
  return program;
}

auto checking(const std::vector<Instruction>& program, const Permissions& permissions = anywhere) {
  return [=] { check_stream(program, hardware, permissions); };
}

std::set<std::int64_t> places(const Access& access) {
  std::set<std::int64_t> result;
  for (const Segment& segment : access.segments) {
    for (std::int64_t place = segment.begin; place < segment.end(); ++place) result.insert(place);
  }
  return result;
}

TEST(Footprint, HoldsExactlyWhatTheLoopNestTouches) {
  for (int seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const auto up_to = [&](std::int64_t max) {
      return std::uniform_int_distribution<std::int64_t>(0, max)(random);
    };
    const auto axis = [&] {
      return isa::Axis{1 + up_to(3), 1 + up_to(2), up_to(2), up_to(2), up_to(2), up_to(6)};
    };
    const auto walk = [&] { return isa::Walk{up_to(1023), up_to(3), up_to(1023), up_to(5)}; };
    const isa::Compute nest{.blocks = 1 + up_to(2),
                            .depth = 1 + up_to(2),
                            .rows = axis(),
                            .cols = axis(),
                            .input = walk(),
                            .tap_row_step = up_to(1023),
                            .tap_col_step = up_to(4),
                            .output = walk()};
    std::set<std::int64_t> read;
    std::set<std::int64_t> written;
    for (std::int64_t n = 0; n < nest.blocks * nest.rows.count * nest.cols.count; ++n) {
      const std::int64_t block = n / nest.cols.count / nest.rows.count;
      const std::int64_t row = n / nest.cols.count % nest.rows.count;
      const std::int64_t col = n % nest.cols.count;
      written.insert(nest.output.at(block, row, col) % 1024);
      for (std::int64_t k = 0; k < nest.rows.taps * nest.cols.taps * nest.depth; ++k) {
        const std::int64_t i = k / nest.depth / nest.cols.taps;
        const std::int64_t j = k / nest.depth % nest.cols.taps;
        if (!nest.rows.inside(row, i) || !nest.cols.inside(col, j)) continue;
        read.insert((nest.input.at(block, row, col) + i * nest.tap_row_step +
                     j * nest.tap_col_step + k % nest.depth) %
                    1024);
      }
    }
    const Footprint found = footprint({.opcode = Opcode::max, .operands = nest}, hardware);
    ASSERT_EQ(places(found.reads.front()), read) << "seed " << seed;
    ASSERT_EQ(places(found.write), written) << "seed " << seed;
  }
}

TEST(Footprint, HoldsExactlyWhatManyLapsOfABufferTouch) {
  for (int seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const auto up_to = [&](std::int64_t max) {
      return std::uniform_int_distribution<std::int64_t>(0, max)(random);
    };
    const std::int64_t grain = 1 << up_to(6);  // So that some places are left out.
    const std::int64_t rows = 1 + up_to(seed % 2 == 0 ? 2000 : 3);
    const std::int64_t vectors = 1 + up_to(seed % 2 == 0 ? 20 : 3000);
    const std::int64_t address = up_to(1023), row_step = grain * up_to(99);
    const std::int64_t vector_step = up_to(1) == 0 ? 1 : grain * up_to(99);
    std::set<std::int64_t> written;
    for (std::int64_t n = 0; n < rows * vectors; ++n) {
      written.insert((address + n / vectors * row_step + n % vectors * vector_step) % 1024);
    }
    const isa::Transfer transfer{.rows = rows,
                                 .row_bytes = 16 * vectors,
                                 .item_bytes = 16,
                                 .chip = {address, 0, row_step, vector_step}};
    ASSERT_EQ(places(footprint({.operands = transfer}, hardware).write), written)
        << "seed " << seed;
  }
}

TEST(Footprint, LeavesOutTheGapsBetweenItems) {
  for (int seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const auto up_to = [&](std::int64_t max) {
      return std::uniform_int_distribution<std::int64_t>(0, max)(random);
    };
    const isa::Transfer transfer{.row_bytes = 1 + up_to(seed % 4 == 0 ? 90'000 : 900),
                                 .item_bytes = 1 + up_to(70),
                                 .chip = {up_to(1023), 0, 0, up_to(2), up_to(40)}};
    std::set<std::int64_t> written;
    for (std::int64_t byte = 0, vector = transfer.chip.address; byte < transfer.row_bytes; ++byte) {
      const std::int64_t in_item = byte % transfer.item_bytes;
      if (byte > 0 && in_item % 16 == 0) vector += transfer.chip.vector_step;
      if (byte > 0 && in_item == 0) vector += transfer.chip.item_gap;
      written.insert(vector % 1024);
    }
    ASSERT_EQ(places(footprint({.operands = transfer}, hardware).write), written)
        << "seed " << seed;
  }
}

TEST(Footprint, NarrowItemsTakeAVectorEach) {
  const Footprint found = footprint(
      {.operands =
           isa::Transfer{
               .row_bytes = 7, .item_bytes = 3, .memory = {100}, .chip = {1022, 0, 0, 2}}},
      hardware);
  EXPECT_EQ(places(found.write), (std::set<std::int64_t>{1022, 0, 2}));
  EXPECT_EQ(found.reads.front().segments, (std::vector<Segment>{{100, 7}}));
}

TEST(Tokens, DoubleBufferingWaitsForNoMoreThanItMust) {
  const auto program = with_tokens({
      load_channels(),
      move(Opcode::load, 1024, 0, 8),
      copy(0, 100, 8),
      move(Opcode::load, 2048, 8, 8),  // 3: other vectors, so it overlaps the copy.
      copy(8, 108, 8),
      move(Opcode::load, 3072, 0, 8),  // 5: must wait for the first copy alone.
      copy(100, 200, 16),              // 6: reads both copies' results.
      move(Opcode::store, 1024, 200, 8),
  });
  const std::vector<Frontier> waits = pair_tokens(program);
  EXPECT_EQ(waits[2][Queue::load], 1);
  EXPECT_EQ(program[3].wait, 0);
  EXPECT_EQ(waits[5][Queue::compute], 2);
  EXPECT_EQ(waits[6][Queue::compute], 4);
  // The store overwrites what load 1 read, which its wait for compute implies is over.
  EXPECT_EQ(program[7].wait, bit_of(Queue::compute));
}

TEST(Tokens, ManyDistantDependenciesDoNotOverflowACounter) {
  std::vector<Instruction> program;
  program.reserve(600);
  for (int i = 0; i < 600; ++i) program.push_back(move(Opcode::load, 16L * i, i, 1));
  for (int i = 0; i < 600; ++i) program.push_back(move(Opcode::store, 65536 + 16L * i, i, 1));
  EXPECT_NO_THROW(checking(with_tokens(program))());
}

TEST(Checker, AcceptsDerivedTokensAndMissesNoneOfThem) {
  for (int seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    const auto place = [&] { return static_cast<std::int64_t>(random() % 6 * 4); };
    std::vector<Instruction> program = {load_channels(), move(Opcode::load, 0, 0, 64)};
    for (int i = 0; i < 12; ++i) {
      const std::int64_t side = i % 2 * 32L;
      program.push_back(move(Opcode::load, 256 + place() * 16, side + place(), 8));
      program.push_back(copy(side + place(), 32 - side + place(), 8));
      program.push_back(move(Opcode::store, 256 + place() * 16, side + place(), 8));
    }
    program = with_tokens(program);
    ASSERT_NO_THROW(checking(program)()) << "seed " << seed;

    const std::vector<Frontier> waits = pair_tokens(program);
    for (std::size_t i = 0; i < program.size(); ++i) {
      for (const Queue source : isa::queues) {
        if (waits[i][source] == Frontier::nothing) continue;
        std::vector<Instruction> broken = program;
        broken[i].wait &= ~bit_of(source);
        broken[waits[i][source]].signal &= ~bit_of(queue_of(program[i].opcode));
        ASSERT_THAT(checking(broken), Refuses(fmt::format("instruction {} races", i)))
            << "seed " << seed;
      }
    }
  }
}

TEST(Checker, NamesEachKindOfMistake) {
  Instruction waits_forever = load_channels();
  waits_forever.wait = bit_of(Queue::store);
  EXPECT_THAT(checking({waits_forever}), Refuses("instruction 0", "no earlier one signals"));

  Instruction signals = load_channels();
  signals.signal = bit_of(Queue::store);
  EXPECT_THAT(checking(std::vector(256, signals)), Refuses("instruction 255", "too many tokens"));

  const Instruction fill = move(Opcode::load, 0, 0, 16);
  EXPECT_THAT(checking(with_tokens({load_channels(), fill, copy(10, 100, 7)})),
              Refuses("instruction 2", "nothing wrote"));
  EXPECT_THAT(checking(with_tokens({load_channels(), fill, copy(0, 7, 8)})),
              Refuses("instruction 2", "reads what it writes"));
  EXPECT_THAT(checking(with_tokens({fill, move(Opcode::store, 255, 0, 1)}), {{0, 512}, {256, 256}}),
              Refuses("instruction 1", "writes memory"));
  EXPECT_THAT(checking({fill}, {{0, 255}, {}}), Refuses("instruction 0", "reads memory"));
}

}  // namespace
}  // namespace ferrule::accel
