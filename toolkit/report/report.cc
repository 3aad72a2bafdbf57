#include "toolkit/report/report.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/ordering.h"
#include "base/text.h"
#include "runtime/metrics/doubles.h"
#include "runtime/metrics/noise.h"
#include "runtime/ports.h"
#include "runtime/vision/heads.h"
#include "toolkit/figures/figures.h"
#include "toolkit/figures/frame_estimate.h"
#include "toolkit/figures/layer_profile.h"
#include "toolkit/figures/timeline.h"

namespace ferrule {
namespace {

std::string clock_text(const Bundle& bundle, std::int64_t cycles) {
  return fmt::format("{} at {} MHz", time_text(milliseconds(bundle, cycles)),
                     bundle.accelerator->clock_mhz);
}

std::string share_text(const Totals& totals) {
  return fmt::format("{}, {}", count_of(totals.layers, "layer"), count_of(totals.macs, "MAC"));
}

std::string float_layers_text(const Bundle& bundle) {
  constexpr std::size_t most_named = 6;
  const std::vector<std::string>& names = bundle.recipe.float_layers;
  const ShownNames shown_names(bundle);
  std::vector<std::string> shown(std::min(names.size(), most_named));
  for (std::size_t i = 0; i < shown.size(); ++i) shown[i] = shown_names.of(names[i]);
  const std::size_t more = names.size() - shown.size();
  return fmt::format("{}{}", fmt::join(shown, ", "),
                     more > 0 ? fmt::format(" and {} more", more) : "");
}

/// Empty if no layer has 16 bits.
std::string wide_layers_text(const Bundle& bundle) {
  const std::int64_t count = std::ranges::count_if(bundle.layers, &Layer::is_wide);
  if (count == 0) return {};
  std::int64_t added = 0;
  for (const Layer& layer : bundle.layers) added += layer.widening_cycles;
  const std::int64_t rest = accelerator_totals(bundle).estimated_cycles - added;
  if (added == 0 || rest <= 0) return count_of(count, "layer");
  return fmt::format("{}, for {} more cycles than all in int8", count_of(count, "layer"),
                     percent(static_cast<double>(added) / static_cast<double>(rest)));
}

std::string operation_text(const Layer& layer) {
  if (!layer.is_wide) return layer.operation;
  return layer.widening_cycles == 0 ? layer.operation + " to int16"
                                    : fmt::format("{} to int16 (+{})", layer.operation,
                                                  count_of(layer.widening_cycles, "cycle"));
}

std::string seconds_text(double seconds) { return time_text(1000 * seconds); }

/// The time of one, the rate if runs overlap on one core, and what bounds that.
std::string estimate_text(std::span<const StepEstimate> steps) {
  const StepEstimate total = total_of(steps);
  if (total.accelerator_seconds == 0) return seconds_text(total.seconds());
  const bool is_host_bound = total.host_seconds > total.accelerator_seconds;
  return fmt::format("{}; overlapped, {:.1f} a second, bound by the {} in {}",
                     seconds_text(total.seconds()),
                     1 / std::max(total.host_seconds, total.accelerator_seconds),
                     is_host_bound ? "host" : "accelerator", bottleneck_of(steps)->name);
}

std::string slowest_steps_text(std::vector<StepEstimate> steps) {
  constexpr std::size_t most_named = 4;
  steps = largest_first(steps, &StepEstimate::seconds);
  std::vector<std::string> parts;
  for (const StepEstimate& step : std::span(steps).first(std::min(steps.size(), most_named)))
    parts.push_back(fmt::format("{} {}", step.name, seconds_text(step.seconds())));
  if (steps.size() > most_named) parts.push_back(fmt::format("{} more", steps.size() - most_named));
  return fmt::format("{}", fmt::join(parts, ", "));
}

void add_frame_rows(const Bundle& bundle, std::vector<Row>& rows) {
  const std::vector<StepEstimate> steps = estimate_steps(bundle);
  rows.push_back(
      {"host time", fmt::format("{}, estimated for one {} core at {} MHz",
                                seconds_text(total_of(steps).host_seconds), bundle.host_timing->cpu,
                                bundle.host_timing->clock_mhz)});
  if (steps.size() > 1) {
    rows.push_back({"whole run", estimate_text(steps)});
    rows.push_back({"slowest steps", slowest_steps_text(steps)});
  }
  if (takes_frames(bundle))
    rows.push_back({"YUYV frame", estimate_text(estimate_steps(bundle, PixelFormat::yuyv))});
}

std::string photos_text(const Preprocessing& photos) {
  const std::string size = fmt::format("{}x{}", photos.height, photos.width);
  const std::string fit =
      photos.fit == Fit::crop ? fmt::format("resize {}, crop {}", photos.resize, photos.height)
      : photos.fit == Fit::stretch
          ? "stretch to " + size
          : fmt::format("letterbox to {} in the {}, pad {}", size,
                        photos.fit == Fit::letterbox_centre ? "centre" : "corner",
                        photos.pad_value);
  return fmt::format("{}{}, mean {}, std {}", fit, photos.is_bgr ? ", BGR" : "",
                     fmt::join(photos.mean, ","), fmt::join(photos.std, ","));
}

std::vector<Row> summary_rows(const Bundle& bundle) {
  std::vector<Row> rows = {{"target", bundle.target}};
  const Totals accelerated = accelerator_totals(bundle);
  if (bundle.accelerator) {
    const std::int64_t jobs = std::ranges::count_if(
        bundle.steps, [](const Step& step) { return std::holds_alternative<JobStep>(step); });
    rows[0][1] += fmt::format(" ({0}x{0} array)", bundle.accelerator->hardware.lanes);
    rows.push_back({"accelerator", share_text(accelerated) + ", in " + count_of(jobs, "job")});
  }
  rows.push_back({"host", share_text(host_totals(bundle))});

  if (std::string text = wide_layers_text(bundle); !text.empty())
    rows.push_back({"in int16", std::move(text)});
  if (!bundle.recipe.float_layers.empty())
    rows.push_back({"kept in float", float_layers_text(bundle)});

  if (!bundle.states.empty()) {
    const State& first = bundle.states.front();
    const std::size_t others = bundle.states.size() - 1;
    rows.push_back({"state", fmt::format("'{}' from '{}'{}", first.input.name, first.output.name,
                                         others > 0 ? fmt::format(", and {} more", others) : "")});
  }

  std::vector<std::string> cpus;
  cpus.reserve(bundle.hosts.size());
  for (const HostCode& host : bundle.hosts) cpus.push_back(host.cpu);
  if (!cpus.empty()) rows.push_back({"host code", fmt::format("{}", fmt::join(cpus, ", "))});

  std::string memory = size_text(bundle.host_constants.size_bytes()) + " of constants on the host";
  if (bundle.accelerator) {
    memory = fmt::format("{} for the accelerator ({} weights and instructions), {}",
                         size_text(bundle.accelerator->aperture_bytes),
                         size_text(std::ssize(bundle.accelerator->image)), memory);
  }
  rows.push_back({"memory", memory});

  if (bundle.accelerator) {
    const std::int64_t cycles = accelerated.estimated_cycles;
    rows.push_back(
        {"estimated",
         fmt::format("{}{}, {}, {} utilisation (host work excluded)", count_of(cycles, "cycle"),
                     has_lengths(bundle) ? " at the longest" : "", clock_text(bundle, cycles),
                     percent(utilisation(bundle, cycles)))});
  }
  if (bundle.host_timing) add_frame_rows(bundle, rows);
  return rows;
}

std::vector<Row> accuracy_rows(const SelfCheck& check) {
  std::vector<Row> rows;
  for (const auto& [name, samples, sqnr_db, classified, agreeing] : check.outputs) {
    std::string text =
        sqnr_db == max_sqnr_db
            ? fmt::format("'{}' is exactly float's", name)
            : fmt::format("'{}' has an SQNR of {:.1f} dB against float", name, sqnr_db);
    if (classified > 0) {
      text += fmt::format(", and {} top-1 agreement",
                          percent(static_cast<double>(agreeing) / static_cast<double>(classified)));
    }
    rows.push_back({"checked", text + ", on " + count_of(samples, "calibration sample")});
  }
  return rows;
}

std::string placement_text(const Layer& layer) {
  const std::string place = layer.on_accelerator ? "accelerator" : "host";
  const std::string& detail = layer.on_accelerator ? layer.tiling : layer.reason;
  return detail.empty() ? place : place + ": " + detail;
}

/// Five classes for one example, and the best for each of several.
std::string classes_table(const Bundle& bundle,
                          const std::vector<std::vector<Prediction>>& examples,
                          const RunContext& context) {
  std::vector<Row> rows;
  const auto row_of = [&](const Prediction& prediction) {
    return Row{percent(prediction.probability), class_name(bundle, prediction.index)};
  };
  if (examples.size() == 1) {
    for (const Prediction& prediction : examples.front()) rows.push_back(row_of(prediction));
    return to_text({rows, "><"});
  }
  const bool named = context.photos.size() == examples.size();
  for (std::size_t i = 0; i < examples.size(); ++i) {
    rows.push_back(row_of(examples[i].front()));
    rows.back().insert(rows.back().begin(), named ? context.photos[i] : std::to_string(i));
  }
  return to_text({rows, "<><"});
}

std::string boxes_table(const Bundle& bundle, const RunContext& context) {
  std::vector<Row> rows = {{"image", "score", "class", "left", "top", "right", "bottom"}};
  for (std::size_t i = 0; i < context.boxes.size(); ++i) {
    const std::string image = i < context.photos.size() ? context.photos[i] : std::to_string(i);
    if (context.boxes[i].empty()) rows.push_back({image, "-", "nothing"});
    for (const auto& [box, score, index] : context.boxes[i]) {
      rows.push_back({image, percent(score), class_name(bundle, index)});
      for (const float edge : {box.left, box.top, box.right, box.bottom})
        rows.back().push_back(fmt::format("{:.1f}", edge));
    }
  }
  return to_text({rows, "<><>>>>"});
}

std::string first_values(const Tensor& tensor) {
  constexpr std::size_t shown = 6;
  const std::vector<double> values = to_doubles(tensor);
  const auto first = std::span(values).first(std::min(shown, values.size()));
  return fmt::format("{:.{}g}{}", fmt::join(first, " "), is_float(tensor.dtype()) ? 5 : 15,
                     values.size() > shown ? " ..." : "");
}

}  // namespace

std::string summary_report(const Bundle& bundle, const SelfCheck& check) {
  std::vector<Row> rows = summary_rows(bundle);
  for (Row& row : accuracy_rows(check)) rows.push_back(std::move(row));
  return to_text({rows});
}

Table overview_table(const Bundle& bundle) {
  std::vector<Row> rows;
  rows.reserve(bundle.inputs.size());
  for (const Port& port : bundle.inputs) rows.push_back({"input", describe(std::span(&port, 1))});
  for (const Port& port : bundle.outputs) rows.push_back({"output", describe(std::span(&port, 1))});
  if (bundle.preprocessing) rows.push_back({"photos", photos_text(*bundle.preprocessing)});
  if (bundle.head != Head::none) rows.push_back({"detector", std::string(name_of(bundle.head))});
  if (!bundle.recipe.camera_mean.empty()) {
    rows.push_back({"camera", "the model applies mean and std to the pixels itself"});
  }
  if (!bundle.labels.empty()) {
    rows.push_back({"labels", count_of(std::ssize(bundle.labels), "class name")});
  }
  for (Row& row : summary_rows(bundle)) rows.push_back(std::move(row));
  return {rows};
}

Table layer_table(const Bundle& bundle) {
  if (!bundle.accelerator) {
    Table table{{{"layer", "operation", "MACs", "placement"}}, "<<><"};
    for (const Layer& layer : bundle.layers) {
      table.rows.push_back({layer.shown_name(), operation_text(layer), with_commas(layer.macs),
                            placement_text(layer)});
    }
    return table;
  }
  Table table{{{"layer", "operation", "MACs", "estimated cycles", "read", "written", "placement"}},
              "<<>>>><"};
  for (const Layer& layer : bundle.layers) {
    const auto if_accelerated = [&](const std::string& text) {
      return layer.on_accelerator ? text : "-";
    };
    table.rows.push_back({layer.shown_name(), operation_text(layer), with_commas(layer.macs),
                          if_accelerated(with_commas(layer.estimated_cycles)),
                          if_accelerated(size_text(layer.read_bytes)),
                          if_accelerated(size_text(layer.written_bytes)), placement_text(layer)});
  }
  return table;
}

Table step_table(const Bundle& bundle) {
  std::vector<StepEstimate> steps = estimate_steps(
      bundle, takes_frames(bundle) ? std::optional(PixelFormat::yuyv) : std::nullopt);
  steps.push_back(total_of(steps));
  Table table{{{"estimated", "accelerator", "host"}}, "<>>"};
  for (const auto& [name, accelerator, host] : steps) {
    table.rows.push_back(
        {name, accelerator > 0 ? seconds_text(accelerator) : "-", seconds_text(host)});
  }
  return table;
}

std::string stall_text(const isa::Counters& counters) {
  const auto [cause, cycles] = main_stall(counters);
  if (cycles <= 0 || counters.cycles <= 0) return "-";
  return fmt::format("{} {}", cause,
                     percent(static_cast<double>(cycles) / static_cast<double>(counters.cycles)));
}

std::string bundle_report(const Bundle& bundle) {
  const std::string steps = bundle.host_timing ? to_text(step_table(bundle)) + "\n" : "";
  return to_text(overview_table(bundle)) + "\n" + steps + to_text(layer_table(bundle));
}

std::string profile_report(const Bundle& bundle, const Measurement& measurement) {
  Table steps{{{"step", "place", "time"}}, "><>"};
  for (const auto& [step, nanoseconds] : time_by_step(bundle, measurement.profile)) {
    steps.rows.push_back(
        {std::to_string(step),
         std::holds_alternative<JobStep>(bundle.steps[step]) ? "accelerator" : "host",
         time_text(static_cast<double>(nanoseconds) / 1e6)});
  }
  Table layers{{{"layer", "operation", "cycles", "estimated", "utilisation", "main stall"}},
               "<<>>><"};
  for (const auto& [index, counters] :
       profile_layers(bundle, measurement.profile, measurement.batch)) {
    const Layer& layer = bundle.layers[index];
    layers.rows.push_back({layer.shown_name(), operation_text(layer), with_commas(counters.cycles),
                           with_commas(layer.estimated_cycles),
                           percent(utilisation(bundle, layer.macs, counters.cycles)),
                           stall_text(counters)});
  }
  if (layers.rows.size() > 1) return to_text(steps) + "\n" + to_text(layers);
  return to_text(steps) +
         (bundle.accelerator ? "for each layer's cycles and stalls, use --device rtl\n" : "");
}

std::string run_report(const Bundle& bundle, const Measurement& measurement,
                       const RunContext& context) {
  const auto examples = predictions(bundle, measurement.outputs);
  const bool classify = !examples.empty() && (!context.photos.empty() || !bundle.labels.empty());
  std::vector<Row> rows;
  for (std::size_t i = classify ? 1 : 0; context.boxes.empty() && i < measurement.outputs.size();
       ++i) {
    const Tensor& output = measurement.outputs[i];
    rows.push_back(
        {"output", fmt::format("'{}' {}  {}", bundle.outputs[i].name,
                               describe(output.dtype(), output.shape()), first_values(output))});
  }

  std::string time = fmt::format("{} on {}", seconds_text(measurement.pace.latency_seconds),
                                 bundle.accelerator ? context.device : "the host");
  const std::int64_t timed = measurement.pace.timed_runs;
  if (timed > 1) time += ", the median of " + count_of(timed, "run");
  rows.push_back({"time", time});
  if (measurement.runs > 1) rows.push_back({"throughput", throughput_text(measurement.pace)});
  if (measurement.counters) {
    const std::int64_t cycles = measurement.counters->cycles;
    rows.push_back({"cycles", fmt::format("{} (would take {})", with_commas(cycles),
                                          clock_text(bundle, cycles))});
    // The bundle knows the MACs of its longest input alone.
    if (!has_lengths(bundle)) rows.push_back({"utilisation", percent(utilisation(bundle, cycles))});
  }
  if (!context.boxes.empty()) return boxes_table(bundle, context) + "\n" + to_text({rows});
  return (classify ? classes_table(bundle, examples, context) + "\n" : "") + to_text({rows});
}

}  // namespace ferrule
