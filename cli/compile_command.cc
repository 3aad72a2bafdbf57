#include <algorithm>
#include <cstdio>
#include <functional>

#include "base/letter_case.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/data.h"
#include "cli/fixed_inputs.h"
#include "cli/output_file.h"
#include "cli/photos.h"
#include "cli/progress_display.h"
#include "runtime/bundle_file.h"
#include "toolkit/figures/scores.h"
#include "toolkit/labels/labels.h"
#include "toolkit/loader/compiler.h"
#include "toolkit/report/report.h"

namespace ferrule::cli {
namespace {

namespace fs = std::filesystem;

std::optional<Preprocessing> preprocessing_of(const CompileArguments& arguments) {
  Preprocessing result{.mean = {0}, .std = {1}};
  if (!arguments.preprocess.empty()) {
    require(lower_case(arguments.preprocess) == "imagenet",
            "unknown --preprocess '{}'; use imagenet, or --resize, --crop, --mean and --std",
            arguments.preprocess);
    result = {256, 224, {0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}};
  } else if (arguments.resize || arguments.crop) {
    result.resize = result.crop = arguments.resize ? *arguments.resize : *arguments.crop;
  } else {
    require(arguments.mean.empty() && arguments.std.empty(),
            "--mean and --std need a size for the photos; add --resize or --crop");
    return {};
  }
  result.resize = arguments.resize.value_or(result.resize);
  result.crop = arguments.crop.value_or(result.crop);
  if (!arguments.mean.empty()) result.mean = arguments.mean;
  if (!arguments.std.empty()) result.std = arguments.std;
  // One value serves every channel.
  if (result.mean.size() == 1) result.mean.resize(result.std.size(), result.mean[0]);
  if (result.std.size() == 1) result.std.resize(result.mean.size(), result.std[0]);
  verify(result);
  return result;
}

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

/// What the user says about the model's input and output, which the compiler doesn't need.
void check_descriptions(const Bundle& bundle) {
  if (bundle.preprocessing && bundle.inputs.size() == 1) {
    check_takes_photos(bundle.inputs.front(), *bundle.preprocessing);
  }
  check_labels(bundle);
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
  const std::optional<Preprocessing> preprocessing = preprocessing_of(arguments);
  std::vector<std::string> labels;
  if (!arguments.labels.empty()) labels = read_labels(arguments.labels);
  const std::vector<DataSource> sources = open_sources(arguments.calibration, preprocessing);
  check_compile_outputs(arguments, sources);

  ProgressDisplay display;
  CompileRequest request{.model = arguments.model,
                         .settings = arguments.settings,
                         .fixed_inputs = parse_fixed_inputs(arguments.fixed_inputs),
                         .progress = std::ref(display)};
  if (arguments.camera) {
    require(preprocessing.has_value(),
            "--camera needs to know what the model expects of pixels; add --preprocess imagenet, "
            "or --crop, --mean and --std");
    request.camera_mean = preprocessing->mean;
    request.camera_std = preprocessing->std;
  }
  if (!sources.empty()) {
    request.calibration = [&](std::span<const Port> inputs) {
      return calibration_samples(sources, inputs, preprocessing);
    };
  }

  Compilation compiled = compile_model(request);
  compiled.bundle.preprocessing = preprocessing;
  compiled.bundle.labels = std::move(labels);
  check_descriptions(compiled.bundle);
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
