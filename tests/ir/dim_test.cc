// The normal form, against plain arithmetic on seeded random expressions.
#include "compiler/ir/dim.h"

#include <algorithm>
#include <array>
#include <random>

#include "compiler/ir/text.h"
#include "tests/support/errors.h"

namespace ferrule::ir {
namespace {

constexpr int point_count = 12;
using Values = std::array<std::int64_t, point_count>;

/// An expression, and what it comes to at each point.
struct Sample {
  Dim dim;
  Values values{};
};

std::int64_t floor_quotient(std::int64_t a, std::int64_t b) {
  if (b == 0) return 0;
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

class DimProperty : public ::testing::TestWithParam<int> {
 protected:
  static constexpr int trials = 300;

  DimProperty() {
    for (const Symbol& symbol : symbols_) {
      const std::int64_t most = std::min<std::int64_t>(symbol.range.max, 30);
      Values& values = points_[symbol.name];
      std::ranges::generate(values, [&] { return draw(symbol.range.min, most); });
      values[0] = symbol.range.min;
      values[1] = most;
    }
  }

  Sample random(int depth) {
    if (depth == 0 || draw(0, 4) == 0) return leaf();
    const Sample a = random(depth - 1);
    const Sample b = draw(0, 1) == 0 ? leaf() : random(depth - 1);
    const auto combined = [&](const Dim& dim, auto apply) {
      Sample result{dim};
      std::ranges::transform(a.values, b.values, result.values.begin(), apply);
      return result;
    };
    switch (draw(0, 6)) {
      case 0: return combined(a.dim + b.dim, std::plus());
      case 1: return combined(a.dim - b.dim, std::minus());
      case 2: return combined(a.dim * b.dim, std::multiplies());
      case 3: return combined(a.dim / b.dim, floor_quotient);
      case 4:
        return combined(a.dim % b.dim, [](auto x, auto y) { return x - floor_quotient(x, y) * y; });
      case 5: return combined(min(a.dim, b.dim), std::ranges::min);
      default: return combined(max(a.dim, b.dim), std::ranges::max);
    }
  }

  Values values_of(const Dim& dim) const {
    Values values;
    for (int point = 0; point < point_count; ++point) {
      values[point] = evaluate(dim, [&](const Symbol& s) { return points_.at(s.name)[point]; });
    }
    return values;
  }

 private:
  std::int64_t draw(std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution(low, high)(engine_);
  }

  Sample leaf() {
    const Symbol& symbol = symbols_[draw(0, 2)];
    if (draw(0, 1) == 0) return {Dim(symbol), points_[symbol.name]};
    Sample constant{draw(-4, 8)};
    constant.values.fill(constant.dim.value());
    return constant;
  }

  std::mt19937_64 engine_{static_cast<std::uint64_t>(GetParam())};
  std::array<Symbol, 3> symbols_ = {Symbol{"a"}, Symbol{"b", {0, 7}}, Symbol{"c", {3, 12}}};
  std::map<std::string, Values> points_;
};

TEST_P(DimProperty, KeepsItsValueWithinItsRange) {
  for (int trial = 0; trial < trials; ++trial) {
    const auto [dim, values] = random(3);
    ASSERT_EQ(values_of(dim), values) << to_string(dim);
    for (const std::int64_t value : values)
      ASSERT_TRUE(dim.range().contains(value)) << to_string(dim);
  }
}

TEST_P(DimProperty, DecidesOnlyWhatIsTrue) {
  int decided = 0;
  for (int trial = 0; trial < trials; ++trial) {
    const Sample a = random(2);
    const Sample b = random(2);
    const std::optional<bool> is_equal = equal(a.dim, b.dim).decide();
    const std::optional<bool> is_at_most = at_most(a.dim, b.dim).decide();
    decided += is_at_most ? 1 : 0;
    for (int point = 0; point < point_count; ++point) {
      ASSERT_NE(is_equal, a.values[point] != b.values[point]) << to_string(equal(a.dim, b.dim));
      ASSERT_NE(is_at_most, a.values[point] > b.values[point]) << to_string(at_most(a.dim, b.dim));
    }
  }
  EXPECT_GT(decided, trials / 10);
}

TEST_P(DimProperty, HasOneFormForEqualPolynomials) {
  for (int trial = 0; trial < trials; ++trial) {
    const Dim a = random(2).dim;
    const Dim b = random(2).dim;
    const Dim c = random(1).dim;
    ASSERT_TRUE((a + b) * c == c * b + a * c);
    ASSERT_TRUE(a + b - a == b);
    ASSERT_TRUE(min(a, b) == min(b, a));
    ASSERT_TRUE((6 * a + 5) / 6 == a);
  }
}

TEST_P(DimProperty, ReadsBackFromItsText) {
  for (int trial = 0; trial < trials; ++trial) {
    const auto [dim, values] = random(3);
    const Graph graph = parse(fmt::format(R"(ferrule_ir 1 symbol a 1.. symbol b 0..7 symbol c 3..12
        %x = input {{label="x", type=bool[a, b, c]}} %y = sizes {{values=[{}]}} output "y" = %y)",
                                          dim));
    ASSERT_EQ(values_of(std::get<Sizes>(graph.values()[1].op()).values[0]), values)
        << to_string(dim);
  }
}

INSTANTIATE_TEST_SUITE_P(Seed, DimProperty, ::testing::Values(1, 2, 3));

TEST(Dim, SimplifiesWhatLayersMake) {
  const Dim w(Symbol{"w"});
  const Dim h(Symbol{"h"});
  EXPECT_EQ(to_string((w + 4 - 5) / 3 + 1), "(w - 1) // 3 + 1");
  EXPECT_EQ(to_string(((w - 1) / 2 + 1 - 1) / 2 + 1), "(w - 1) // 4 + 1");
  EXPECT_EQ(to_string(12 * h * w / (4 * h)), "3 * w");
  EXPECT_EQ(to_string(max(w, 1)), "w");
}

TEST(Dim, RefusesToOverflowOrGrowWithoutBound) {
  EXPECT_THROW(Dim(std::int64_t{1} << 62) * 2, Error);
  const auto grow = [] {
    Dim dim = 1;
    for (char name = 'a'; name <= 'z'; ++name) dim = dim * (Dim(Symbol{{name}}) + 1);
  };
  EXPECT_THAT(grow, testing::Refuses("a symbolic size has grown past"));

  Dim sum;
  for (int k = 0; k < 300; ++k) sum = sum + Dim(Symbol{std::to_string(k)});
  EXPECT_THAT([&] { return sum * sum; }, testing::Refuses("a symbolic size has grown past"));
}

}  // namespace
}  // namespace ferrule::ir
