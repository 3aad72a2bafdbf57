#include "tests/sim/devices.h"

#include <array>
#include <vector>

#include "hw/targets/target.h"
#include "sim/rtl/rtl.h"

namespace ferrule::testing {

isa::Hardware preset(const std::string& name) { return find_target(name).hardware.value(); }

std::unique_ptr<Accelerator> DeviceCase::open(std::uint32_t seed) const {
  if (kernel) return sim::make_functional_model(hardware, {kernel, seed});
  constexpr std::array latencies = {32, 1, 5, 90, 2};
  constexpr std::array stall_rates = {0.0, 0.3, 0.05, 0.7};
  return sim::make_rtl_model(hardware, {.memory_latency_cycles = latencies[seed % latencies.size()],
                                        .stall_rate = stall_rates[seed % stall_rates.size()],
                                        .stall_seed = seed,
                                        .contents_seed = seed,
                                        .assertions = true});
}

namespace {

std::vector<DeviceCase> functional_models() {
  constexpr std::array kernel_names = {"portable", "avx2", "avx512_vnni"};
  isa::Hardware least;
  for (const isa::Parameter& parameter : isa::parameters) least.*parameter.member = parameter.min;

  std::vector<DeviceCase> cases;
  for (const sim::Kernel kernel : sim::supported_kernels()) {
    for (const isa::Hardware& hardware : {least, preset("pynq-z2"), preset("kv260"),
                                          preset("pynq-z2-plus"), preset("kv260-plus")}) {
      const std::string name = kernel_names.at(static_cast<std::size_t>(kernel));
      cases.push_back(
          {name + "_" + std::to_string(hardware.lanes) + (hardware.isa > 1 ? "_plus" : ""),
           hardware, kernel, 20});
    }
  }
  return cases;
}

std::vector<DeviceCase> quick_rtl_models() {
  return {{"pynq_z2", preset("pynq-z2"), {}, 20}, {"pynq_z2_plus", preset("pynq-z2-plus"), {}, 20}};
}

std::vector<DeviceCase> slow_rtl_models() {
  return {{"pynq_z2", preset("pynq-z2"), {}, 300},
          {"small", preset("small"), {}, 100},
          {"kv260", preset("kv260"), {}, 60},
          {"pynq_z2_plus", preset("pynq-z2-plus"), {}, 300},
          {"kv260_plus", preset("kv260-plus"), {}, 60},
          {"one_narrow_port", {16, 4, 2048, 64, 64, 2}, {}, 40},
          {"lines_of_two_beats", {16, 16, 2048, 64, 64, 2, 2}, {}, 40}};
}

using ::testing::PrintToStringParamName;
using ::testing::ValuesIn;

INSTANTIATE_TEST_SUITE_P(Functional, EveryDevice, ValuesIn(functional_models()),
                         PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Rtl, EveryDevice, ValuesIn(quick_rtl_models()), PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(SlowRtl, EveryDevice, ValuesIn(slow_rtl_models()),
                         PrintToStringParamName());

}  // namespace
}  // namespace ferrule::testing
