#include <algorithm>
#include <cstdio>
#include <functional>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/data.h"
#include "cli/fixed_inputs.h"
#include "cli/output_file.h"
#include "cli/progress_display.h"
#include "runtime/bundle_file.h"
#include "toolkit/labels/labels.h"
#include "toolkit/loader/compiler.h"
#include "toolkit/report/report.h"

namespace ferrule::cli {
namespace {

namespace fs = std::filesystem;

/// A last batch that the photos don't fill takes the first ones again.
Samples calibration_samples(std::vector<DataSource> sources, std::span<const Port> inputs,
                            const std::optional<Preprocessing>& preprocessing) {
  if (sources.size() == 1 && inputs.size() == 1 && sources[0].arrays.empty() &&
      !inputs[0].shape.empty()) {
    std::vector<fs::path>& photos = sources[0].photos;
    const std::int64_t batch = std::max<std::int64_t>(1, inputs[0].shape[0].min);
    for (std::size_t i = 0; std::ssize(photos) % batch != 0; ++i) photos.push_back(photos[i]);
  }
  return samples_of(sources, "--calibrate", inputs, preprocessing, DynamicBatch::split);
}

void check_compile_outputs(const CompileArguments& arguments, std::span<const DataSource> sources) {
  std::vector<fs::path> needed = {arguments.model, arguments.labels};
  if (fs::path(arguments.settings.target).has_extension())
    needed.emplace_back(arguments.settings.target);
  for (const DataSource& source : sources) needed.push_back(source.path);
  for (const std::string& binding : arguments.fixed_inputs.bindings) {
    needed.emplace_back(binding.substr(binding.find('=') + 1));
  }
  // Ranges may be saved over those that were read.
  if (!arguments.save_ranges.empty()) {
    require(!arguments.calibration.empty() || !arguments.settings.ranges.empty(),
            "there are no ranges to save without calibration; add --calibrate");
    std::vector<fs::path> others = needed;
    others.emplace_back(arguments.output);
    check_output(arguments.save_ranges, others, "--save-ranges");
  }
  needed.emplace_back(arguments.settings.ranges);
  check_output(arguments.output, needed, "-o");
}

Compilation build(const CompileArguments& arguments) {
  const PhotoDescription photos = resolve(arguments.photos);
  const std::optional<Preprocessing>& preprocessing = photos.preprocessing;
  std::vector<std::string> labels;
  if (!arguments.labels.empty()) labels = read_labels(arguments.labels);
  const std::vector<DataSource> sources = open_sources(arguments.calibration, preprocessing);
  check_compile_outputs(arguments, sources);

  ProgressDisplay display;
  CompileRequest request{.model = arguments.model,
                         .settings = arguments.settings,
                         .fixed_inputs = parse_fixed_inputs(arguments.fixed_inputs),
                         .progress = std::ref(display)};
  if (arguments.camera) take_pixels(request, photos);
  if (!sources.empty()) {
    request.calibration = [&](std::span<const Port> inputs) {
      return calibration_samples(sources, inputs, preprocessing);
    };
  }

  Compilation compiled = compile_model(request);
  add_descriptions(compiled.bundle, photos, std::move(labels));
  return compiled;
}

void write_compiled(const CompileArguments& arguments, const Bundle& bundle) {
  FileBatch files;
  if (!arguments.save_ranges.empty()) files.add(arguments.save_ranges, bundle.recipe.ranges);
  files.add(arguments.output, serialize_bundle(bundle));
  files.commit();
}

/// One line on standard error, after whatever has been printed so far.
void tell(std::string_view kind, std::string_view message) {
  std::fflush(stdout);
  std::fputs(fmt::format("{}: {}\n", kind, printable(message)).c_str(), stderr);
}

}  // namespace

void compile_command(const CompileArguments& arguments) {
  const auto [bundle, check] = build(arguments);
  write_compiled(arguments, bundle);
  fmt::print("wrote {}\n{}", printable(arguments.output), summary_report(bundle, check));
  const bool is_quantized =
      !bundle.recipe.ranges.empty() || (bundle.accelerator && !bundle.ir.empty());
  if (is_quantized && check.outputs.empty()) {
    tell("note",
         "the check against float is skipped, since there are no calibration samples; `ferrule "
         "eval` measures a bundle's accuracy");
  }
  for (const std::string& warning : check.warnings) tell("warning", warning);
}

}  // namespace ferrule::cli
