#include "toolkit/figures/measure.h"

#include <array>
#include <utility>

#include "base/arithmetic.h"
#include "runtime/batch.h"
#include "toolkit/figures/figures.h"
#include "toolkit/figures/layer_profile.h"

namespace ferrule {

Measurement measure(const Bundle& bundle, Session& session, const Samples& samples,
                    const MeasureOptions& options, const Progress& progress) {
  Measurement result{.samples = samples.count,
                     .runs = checked_multiply(samples.count, options.repeat)};
  require(result.runs > 0, "there is nothing to run");
  const bool has_state = !bundle.states.empty();
  const std::int64_t runs_in_a_row = has_state ? 1 : options.repeat;
  const auto sample_of = [&](std::int64_t run) { return run / runs_in_a_row % samples.count; };

  std::vector<Tensor> inputs;
  const auto inputs_of = [&](std::int64_t run) {
    const std::int64_t sample = sample_of(run);
    if (has_state && (samples.starts_file(sample) || (sample == 0 && run > 0))) session.reset();
    if (run % runs_in_a_row == 0) inputs = samples.get(sample);
    return inputs;
  };
  Feed feed(session, inputs_of, result.runs, has_state ? 1 : options.in_flight);

  std::vector<std::vector<Tensor>> parts(bundle.outputs.size());
  std::optional<isa::Counters> counters;
  for (std::int64_t run = 0; run < result.runs; ++run) {
    progress("running", run, result.runs);
    Feed::Outcome outcome = feed.run(run);
    if (run == sample_of(run) * runs_in_a_row) {
      if (options.on_sample) options.on_sample(outcome);
      for (std::size_t k = 0; k < parts.size(); ++k) {
        if (!options.keeps_all_outputs) parts[k].clear();
        // Clones leave the session its own memory for the next sample.
        parts[k].push_back(outcome.result.outputs[k].clone());
      }
    }
    result.batch = dynamic_batch(bundle, outcome.inputs);
    result.profile = std::move(outcome.result.profile);
    counters = outcome.result.counters;
  }
  progress("running", result.runs, result.runs);

  for (const std::vector<Tensor>& output : parts) result.outputs.push_back(concatenate(output));
  result.pace = pace_of(std::array<const Feed*, 1>{&feed});
  if (counters && bundle.accelerator) result.counters = per_item(*counters, result.batch);
  verify(result.profile, bundle);
  return result;
}

}  // namespace ferrule
