// The row opcodes and the flags that use their results, against arithmetic in doubles.
#include "hw/isa/row.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "hw/isa/fault.h"
#include "tests/sim/devices.h"
#include "tests/sim/layer.h"

namespace ferrule::testing {
namespace {

using isa::Opcode;
using std::int64_t;

constexpr double factor_tolerance =
    0x1p-10 + 0x1p-12;  // Half an interval, and the mantissa's rounding.

double value_of(std::int16_t factor) {
  const auto bits = static_cast<std::uint16_t>(factor);
  return std::ldexp((2048 + bits % 2048) / 4096.0, -(bits / 2048));
}

TEST(RowFactors, AreCloseToTheTruthAtEverySize) {
  for (int64_t total = 1; total < int64_t{1} << 47; total += 1 + total / 3001) {
    const auto real = static_cast<double>(total);
    ASSERT_NEAR(value_of(isa::inverse_of(total, true)) * std::sqrt(real), 1, factor_tolerance)
        << total;
    if (total >= int64_t{1} << 32) continue;
    ASSERT_NEAR(value_of(isa::inverse_of(total, false)) * real, 1, factor_tolerance) << total;
  }
  EXPECT_EQ(isa::inverse_of(0, true), isa::inverse_of(1, true));
  EXPECT_EQ(isa::inverse_of(-5, false), isa::inverse_of(1, false));
}

/// Rows of wide values, which a test reduces and then combines with their own results.
class Rows {
 public:
  static constexpr int64_t count = 7, blocks = 5, results = 200, output = 300;

  /// Each row is four times the size of the one before, up to all of 16 bits.
  Rows(Accelerator& device, bool is_signed)
      : layer_(device), lanes_(device.hardware().lanes), length_(blocks * lanes_) {
    std::mt19937 random(7);
    Values bytes(2 * count * length_);
    for (int64_t i = 0; i < count * length_; ++i) {
      const int reach = 8 << 2 * (i / length_);
      const int x = std::uniform_int_distribution(is_signed ? -reach : 0, reach - 1)(random);
      values_.push_back(x);
      bytes[low_byte(i)] = static_cast<std::int8_t>(x - 128);
      bytes[low_byte(i) + lanes_] = static_cast<std::int8_t>(x >> 8);
    }
    layer_.load_inputs(0, bytes);
  }

  std::span<const int> row_of(int64_t i) const {
    return std::span(values_).subspan(i - i % length_, length_);
  }
  const std::vector<int>& values() const { return values_; }

  /// The first channel tile has the row opcode's bias, and the second the rescale after it.
  std::vector<int> run(Opcode opcode, int64_t bias, double factor) {
    layer_.load_channels(0, {{.bias = bias}});
    layer_.load_channels(1, {{.rescale = isa::to_rescale(factor / 256)}});
    layer_.compute(opcode, {.depth = blocks,
                            .cols = {.count = count},
                            .input = {.col_step = 2 * blocks},
                            .output = {.address = results, .col_step = 2},
                            .wide_input = true,
                            .wide_output = true});
    layer_.compute(Opcode::sum, {.blocks = blocks,
                                 .cols = {.count = count},
                                 .input = {.block_step = 2, .col_step = 2 * blocks},
                                 .channels = {1},
                                 .residual = {.address = results, .col_step = 2},
                                 .output = {output, 2, 0, 2 * blocks},
                                 .wide_input = true,
                                 .wide_residual = true,
                                 .wide_output = true,
                                 .start_from_residual = opcode == Opcode::row_max,
                                 .scale_by_residual = opcode != Opcode::row_max});
    const Values bytes = layer_.activations(output, 2 * count * length_);
    std::vector<int> outputs(count * length_);
    for (int64_t i = 0; i < count * length_; ++i) {
      outputs[i] = 256 * bytes[low_byte(i) + lanes_] + bytes[low_byte(i)] + 128;
    }
    return outputs;
  }

 private:
  int64_t low_byte(int64_t i) const { return i / lanes_ * 2 * lanes_ + i % lanes_; }

  Layer layer_;
  int64_t lanes_, length_;
  std::vector<int> values_;
};

TEST_P(EveryDevice, SubtractsEachRowsMaximumFromVersion2) {
  Rows rows(*device, true);
  if (hardware.isa < 2) {
    EXPECT_THROW(rows.run(Opcode::row_max, 0, 1), isa::Fault);
    return;
  }
  const std::vector<int> outputs = rows.run(Opcode::row_max, 0, 1);
  for (int64_t i = 0; i < std::ssize(outputs); ++i) {
    ASSERT_EQ(outputs[i], std::max(rows.values()[i] - std::ranges::max(rows.row_of(i)), -32768));
  }
}

TEST_P(EveryDevice, DividesEachRowByItsSumOrNormFromVersion2) {
  constexpr int64_t bias = 500;
  constexpr double gain = 60'000;
  for (const Opcode opcode : {Opcode::row_sum, Opcode::row_norm}) {
    const bool is_norm = opcode == Opcode::row_norm;
    Rows rows(*device, is_norm);
    if (hardware.isa < 2) {
      EXPECT_THROW(rows.run(opcode, bias, gain), isa::Fault);
      continue;
    }
    const std::vector<int> outputs = rows.run(opcode, bias, gain);
    for (int64_t i = 0; i < std::ssize(outputs); ++i) {
      double total = bias;
      for (const double x : rows.row_of(i)) total += is_norm ? x * x : x;
      const double expected = gain * rows.values()[i] / (is_norm ? std::sqrt(total) : total);
      ASSERT_NEAR(outputs[i], expected, 0.5 + std::abs(expected) * (factor_tolerance + 1e-4)) << i;
    }
  }
}

}  // namespace
}  // namespace ferrule::testing
