#include "compiler/options.h"

#include <cmath>
#include <string>

#include "base/file.h"
#include "compiler/generate.h"

namespace ferrule {
namespace {

Target target_of(const CompileOptions& options) {
  const Bundle* like = options.like;
  if (!options.settings.target.empty()) return find_target(options.settings.target);
  if (like == nullptr) return find_target("pynq-z2");
  if (!like->accelerator) return {like->target};
  return {like->target, like->accelerator->hardware, like->accelerator->clock_mhz};
}

std::vector<std::string> hosts_of(const CompileOptions& options, const Target& target) {
  std::vector<std::string> names = options.settings.hosts;
  if (names.empty() && options.like != nullptr) {
    for (const HostCode& host : options.like->hosts) names.push_back(host.cpu);
  }
  if (!names.empty()) return names;
  if (!target.host) return {"native"};
  try {
    host::find_cpus({&*target.host, 1});
  } catch (const Error& error) {
    fail("the field 'host' of the target {} is wrong: {}", target.name, error.what());
  }
  return {"native", *target.host};
}

QuantizeOptions quantization_of(const CompileSettings& settings, const Recipe& earlier) {
  const auto& names = settings.float_layers.empty() ? earlier.float_layers : settings.float_layers;
  QuantizeOptions options{{names.begin(), names.end()}, settings.goal_sqnr_db};
  if (const auto& goal = settings.goal_sqnr_db) {
    require(std::isfinite(*goal) && *goal > 0,
            "--goal-sqnr must be a positive number of dB, not {}", *goal);
  }
  if (!settings.ranges.empty()) {
    options.ranges = {settings.ranges, read_text_file(settings.ranges, RangesFile::max_bytes)};
  } else if (!earlier.ranges.empty()) {
    options.ranges = {"the bundle's calibration", earlier.ranges};
  }
  return options;
}

/// A CPU gets the widths that the smaller plus preset would, and so the same results.
std::optional<WideOptions> wide_options_of(const CompileSettings& settings, const Target& target) {
  const std::optional<double>& percent = settings.int16_budget_percent;
  if (target.hardware && !target.hardware->has_wide_arithmetic()) {
    require(!percent && settings.int16_layers.empty() && settings.int8_layers.empty(),
            "--int16-budget, --int16 and --int8 choose between widths, and {} has only int8; use "
            "--target {}",
            target.name, plus_preset_for(*target.hardware).name);
    return std::nullopt;
  }
  require(!percent || (std::isfinite(*percent) && *percent >= 0),
          "--int16-budget must be a percentage of 0 or more, not {}", percent.value_or(0));
  const isa::Hardware hardware = target.hardware.value_or(*plus_preset_for({}).hardware);
  return WideOptions{
      .estimator = [hardware](const ir::Graph& graph) { return estimate_layers(graph, hardware); },
      .budget = percent ? std::optional(*percent / 100) : std::nullopt,
      .int8_layers = {settings.int8_layers.begin(), settings.int8_layers.end()},
      .int16_layers = {settings.int16_layers.begin(), settings.int16_layers.end()},
      .reports_costs = target.hardware.has_value(),
      .upgrades_ranges = target.hardware.has_value()};
}

LayerOutputs layer_outputs_of(const std::string& name) {
  if (name.empty()) return LayerOutputs::none;
  require(name == "kept" || name == "unfitted" || name == "rows" || name == "isolated",
          "layer-outputs is kept, unfitted, rows or isolated, not '{}'", name);
  return name == "isolated" ? LayerOutputs::isolated : LayerOutputs::kept;
}

}  // namespace

ResolvedOptions resolve(const CompileOptions& options) {
  const CompileSettings& settings = options.settings;
  if (settings.min_sqnr_db) {
    require(std::isfinite(*settings.min_sqnr_db), "--min-sqnr takes a number of dB");
    require(options.calibration != nullptr,
            "--min-sqnr is judged while a float model is calibrated; add --calibrate for such a "
            "model, and check any other bundle with `ferrule eval --min-sqnr`");
  }
  const Recipe none;
  const Recipe& earlier = options.like != nullptr ? options.like->recipe : none;
  ResolvedOptions resolved{.target = target_of(options),
                           .quantization = quantization_of(settings, earlier),
                           .layer_outputs = layer_outputs_of(settings.layer_outputs),
                           .camera = options.camera};
  resolved.quantization.wide = wide_options_of(settings, resolved.target);
  if (settings.layer_outputs == "unfitted") resolved.fitting = Fitting::none;
  // The `cpu` target has 16 bits too, but keeps its norms in float, so that its ranges suit any
  // other.
  const bool has_row_unit = resolved.target.hardware && resolved.quantization.wide;
  if (settings.layer_outputs == "rows" || (options.calibration && has_row_unit)) {
    resolved.fitting = Fitting::rows;
  }
  resolved.cpus = host::find_cpus(hosts_of(options, resolved.target));
  if (!resolved.camera && !earlier.camera_mean.empty()) {
    resolved.camera = {earlier.camera_mean, earlier.camera_std};
  }
  return resolved;
}

}  // namespace ferrule
