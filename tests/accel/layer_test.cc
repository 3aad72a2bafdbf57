// Seeded random layers and networks agree on the interpreter, the functional model and the RTL.
#include <gtest/gtest.h>

#include <algorithm>

#include "compiler/ir/text.h"
#include "tests/accel/agreement.h"
#include "tests/accel/random_kinds.h"

namespace ferrule::testing {
namespace {

class RandomLayers : public ::testing::TestWithParam<Kind> {
 protected:
  static void expect_agreement(const Target& target, Devices devices, std::uint32_t first_seed) {
    for (std::uint32_t seed = first_seed; seed < first_seed + GetParam().cases; ++seed) {
      RandomGraph g(seed, target.hardware->has_wide_arithmetic());
      const ir::Graph graph = g.finish(GetParam().build(g));
      SCOPED_TRACE(fmt::format("seed {}\n{}", seed, print(graph, ir::Weights::elided)));
      const Bundle bundle = generate_native(graph, target);
      ASSERT_EQ(count_jobs(bundle), 1);
      for (const Layer& layer : bundle.layers) {
        ASSERT_TRUE(layer.on_accelerator || layer.operation == "dequantize") << layer.reason;
      }
      ASSERT_TRUE(devices_agree(graph, bundle, g.inputs(), devices, seed));
    }
  }
};

TEST_P(RandomLayers, AgreeOnTheRtl) {
  expect_agreement(find_target("pynq-z2"), Devices::functional_and_rtl, 0);
}

TEST_P(RandomLayers, AgreeWithTheSmallestBuffers) {
  expect_agreement({"tight", isa::Hardware{16, 8, 4096, 64, 64}, 100}, Devices::functional, 1000);
}

TEST_P(RandomLayers, AgreeInWideArithmetic) {
  expect_agreement(find_target("pynq-z2-plus"), Devices::functional_and_rtl, 4000);
  expect_agreement({"tight", isa::Hardware{16, 8, 8192, 64, 64, 2}, 100}, Devices::functional,
                   5000);
}

class SlowRandomLayers : public RandomLayers {};

TEST_P(SlowRandomLayers, AgreeOnEveryPreset) {
  expect_agreement(find_target("small"), Devices::functional_and_rtl, 2000);
  expect_agreement(find_target("kv260"), Devices::functional_and_rtl, 3000);
  expect_agreement(find_target("kv260-plus"), Devices::functional_and_rtl, 6000);
}

std::string kind_name(const ::testing::TestParamInfo<Kind>& info) { return info.param.name; }

INSTANTIATE_TEST_SUITE_P(, RandomLayers, ::testing::ValuesIn(kinds()), kind_name);
INSTANTIATE_TEST_SUITE_P(, SlowRandomLayers, ::testing::ValuesIn(kinds()), kind_name);

void expect_chains_agree(const Target& target, Devices devices, std::uint32_t first_seed,
                         std::uint32_t count) {
  std::uint32_t banded = 0;
  for (std::uint32_t seed = first_seed; seed < first_seed + count; ++seed) {
    RandomGraph g(seed, target.hardware->has_wide_arithmetic());
    const ir::Graph graph = g.finish(long_chain(g));
    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, print(graph, ir::Weights::elided)));
    const Bundle bundle = generate_native(graph, target);
    banded += std::ranges::any_of(
        bundle.layers, [](const Layer& layer) { return layer.tiling.ends_with("in bands"); });
    ASSERT_TRUE(devices_agree(graph, bundle, g.inputs(), devices, seed));
  }
  EXPECT_GE(2 * banded, count);
}

TEST(RandomChains, AgreeInBands) {
  expect_chains_agree({"tight", isa::Hardware{16, 8, 2048, 256, 128}, 100}, Devices::functional, 0,
                      15);
  expect_chains_agree({"tight", isa::Hardware{16, 8, 4096, 256, 128, 2, 2}, 100},
                      Devices::functional, 100, 15);
}

TEST(SlowRandomChains, AgreeInBandsOnTheRtl) {
  expect_chains_agree({"tight", isa::Hardware{16, 16, 2048, 64, 64, 2, 2}, 100},
                      Devices::functional_and_rtl, 200, 20);
  expect_chains_agree({"tight", isa::Hardware{16, 8, 2048, 512, 512}, 100}, Devices::functional,
                      300, 100);
  expect_chains_agree({"tight", isa::Hardware{16, 8, 4096, 512, 512, 2, 2}, 100},
                      Devices::functional, 400, 100);
}

TEST(RandomGraphs, AgreeWhereverTheirNodesArePlaced) {
  std::int64_t most_jobs = 0;
  for (std::uint32_t seed = 0; seed < 25; ++seed) {
    RandomGraph g(seed);
    const ir::Graph graph = g.finish(tangle(g));
    const Bundle bundle = generate_native(graph, find_target("pynq-z2"));
    most_jobs = std::max(most_jobs, count_jobs(bundle));
    ASSERT_TRUE(devices_agree(graph, bundle, g.inputs(), Devices::functional_and_rtl, seed))
        << "seed " << seed << "\n"
        << bundle.ir;
  }
  EXPECT_GE(most_jobs, 3);
}

}  // namespace
}  // namespace ferrule::testing
