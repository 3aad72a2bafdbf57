#include "toolkit/figures/frame_estimate.h"

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/ports.h"
#include "toolkit/figures/figures.h"

namespace ferrule {
namespace {

// The runtime's own code isn't generated, so its costs are counts of its instructions, each taken
// for a cycle. docs/performance.md has the method.

/// For each pixel of the model's input, by `PixelFormat`.
constexpr std::array<double, 3> conversion_cycles = {95, 103, 103};
/// For each number that a decoder looks at, and besides for each that goes through a softmax.
constexpr double reading_cycles = 10, softmax_cycles = 100;
/// An assumption: three system calls, an interrupt and some thirty accesses to registers.
constexpr double driver_cycles = 20'000;

double nominal_size(const Port& port) {
  double size = 1;
  for (const PortDimension& extent : port.shape)
    size *= static_cast<double>(nominal_extent(extent));
  return size;
}

double decoding_cycles(const Bundle& bundle) {
  double numbers = 0;
  for (const Port& port : bundle.outputs) numbers += nominal_size(port);
  const bool takes_softmax = bundle.head == Head::none || bundle.head == Head::detr;
  return numbers * (reading_cycles + (takes_softmax ? softmax_cycles : 0));
}

double port_bytes(const JobStep& job) {
  double bytes = 0;
  for (const auto* ports : {&job.inputs, &job.outputs}) {
    for (const JobPort& port : *ports) bytes += static_cast<double>(size_bytes(port));
  }
  return bytes;
}

}  // namespace

bool takes_frames(const Bundle& bundle) {
  return bundle.preprocessing && takes_one_image(bundle) &&
         (bundle.head != Head::none || class_count(bundle));
}

std::vector<StepEstimate> estimate_steps(const Bundle& bundle, std::optional<PixelFormat> format) {
  const auto on_host = [&](double cycles, double bytes = 0) {
    const auto& host = bundle.host_timing;
    return host ? cycles / (host->clock_mhz * 1e6) + bytes / host->bytes_per_second : 0;
  };
  std::vector<StepEstimate> steps;
  if (format) {
    const auto pixels =
        static_cast<double>(bundle.preprocessing->height * bundle.preprocessing->width);
    steps.push_back({"converting the frame", 0,
                     on_host(pixels * conversion_cycles.at(static_cast<std::size_t>(*format)))});
  }

  // A layer that several jobs share counts in the first.
  std::vector<std::int64_t> unclaimed(bundle.layers.size());
  std::ranges::transform(bundle.layers, unclaimed.begin(), &Layer::estimated_cycles);
  for (std::size_t i = 0; i < bundle.steps.size(); ++i) {
    if (const auto* host = std::get_if<HostStep>(&bundle.steps[i])) {
      steps.push_back({fmt::format("step {} (host)", i), 0, host->estimated_seconds});
      continue;
    }
    const auto& job = std::get<JobStep>(bundle.steps[i]);
    std::int64_t cycles = 0;
    for (const std::int32_t layer : job.layer_of_instruction)
      cycles += std::exchange(unclaimed[layer], 0);
    steps.push_back({fmt::format("step {} (job)", i), milliseconds(bundle, cycles) / 1e3,
                     on_host(driver_cycles, port_bytes(job))});
  }
  if (format || bundle.head != Head::none)
    steps.push_back({"decoding", 0, on_host(decoding_cycles(bundle))});
  return steps;
}

StepEstimate total_of(std::span<const StepEstimate> steps) {
  StepEstimate total{"total"};
  for (const StepEstimate& step : steps) {
    total.accelerator_seconds += step.accelerator_seconds;
    total.host_seconds += step.host_seconds;
  }
  return total;
}

const StepEstimate* bottleneck_of(std::span<const StepEstimate> steps) {
  if (steps.empty()) return nullptr;
  const StepEstimate total = total_of(steps);
  return &*std::ranges::max_element(steps, {},
                                    total.host_seconds > total.accelerator_seconds
                                        ? &StepEstimate::host_seconds
                                        : &StepEstimate::accelerator_seconds);
}

}  // namespace ferrule
