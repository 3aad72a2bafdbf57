#include <functional>

#include "cli/commands.h"
#include "cli/data.h"
#include "cli/drawings.h"
#include "cli/output_file.h"
#include "cli/progress_display.h"
#include "cli/rtl_options.h"
#include "devices/devices.h"
#include "runtime/bundle_file.h"
#include "runtime/npy.h"
#include "toolkit/figures/measure.h"
#include "toolkit/report/json.h"
#include "toolkit/report/report.h"

namespace ferrule::cli {
namespace {

namespace fs = std::filesystem;

/// Gives the files that --draw mustn't replace.
std::vector<fs::path> check_written_files(const RunArguments& arguments,
                                          std::span<const DataSource> sources) {
  std::vector<fs::path> needed = {arguments.bundle, arguments.key_file};
  for (const DataSource& source : sources) needed.push_back(source.path);
  for (const auto& [path, option] :
       {std::pair{arguments.profile, "--profile"}, {arguments.wave, "--wave"}}) {
    if (path.empty()) continue;
    check_output(path, needed, option);
    needed.emplace_back(path);
  }
  return needed;
}

void write_results(const RunArguments& arguments, const Bundle& bundle,
                   const Measurement& measurement) {
  FileBatch files;
  for (std::size_t i = 0; !arguments.output.empty() && i < measurement.outputs.size(); ++i) {
    files.add(fs::path(arguments.output) / fmt::format("output_{}.npy", i),
              encode_npy(measurement.outputs[i]));
  }
  if (!arguments.profile.empty()) {
    files.add(arguments.profile, trace_json(bundle, measurement.profile));
  }
  files.commit();
}

/// Finds the boxes of each example, and draws them or its mask, as samples come in.
class Viewer {
 public:
  Viewer(const RunArguments& arguments, const Bundle& bundle, const DataSource* source,
         std::span<const fs::path> needed)
      : bundle_(bundle) {
    require(bundle.head != Head::none || (!arguments.min_score && !arguments.max_overlap),
            "--min-score and --max-overlap are for a bundle that was compiled with --detect");
    limits_.min_score = arguments.min_score.value_or(limits_.min_score);
    limits_.max_overlap = arguments.max_overlap.value_or(limits_.max_overlap);
    verify(limits_);
    if (!arguments.draw.empty()) drawings_.emplace(arguments.draw, bundle, source, needed);
    if (source != nullptr && has_work()) framings_ = frame_photos(*source, *bundle.preprocessing);
  }

  void add(const Feed::Outcome& sample) {
    const std::vector<Tensor>& outputs = sample.result.outputs;
    for (std::int64_t i = 0; has_work() && i < count_images(sample.inputs); ++i, ++examples_) {
      const Framing framing =
          framings_.empty() ? whole_input(*bundle_.preprocessing) : framings_.at(examples_);
      if (bundle_.head == Head::none) {
        drawings_->draw_mask(examples_, framing, outputs[0], i);
        continue;
      }
      boxes.push_back(detect(bundle_, outputs, i, framing, limits_));
      if (drawings_) drawings_->draw_boxes(examples_, boxes.back());
    }
  }

  std::vector<std::vector<Detection>> boxes;

 private:
  bool has_work() const { return bundle_.head != Head::none || drawings_; }

  const Bundle& bundle_;
  DetectionLimits limits_;
  std::optional<Drawings> drawings_;
  std::vector<Framing> framings_;
  std::size_t examples_ = 0;
};

std::size_t count_in_flight(const RunArguments& arguments, const Bundle& bundle,
                            const Samples& samples) {
  const bool is_watched = !arguments.profile.empty() || !arguments.wave.empty();
  const bool must_be_alone = is_watched || !bundle.states.empty();
  require(arguments.in_flight <= 1 || !must_be_alone,
          "runs don't overlap with --profile, --wave or state; leave out --in-flight");
  if (arguments.in_flight > 0) return arguments.in_flight;
  return samples.count > 1 && !must_be_alone ? max_pending_runs : 1;
}

}  // namespace

void run_command(const RunArguments& arguments) {
  const bool profiling = !arguments.profile.empty();
  const auto start = std::chrono::steady_clock::now();
  const auto bundle = std::make_shared<const Bundle>(load_bundle(arguments.bundle));
  const std::unique_ptr<Device> device = open_device(
      arguments.device, {.rtl = rtl_options(arguments.memory, wave_of(arguments, *bundle)),
                         .key_file = arguments.key_file});
  const std::unique_ptr<Session> session = device->load(bundle, {arguments.threads, profiling});
  const std::chrono::duration<double> loading = std::chrono::steady_clock::now() - start;
  const std::vector<DataSource> sources = open_sources(arguments.inputs, bundle->preprocessing);
  const DataSource* photos = find_photo_source(sources);
  const std::vector<fs::path> needed = check_written_files(arguments, sources);
  const Samples samples =
      samples_of(sources, "--input", bundle->inputs, bundle->preprocessing, DynamicBatch::whole);
  Viewer viewer(arguments, *bundle, photos, needed);
  const MeasureOptions options{
      .repeat = arguments.repeat,
      .in_flight = count_in_flight(arguments, *bundle, samples),
      .on_sample = std::bind_front(&Viewer::add, &viewer),
      .keeps_all_outputs = bundle->head == Head::none || !arguments.output.empty()};
  if (!arguments.output.empty()) prepare_folder(arguments.output, "--output");

  const Measurement measurement = [&] {
    ProgressDisplay display(std::chrono::seconds(1));
    return measure(*bundle, *session, samples, options, std::ref(display));
  }();

  write_results(arguments, *bundle, measurement);
  RunContext context{device_or_default(arguments.device), loading.count()};
  if (photos != nullptr) context.photos.assign(photos->photos.begin(), photos->photos.end());
  context.boxes = std::move(viewer.boxes);
  fmt::print("{}", (arguments.json ? run_json : run_report)(*bundle, measurement, context));
  if (profiling && !arguments.json) fmt::print("\n{}", profile_report(*bundle, measurement));
}

}  // namespace ferrule::cli
