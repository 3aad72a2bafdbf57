#include "toolkit/evaluate/evaluate.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "runtime/metrics/classes.h"
#include "runtime/ports.h"
#include "toolkit/evaluate/in_order.h"
#include "toolkit/figures/figures.h"
#include "toolkit/figures/scores.h"

namespace ferrule {
namespace {

/// What one inference gave.
struct Outcome {
  std::int64_t examples = 0;
  std::vector<std::int64_t> classes;
  std::vector<std::int64_t> reference_classes;
  std::vector<std::optional<Noise>> noises;
  std::optional<std::int64_t> cycles;
  std::optional<Difference> difference;
};

/// For each output; but none if its size, being open, came out otherwise for the reference.
std::vector<std::optional<Noise>> noises_of(std::span<const Port> ports,
                                            std::span<const Tensor> outputs,
                                            std::span<const Tensor> references) {
  constexpr std::string_view advice = "give the model that the bundle was compiled from";
  require(outputs.size() == references.size(),
          "the bundle gives {} outputs, but the reference {}; {}", outputs.size(),
          references.size(), advice);
  std::vector<std::optional<Noise>> noises(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].shape() == references[i].shape()) {
      noises[i] = measure_noise(outputs[i], references[i]);
    } else if (!std::ranges::equal(ports[i].shape, references[i].shape(), admits)) {
      fail("output {} is {} from the bundle, but {} from the reference; {}", i,
           describe(outputs[i].dtype(), outputs[i].shape()),
           describe(references[i].dtype(), references[i].shape()), advice);
    }
  }
  return noises;
}

Outcome run_sample(const Bundle& bundle, const Evaluator& evaluator,
                   std::span<const Tensor> inputs) {
  const std::span<const Tensor> outputs = evaluator.model->run(inputs);
  require(!outputs.empty(), "the model has no output to evaluate");
  const std::int64_t examples = count_examples(inputs, outputs[0]);
  Outcome outcome{examples, classify(outputs[0], examples)};
  if (const auto counters = evaluator.model->counters()) {
    outcome.cycles = counters->cycles / dynamic_batch(bundle, inputs);
  }
  if (evaluator.reference) {
    const std::span<const Tensor> references = evaluator.reference->run(inputs);
    outcome.noises = noises_of(bundle.outputs, outputs, references);
    if (outcome.noises[0]) outcome.reference_classes = classify(references[0], examples);
  }
  if (evaluator.on_other_device) {
    outcome.difference =
        first_difference(bundle.outputs, outputs, evaluator.on_other_device->run(inputs));
  }
  return outcome;
}

/// Adds up outcomes, in the order of the data.
class Tally {
 public:
  Tally(std::int64_t inferences, const Truth& truth, bool has_state)
      : inferences_(inferences), truth_(truth), has_state_(has_state) {}

  void add(const Outcome& outcome) {
    const std::int64_t examples = outcome.examples;
    if (!truth_.empty()) {
      require(std::ssize(outcome.classes) == examples,
              "the model's first output isn't a class or a row of scores for each sample, so it "
              "has no top-1; compare it with a reference alone");
      require(std::ssize(truth_) == sum_.samples + examples * (inferences_ - sum_.inferences),
              "the data holds {} samples, but the truth has labels for {}; give one for each",
              examples * inferences_, truth_.size());
      const auto expected = std::span(truth_).subspan(sum_.samples);
      right_ += count_equal(expected, outcome.classes);
      reference_right_ += count_equal(expected, outcome.reference_classes);
    }
    agreed_ += count_equal(outcome.classes, outcome.reference_classes);
    compared_ += std::ssize(outcome.reference_classes);
    sum_.noises.resize(outcome.noises.size());
    for (std::size_t i = 0; i < outcome.noises.size(); ++i) {
      if (outcome.noises[i]) {
        sum_.noises[i] = sum_.noises[i].value_or(Noise{}) += *outcome.noises[i];
      } else {
        ++sum_.unlike_sizes;
      }
    }
    sum_.cycles = has_state_ ? outcome.cycles : std::max(sum_.cycles, outcome.cycles);
    if (outcome.difference) {
      if (!sum_.mismatch) sum_.mismatch = {sum_.inferences, 0, *outcome.difference};
      ++sum_.mismatch->count;
    }
    sum_.samples += examples;
    ++sum_.inferences;
  }

  Evaluation result(bool with_reference) const {
    require(sum_.samples > 0, "the data holds no samples");
    const auto fraction = [&](std::int64_t count) {
      return static_cast<double>(count) / static_cast<double>(sum_.samples);
    };
    Evaluation result = sum_;
    if (!truth_.empty()) result.top1 = fraction(right_);
    if (with_reference) {
      if (!truth_.empty()) result.reference_top1 = fraction(reference_right_);
      if (compared_ > 0)
        result.agreement = static_cast<double>(agreed_) / static_cast<double>(compared_);
      for (const std::optional<Noise>& noise : sum_.noises) {
        if (noise)
          result.sqnr_db = std::min(noise->sqnr_db(), result.sqnr_db.value_or(max_sqnr_db));
      }
    }
    return result;
  }

 private:
  std::int64_t inferences_;
  const Truth& truth_;
  bool has_state_;
  Evaluation sum_;
  std::int64_t right_ = 0;
  std::int64_t reference_right_ = 0;
  std::int64_t agreed_ = 0;
  std::int64_t compared_ = 0;
};

}  // namespace

std::vector<Tensor> Evaluator::prepare(const Samples& data, std::int64_t index) const {
  if (index == 0 || data.starts_file(index) || model->is_full()) {
    for (Session* session : {model.get(), reference.get(), on_other_device.get()}) {
      if (session != nullptr) session->reset();
    }
  }
  return data.get(index);
}

Evaluation evaluate(const Bundle& bundle, std::span<const Evaluator> evaluators,
                    const Samples& data, const Truth& truth, const Progress& progress) {
  const std::optional<std::int64_t> classes = class_count(bundle);
  for (const std::int64_t label : truth) {
    const bool scores_classes = classes && is_float(bundle.outputs[0].dtype);
    require(label >= 0 && (!scores_classes || label < *classes),
            "the model has no class {}; classes count from 0", label);
  }
  Tally tally(data.count, truth, !bundle.states.empty());
  progress("evaluating", 0, data.count);
  run_in_order(data.count, evaluators.size(), [&](std::size_t worker, std::int64_t i) -> Commit {
    return [&, i,
            outcome = run_sample(bundle, evaluators[worker], evaluators[worker].prepare(data, i))] {
      tally.add(outcome);
      progress("evaluating", i + 1, data.count);
    };
  });
  return tally.result(evaluators.front().reference != nullptr);
}

}  // namespace ferrule
