#include <gtest/gtest.h>

#include "hw/targets/target.h"
#include "runtime/bundle_file.h"
#include "tests/api/c_client.h"
#include "tests/runtime/allocations.h"
#include "tests/runtime/example_bundle.h"
#include "tests/support/scratch.h"

namespace ferrule::testing {
namespace {

class CApi : public ::testing::Test {
 protected:
  CApi() {
    Bundle bundle = example_bundle();
    bundle.accelerator->hardware = *find_target("pynq-z2").hardware;
    save_bundle(path, bundle);
  }

  const ScratchFolder folder;
  const std::string path = folder / "example.frl";
  std::int64_t cycles = 0;
  std::int64_t allocated = 0;
};

TEST_F(CApi, DescribesABundle) { EXPECT_STREQ(c_describe(path.c_str()), nullptr); }

TEST_F(CApi, RunsOnTheSimulatorWithoutAllocating) {
  ASSERT_STREQ(c_run(path.c_str(), "sim", allocations, &cycles, &allocated), nullptr);
  EXPECT_EQ(cycles, -1);
  EXPECT_EQ(allocated, 0);
}

TEST_F(CApi, CountsCyclesOnTheRtl) {
  ASSERT_STREQ(c_run(path.c_str(), "rtl", allocations, &cycles, &allocated), nullptr);
  // Each of two jobs waits for memory to fetch, to load and to store.
  EXPECT_GT(cycles, 2 * 3 * 32);
}

TEST_F(CApi, OverlapsRunsOnThreads) {
  for (const char* device : {"sim", "rtl"}) EXPECT_STREQ(c_overlap(path.c_str(), device), nullptr);
}

TEST_F(CApi, TurnsMistakesIntoMessages) { EXPECT_STREQ(c_make_mistakes(path.c_str()), nullptr); }

}  // namespace
}  // namespace ferrule::testing
