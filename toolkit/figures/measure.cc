#include "toolkit/figures/measure.h"

#include <algorithm>
#include <chrono>

#include "base/arithmetic.h"
#include "runtime/batch.h"
#include "toolkit/figures/figures.h"
#include "toolkit/figures/layer_profile.h"

namespace ferrule {
namespace {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

Measurement measure(const Bundle& bundle, Session& session, const Samples& samples,
                    std::int64_t repeat, const Progress& progress) {
  Measurement result{.samples = samples.count, .runs = checked_multiply(samples.count, repeat)};
  require(samples.count > 0 && repeat > 0, "there is nothing to run");
  std::vector<std::vector<Tensor>> parts(bundle.outputs.size());
  std::vector<double> seconds;
  // With state, each sample depends on those before it, so it is the whole sequence that repeats.
  const std::int64_t passes = bundle.states.empty() ? 1 : repeat;
  for (std::int64_t step = 0; step < passes * samples.count; ++step) {
    const std::int64_t i = step % samples.count;
    if (samples.starts_file(i) || (i == 0 && step > 0)) session.reset();
    const std::vector<Tensor> inputs = samples.get(i);
    std::span<const Tensor> outputs;
    for (std::int64_t round = 0; round < repeat / passes; ++round) {
      progress("running", std::ssize(seconds), result.runs);
      const auto start = std::chrono::steady_clock::now();
      outputs = session.run(inputs);
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      seconds.push_back(taken.count());
    }
    // Clones leave the session its own memory for the next sample.
    for (std::size_t k = 0; step == i && k < parts.size(); ++k)
      parts[k].push_back(outputs[k].clone());
    result.batch = dynamic_batch(bundle, inputs);
  }
  progress("running", result.runs, result.runs);

  for (const std::vector<Tensor>& output : parts) result.outputs.push_back(concatenate(output));
  result.seconds = median(std::move(seconds));
  if (const auto counters = session.counters(); counters && bundle.accelerator) {
    result.counters = per_item(*counters, result.batch);
  }
  result.profile = session.profile();
  verify(result.profile, bundle);
  return result;
}

}  // namespace ferrule
