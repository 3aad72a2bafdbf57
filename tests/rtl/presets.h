// Suites that run on the RTL of several presets.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "hw/targets/target.h"

namespace ferrule::testing {

class OnPreset : public ::testing::TestWithParam<const char*> {
 protected:
  const isa::Hardware hardware = find_target(GetParam()).hardware.value();
};

inline std::string case_name(const ::testing::TestParamInfo<const char*>& info) {
  std::string name = info.param;
  std::ranges::replace(name, '-', '_');
  return name;
}

/// The build has no model of `kv260-plus`, so its cases are slow.
#define FERRULE_RUN_ON(Suite, ...)                                                 \
  INSTANTIATE_TEST_SUITE_P(Rtl, Suite, ::testing::Values(__VA_ARGS__), case_name); \
  INSTANTIATE_TEST_SUITE_P(SlowRtl, Suite, ::testing::Values("kv260-plus"), case_name)

}  // namespace ferrule::testing
