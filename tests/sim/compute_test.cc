// Known answers: literal ones, and layers computed here from their textbook definitions.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/sim/devices.h"
#include "tests/sim/layer.h"

namespace ferrule::testing {
namespace {

using isa::Opcode;
using std::int64_t;

constexpr isa::Rescale unit_scale{256, 0};

TEST_P(EveryDevice, ConvolvesWithPaddingStrideResidualAndClamp) {
  // 3×3 taps, stride 2 and padding 1 take 5×6 pixels of one block to 3×3 pixels of two.
  const int64_t inputs = lanes, outputs = 2 * lanes;
  const Values x = random_values(5 * 6 * inputs, 1);          // [y][x][input]
  const Values w = random_values(outputs * 9 * inputs, 2);    // [block][tap][output][input]
  const Values residual = random_values(3 * 3 * outputs, 3);  // [y][x][output]
  std::vector<isa::Channel> channels(outputs);
  for (int o = 0; o < outputs; ++o) channels[o] = {1000 * o - 9000, {30000 + 500 * o, 18}};

  Values expected;
  for (int pixel = 0; pixel < 9; ++pixel) {
    for (int o = 0; o < outputs; ++o) {
      auto sum = static_cast<double>(channels[o].bias);
      for (int tap = 0; tap < 9; ++tap) {
        const int iy = pixel / 3 * 2 + tap / 3 - 1, ix = pixel % 3 * 2 + tap % 3 - 1;
        for (int i = 0; i < inputs && iy >= 0 && iy < 5 && ix >= 0 && ix < 6; ++i) {
          sum += (x[(iy * 6 + ix) * inputs + i] + 7) *
                 w[((o / lanes * 9 + tap) * lanes + o % lanes) * inputs + i];
        }
      }
      const double in_256ths = std::floor(sum * (30000 + 500 * o) / (1 << 18)) +
                               (residual[pixel * outputs + o] - 3) * 64;
      expected.push_back(static_cast<std::int8_t>(
          std::clamp(std::floor(in_256ths / 256 + 0.5) - 10, -100.0, 90.0)));
    }
  }

  Layer layer(*device);
  layer.load_inputs(7, x);
  layer.load_inputs(100, residual);
  layer.load_tiles(0, w);
  layer.load_channels(20, channels);
  layer.compute(
      Opcode::gemm,
      {.blocks = 2,
       .rows = {.count = 3, .taps = 3, .stride = 2, .dilation = 1, .padding = 1, .extent = 5},
       .cols = {.count = 3, .taps = 3, .stride = 2, .dilation = 1, .padding = 1, .extent = 6},
       .input = {.address = 0, .row_step = 12, .col_step = 2},
       .tap_row_step = 6,
       .tap_col_step = 1,
       .input_zero_point = -7,
       .weights = {0, 9},
       .channels = {20, 1},
       .add_residual = true,
       .residual = {100, 1, 6, 2},
       .residual_zero_point = 3,
       .residual_multiplier = 512,
       .residual_shift = 3,
       .output = {200, 1, 6, 2},
       .output_zero_point = -10,
       .output_min = -100,
       .output_max = 90});
  EXPECT_EQ(layer.activations(200, 9 * outputs), expected);
}

TEST_P(EveryDevice, ResumesAMatrixProductThroughEveryTileAndAccumulator) {
  // Each of two instructions takes half of the depth. Tile 0 serves first as their channels.
  const int64_t depth = hardware.weight_tiles / 2, rows = hardware.accumulators;
  const Values x = random_values(2 * depth * lanes, 4);
  const Values w = random_values(2 * depth * lanes * lanes, 5);
  const Values offsets = random_values(rows * lanes, 6);
  Layer layer(*device);
  layer.load_channels(0, {{-5, unit_scale}});
  layer.load_inputs(0, offsets);
  layer.compute(Opcode::sum, {.rows = {.count = rows}, .input = {.row_step = 1}, .finish = false});
  layer.load_inputs(0, x);
  layer.load_tiles(0, w);
  for (const int64_t first : {int64_t{0}, depth}) {
    layer.compute(Opcode::gemm, {.depth = depth,
                                 .input = {first},
                                 .weights = {first},
                                 .resume = true,
                                 .finish = false,
                                 .accumulator_address = rows - 1});
  }

  Sums expected(offsets.begin(), offsets.end());
  for (std::int32_t& sum : expected) sum -= 5;
  for (int64_t o = 0; o < lanes; ++o) {
    for (int64_t k = 0; k < std::ssize(x); ++k) {
      expected[(rows - 1) * lanes + o] += x[k] * w[(k / lanes * lanes + o) * lanes + k % lanes];
    }
  }
  EXPECT_EQ(layer.accumulators(0, rows * lanes), expected);
}

TEST_P(EveryDevice, MultipliesTheExtremesExactly) {
  Layer layer(*device);
  layer.load_inputs(0, Values(lanes, 127));
  layer.load_inputs(1, Values(lanes, -128));
  layer.load_tiles(1, Values(lanes * lanes, -128));
  layer.load_channels(0, {{0, unit_scale}});
  layer.compute(Opcode::gemm, {.input_zero_point = -128, .weights = {1}, .finish = false});
  layer.compute(Opcode::gemm, {.input = {1},
                               .input_zero_point = 127,
                               .weights = {1},
                               .finish = false,
                               .accumulator_address = 1});
  Sums expected(lanes, static_cast<std::int32_t>(255 * -128 * lanes));
  expected.resize(2 * lanes, static_cast<std::int32_t>(255 * 128 * lanes));
  EXPECT_EQ(layer.accumulators(0, 2 * lanes), expected);
}

/// AVX2 adds two products in 16 bits, which hold 255 × 128 but not 255 × 129.
TEST_P(EveryDevice, AddsNeighbouringProductsEitherSideOf16Bits) {
  const std::vector<std::array<std::int8_t, 2>> pairs = {
      {64, 64}, {64, 65}, {127, 1}, {2, 127}, {-64, -64}, {-65, -64}, {-128, -1}, {127, -128}};
  for (const auto& [first, second] : pairs) {
    Values weights(lanes * lanes);
    for (int64_t output = 0; output < lanes; ++output) {
      weights[output * lanes + output / 2 * 2] = first;
      weights[output * lanes + output / 2 * 2 + 1] = second;
    }
    Layer layer(*device);
    layer.load_inputs(0, Values(lanes, 127));
    layer.load_tiles(1, weights);
    layer.load_channels(0, {{0, unit_scale}});
    layer.compute(Opcode::gemm, {.input_zero_point = -128, .weights = {1}, .finish = false});
    EXPECT_EQ(layer.accumulators(0, lanes), Sums(lanes, 255 * (first + second)));
  }
}

TEST_P(EveryDevice, WrapsSumsAt32Bits) {
  using Limits = std::numeric_limits<std::int32_t>;
  Layer layer(*device);
  layer.load_inputs(0, {2, -1});
  layer.load_channels(0, {{Limits::max(), unit_scale}, {Limits::min(), unit_scale}});
  layer.compute(Opcode::sum, {.finish = false});
  EXPECT_EQ(layer.accumulators(0, 2), (Sums{Limits::min() + 1, Limits::max()}));
}

TEST_P(EveryDevice, RoundsTiesUpwardsAndSaturates) {
  constexpr isa::Rescale half{128, 0};
  constexpr int64_t large = std::numeric_limits<std::int32_t>::max();
  Layer layer(*device);
  layer.load_inputs(0, {0});
  layer.load_channels(0, {{5, half},
                          {-5, half},
                          {-1, half},
                          {large, {65535, 0}},
                          {-large - 1, {65535, 0}},
                          {large, {65535, 33}},
                          {-large, {65535, 63}},
                          {1 << 24, unit_scale}});
  layer.compute(Opcode::sum, {.output = {1}});
  EXPECT_EQ(layer.activations(1, 8), (Values{3, -2, 0, 127, -128, 64, 0, 127}));
}

TEST_P(EveryDevice, AppliesTheUpperClampLast) {
  Layer layer(*device);
  layer.load_inputs(0, {-100, 0, 100});
  layer.load_channels(0, {{0, unit_scale}});
  layer.compute(Opcode::sum, {.output = {1}, .output_min = 20, .output_max = 10});
  EXPECT_EQ(layer.activations(1, 3), (Values{10, 10, 10}));
}

TEST_P(EveryDevice, PoolsWithoutItsPadding) {
  // Windows of two, from three positions before four values: the first two windows are empty.
  const isa::Compute pool{
      .cols = {.count = 7, .taps = 2, .stride = 1, .dilation = 1, .padding = 3, .extent = 4},
      .input = {.address = hardware.activation_vectors - 3, .col_step = 1},
      .tap_col_step = 1,
      .input_zero_point = 10,
      .output = {.address = 20, .col_step = 1},
      .output_zero_point = 10};
  const auto first_lanes = [&](Opcode opcode) {
    Layer layer(*device);
    layer.load_inputs(0, {-50, -20, -70, 30}, 1);
    layer.load_channels(0, {{0, unit_scale}});
    layer.compute(opcode, pool);
    return layer.activations(20, 7, 1);
  };
  EXPECT_EQ(first_lanes(Opcode::max), (Values{-128, -128, -50, -20, -20, 30, 30}));
  EXPECT_EQ(first_lanes(Opcode::sum), (Values{10, 10, -50, -80, -100, -50, 30}));
}

TEST_P(EveryDevice, GivesAnOutputWithoutTapsItsStartingValue) {
  Layer layer(*device);
  layer.load_channels(0, {{1000, unit_scale}});
  int64_t address = 0;
  for (const Opcode opcode : {Opcode::gemm, Opcode::max, Opcode::sum}) {
    layer.compute(opcode, {.rows = {.extent = 0},
                           .input_zero_point = 9,
                           .finish = false,
                           .accumulator_address = address++});
  }
  Sums expected(lanes, 1000);
  expected.resize(2 * lanes, 1000 - 256);
  expected.resize(3 * lanes, 1000);
  EXPECT_EQ(layer.accumulators(0, 3 * lanes), expected);
}

TEST_P(EveryDevice, AddsAResidualInPlace) {
  Layer layer(*device);
  layer.load_inputs(0, {1, 2, 3, 10, 20, 30}, 1);
  layer.load_channels(0, {{0, unit_scale}});
  const isa::Walk walk{.address = 3, .col_step = 1};
  layer.compute(Opcode::sum, {.cols = {.count = 3},
                              .input = {.col_step = 1},
                              .add_residual = true,
                              .residual = walk,
                              .residual_multiplier = 512,
                              .output = walk});
  EXPECT_EQ(layer.activations(3, 3, 1), (Values{21, 42, 63}));
}

TEST_P(EveryDevice, LetsTheLaterOfTwoOutputsInOnePlaceWin) {
  Layer layer(*device);
  layer.load_inputs(0, {0});
  layer.load_channels(0, {{1, unit_scale}});
  layer.load_channels(1, {{2, unit_scale}});
  layer.compute(Opcode::sum, {.blocks = 2,
                              .cols = {.count = 100},
                              .channels = {0, 1},
                              .output = {.address = 1, .block_step = 80, .col_step = 1}});
  Values expected(80, 1);
  expected.resize(180, 2);
  EXPECT_EQ(layer.activations(1, 180, 1), expected);

  layer.compute(Opcode::sum, {.blocks = 2,
                              .cols = {.count = hardware.accumulators + 100},
                              .channels = {0, 1},
                              .finish = false});
  const int64_t all = hardware.accumulators * lanes;
  EXPECT_EQ(layer.accumulators(0, all), Sums(all, 2));
}

TEST_P(EveryDevice, ConvolvesEachLaneWithItsOwnWeights) {
  // 5×5 taps with padding 2 on 4×6 pixels. A row's taps fill two slots, so there are 10 slots.
  const Values x = random_values(4 * 6 * lanes, 1);  // [y][x][lane]
  const Values w = random_values(lanes * 5 * 5, 2);  // [lane][i][j]
  Values tiles(5 * lanes * lanes, 77);
  Sums expected(x.size(), 100);
  for (int o = 0; o < lanes; ++o) {
    for (int tap = 0; tap < 25; ++tap) {
      const int i = tap / 5, j = tap % 5, byte = 8 * i + j + j / 3;
      tiles[(byte / lanes * lanes + o) * lanes + byte % lanes] = w[o * 25 + tap];
      for (int pixel = 0; pixel < 24; ++pixel) {
        const int iy = pixel / 6 + i - 2, ix = pixel % 6 + j - 2;
        if (iy < 0 || iy >= 4 || ix < 0 || ix >= 6) continue;
        expected[pixel * lanes + o] += (x[(iy * 6 + ix) * lanes + o] - 9) * w[o * 25 + tap];
      }
    }
  }

  Layer layer(*device);
  layer.load_inputs(14, x);
  layer.load_tiles(1, tiles);
  layer.load_channels(0, {{100, unit_scale}});
  layer.compute(
      Opcode::depthwise,
      {.rows = {.count = 4, .taps = 5, .stride = 1, .dilation = 1, .padding = 2, .extent = 4},
       .cols = {.count = 6, .taps = 5, .stride = 1, .dilation = 1, .padding = 2, .extent = 6},
       .input = {.row_step = 6, .col_step = 1},
       .tap_row_step = 6,
       .tap_col_step = 1,
       .input_zero_point = 9,
       .weights = {1},
       .finish = false});
  EXPECT_EQ(layer.accumulators(0, std::ssize(expected)), expected);
}

TEST_P(EveryDevice, MultipliesTwoActivations) {
  Layer layer(*device);
  layer.load_inputs(0, {127, 127, -128, -125});
  layer.load_inputs(1, {-128, 127, 5, 120});
  layer.load_channels(0, {{1, unit_scale}});
  layer.compute(
      Opcode::multiply,
      {.input_zero_point = -128, .finish = false, .residual = {1}, .residual_zero_point = 127});
  EXPECT_EQ(layer.accumulators(0, 4), (Sums{1 - 255 * 255, 1, 1, 1 - 3 * 7}));
}

TEST_P(EveryDevice, LooksEveryValueUpInEitherTableAfterClamping) {
  const Values tables = random_values(512, 3);
  Values inputs;
  for (int value = -128; value < 128; ++value) inputs.push_back(static_cast<std::int8_t>(value));
  Layer layer(*device);
  layer.load_inputs(0, inputs);
  layer.load_channels(0, {{0, unit_scale}});
  layer.load_tables(tables);
  isa::Compute op{.cols = {.count = 256 / lanes},
                  .input = {.col_step = 1},
                  .output = {.address = 100, .col_step = 1},
                  .use_table = true};
  layer.compute(Opcode::sum, op);
  op.output.address += op.cols.count;
  op.output_min = -126;
  op.table_index = 1;
  layer.compute(Opcode::sum, op);

  Values expected = tables;
  expected[256] = expected[257] = tables[258];
  EXPECT_EQ(layer.activations(100, 512), expected);
}

TEST_P(EveryDevice, SumsAWindowOfManyTaps) {
  Layer layer(*device);
  layer.load_inputs(0, {3});
  layer.load_channels(0, {{0, unit_scale}});
  layer.compute(Opcode::sum, {.rows = {.taps = 255}, .cols = {.taps = 9}, .finish = false});
  EXPECT_EQ(layer.accumulators(0, 1), Sums{3 * 255 * 9});
}

/// Two lanes share each multiplier, so one lane's extremes must not reach the other's sum.
TEST_P(EveryDevice, KeepsNeighbouringLanesApartAtTheirExtremes) {
  const std::vector<std::int8_t> extremes = {-128, -127, -1, 0, 1, 127};
  const int64_t count = std::ssize(extremes), pixels = 2 * count;
  Values inputs(pixels * lanes), weights(count * count * lanes * lanes);
  for (int64_t i = 0; i < std::ssize(inputs); ++i) {
    // Some pixels hold one value throughout, and the others change it halfway through a cascade.
    const int64_t pixel = i / lanes;
    inputs[i] = extremes[(pixel + (pixel < count ? 0 : i % lanes / 2)) % count];
  }
  for (int64_t i = 0; i < std::ssize(weights); ++i) {
    const int64_t block = i / lanes / lanes;
    weights[i] = extremes[i / lanes % 2 == 0 ? block % count : block / count];
  }
  for (const int zero_point : {-128, 127}) {
    for (int64_t block = 0; block < count * count; block += count) {
      Layer layer(*device);
      layer.load_channels(0, {{}});
      layer.load_tiles(1, weights);
      layer.load_inputs(0, inputs);
      layer.compute(Opcode::gemm, {.blocks = 3,
                                   .cols = {.count = pixels},
                                   .input = {.col_step = 1},
                                   .input_zero_point = zero_point,
                                   .weights = {1 + block + block / count % 2, 2},
                                   .finish = false});
      Sums expected(3 * pixels * lanes);
      for (int64_t i = 0; i < std::ssize(expected); ++i) {
        const int64_t tile = block + block / count % 2 + i / lanes / pixels * 2;
        for (int64_t k = 0; k < lanes; ++k) {
          expected[i] += weights[(tile * lanes + i % lanes) * lanes + k] *
                         (inputs[i / lanes % pixels * lanes + k] - zero_point);
        }
      }
      EXPECT_EQ(layer.accumulators(0, std::ssize(expected)), expected);
    }
  }
}

}  // namespace
}  // namespace ferrule::testing
