#include "cli/rtl_options.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace ferrule::cli {

std::optional<sim::RtlOptions> rtl_options(const MemoryArguments& memory,
                                           std::optional<sim::Wave> wave) {
  if (!memory.latency_cycles && !memory.bytes_per_cycle && !wave) return {};
  return sim::RtlOptions{.memory_latency_cycles = memory.latency_cycles,
                         .memory_bytes_per_cycle = memory.bytes_per_cycle,
                         .wave = std::move(wave)};
}

std::optional<sim::Wave> wave_of(const RunArguments& arguments, const Bundle& bundle) {
  require(arguments.wave.empty() == arguments.layer.empty(),
          "--wave FILE.fst and --layer NAME go together; `ferrule inspect` lists the layers");
  if (arguments.wave.empty()) return {};

  const auto is_chosen = [&](std::int32_t i) {
    const Layer& layer = bundle.layers[i];
    return layer.name == arguments.layer || layer.display_name == arguments.layer;
  };
  for (const Step& step : bundle.steps) {
    const auto* job = std::get_if<JobStep>(&step);
    if (job == nullptr) continue;
    const std::vector<std::int32_t>& layers = job->layer_of_instruction;
    const auto first = std::ranges::find_if(layers, is_chosen);
    if (first == layers.end()) continue;
    const auto last = std::find_if(layers.rbegin(), layers.rend(), is_chosen);
    return sim::Wave{arguments.wave, job->program.address, first - layers.begin(),
                     layers.rend() - last - 1};
  }
  fail("the accelerator runs no layer '{}'; `ferrule inspect` lists the layers and their places",
       arguments.layer);
}

}  // namespace ferrule::cli
