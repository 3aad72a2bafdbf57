#include "toolkit/figures/figures.h"

#include <algorithm>

#include "runtime/metrics/doubles.h"
#include "runtime/ports.h"

namespace ferrule {
namespace {

Totals totals(const Bundle& bundle, bool on_accelerator) {
  Totals sum;
  for (const Layer& layer : bundle.layers) {
    if (layer.on_accelerator != on_accelerator) continue;
    ++sum.layers;
    sum.macs += layer.macs;
    sum.estimated_cycles += layer.estimated_cycles;
    sum.read_bytes += layer.read_bytes;
    sum.written_bytes += layer.written_bytes;
  }
  return sum;
}

}  // namespace

Totals accelerator_totals(const Bundle& bundle) { return totals(bundle, true); }

Totals host_totals(const Bundle& bundle) { return totals(bundle, false); }

double utilisation(const Bundle& bundle, std::int64_t cycles) {
  return utilisation(bundle, accelerator_totals(bundle).macs, cycles);
}

double utilisation(const Bundle& bundle, std::int64_t macs, std::int64_t cycles) {
  if (cycles == 0) return 0;
  return static_cast<double>(macs) / static_cast<double>(cycles) /
         static_cast<double>(bundle.accelerator->hardware.macs_per_cycle());
}

double milliseconds(const Bundle& bundle, std::int64_t cycles) {
  return static_cast<double>(cycles) / (bundle.accelerator->clock_mhz * 1e3);
}

std::int64_t dynamic_batch(const Bundle& bundle, std::span<const Tensor> inputs) {
  for (std::size_t i = 0; i < bundle.inputs.size(); ++i) {
    const std::vector<PortDimension>& shape = bundle.inputs[i].shape;
    if (shape.empty() || is_static(shape[0])) continue;
    return std::max<std::int64_t>(1, inputs[i].shape()[0] / nominal_extent(shape[0]));
  }
  return 1;
}

isa::Counters per_item(isa::Counters counters, std::int64_t batch) {
  for (const isa::CounterInfo& counter : isa::counters) counters.*counter.member /= batch;
  return counters;
}

std::vector<std::vector<Prediction>> predictions(const Bundle& bundle,
                                                 std::span<const Tensor> outputs) {
  const std::optional<std::int64_t> classes = class_count(bundle);
  if (!classes) return {};
  const std::vector<double> scores = to_doubles(outputs.front());
  std::vector<std::vector<Prediction>> examples;
  for (std::span rest(scores); std::ssize(rest) >= *classes; rest = rest.subspan(*classes)) {
    examples.push_back(top_classes(rest.first(*classes), shown_classes, outputs.front().dtype()));
  }
  return examples;
}

ShownNames::ShownNames(const Bundle& bundle) {
  for (const Layer& layer : bundle.layers) {
    if (!layer.display_name.empty()) by_name_.emplace(layer.name, layer.display_name);
  }
}

std::string ShownNames::of(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? name : found->second;
}

std::string class_name(const Bundle& bundle, std::int64_t index) {
  return index < std::ssize(bundle.labels) ? bundle.labels[index] : fmt::format("class {}", index);
}

}  // namespace ferrule
