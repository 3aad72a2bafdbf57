#include "toolkit/evaluate/layer_errors.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "toolkit/evaluate/in_order.h"
#include "toolkit/figures/figures.h"

namespace ferrule {
namespace {

/// One tensor's places among the outputs of the model and of the reference.
struct Pair {
  std::size_t model = 0;
  std::size_t reference = 0;
};

std::vector<Pair> pair_by_name(const Bundle& model, const Bundle& reference, std::size_t first) {
  std::map<std::string_view, std::size_t> places;
  for (std::size_t i = first; i < reference.outputs.size(); ++i) {
    places[reference.outputs[i].name] = i;
  }
  std::vector<Pair> pairs;
  for (std::size_t i = first; i < model.outputs.size(); ++i) {
    const auto found = places.find(model.outputs[i].name);
    if (found != places.end()) pairs.push_back({i, found->second});
  }
  return pairs;
}

using Noises = std::vector<std::optional<Noise>>;

/// None for a result whose size depends on the data, and came out otherwise in float. Without a
/// reference, the model gives both tensors of each pair.
Noises run_sample(const Evaluator& evaluator, std::span<const Pair> pairs,
                  std::span<const Tensor> inputs) {
  const std::span<const Tensor> values = evaluator.model->run(inputs);
  const std::span<const Tensor> references =
      evaluator.reference ? evaluator.reference->run(inputs) : values;
  Noises noises;
  noises.reserve(pairs.size());
  for (const auto& [model, reference] : pairs) {
    std::optional<Noise>& noise = noises.emplace_back();
    if (values[model].shape() != references[reference].shape()) continue;
    noise = measure_noise(values[model], references[reference]);
  }
  return noises;
}

Noises run_samples(std::span<const Evaluator> evaluators, std::span<const Pair> pairs,
                   const Samples& data, std::string_view stage, const Progress& progress) {
  Noises sums(pairs.size());
  run_in_order(data.count, evaluators.size(), [&](std::size_t worker, std::int64_t i) -> Commit {
    return [&, i,
            noises = run_sample(evaluators[worker], pairs, evaluators[worker].prepare(data, i))] {
      for (std::size_t k = 0; k < sums.size(); ++k) {
        if (noises[k]) sums[k] = sums[k].value_or(Noise{}) += *noises[k];
      }
      progress(stage, i + 1, data.count);
    };
  });
  return sums;
}

/// Among equals, the earlier comes first.
template <typename Key>
std::vector<LayerError> sorted_by(std::span<const LayerError> errors, Key key) {
  std::multimap<double, const LayerError*> by_key;
  for (const LayerError& error : errors) by_key.emplace(key(error), &error);
  std::vector<LayerError> sorted;
  sorted.reserve(errors.size());
  for (const auto& entry : by_key) sorted.push_back(*entry.second);
  return sorted;
}

std::string sqnr_text(double sqnr_db) {
  return sqnr_db == max_sqnr_db ? "exact" : fmt::format("{:.1f} dB", sqnr_db);
}

}  // namespace

std::vector<LayerError> measure_layer_errors(const Bundle& model, const Bundle& reference,
                                             std::size_t own_outputs,
                                             std::span<const Evaluator> evaluators,
                                             const Samples& data, const Progress& progress) {
  const std::vector<Pair> pairs = pair_by_name(model, reference, own_outputs);
  const Noises sums = run_samples(evaluators, pairs, data, "comparing layers", progress);
  const ShownNames shown_names(reference);
  std::vector<LayerError> errors;
  for (std::size_t k = 0; k < pairs.size(); ++k) {
    if (!sums[k]) continue;
    const std::string& name = model.outputs[pairs[k].model].name;
    LayerError error{name, shown_names.of(name), sums[k]->sqnr_db(), sums[k]->largest_error};
    if (!errors.empty() && errors.back().sqnr_db != max_sqnr_db) {
      error.drop_db = errors.back().sqnr_db - error.sqnr_db;
    }
    errors.push_back(std::move(error));
  }
  return errors;
}

void measure_own_errors(std::span<LayerError> errors, const Bundle& isolated,
                        std::size_t own_outputs, std::span<const Evaluator> evaluators,
                        const Samples& data, const Progress& progress) {
  std::vector<Pair> pairs;
  for (std::size_t i = own_outputs; i < isolated.outputs.size(); i += 2)
    pairs.push_back({i, i + 1});
  const Noises sums = run_samples(evaluators, pairs, data, "isolating layers", progress);
  // One operator, such as attention, may be several layers of one name. The worst stands for all.
  std::map<std::string_view, double> worst;
  for (std::size_t k = 0; k < pairs.size(); ++k) {
    const auto entry = worst.emplace(isolated.outputs[pairs[k].model].name, max_sqnr_db).first;
    entry->second = std::min(entry->second, sums[k].value_or(Noise{}).sqnr_db());
  }
  for (LayerError& error : errors) {
    if (const auto found = worst.find(error.name); found != worst.end()) {
      error.own_sqnr_db = found->second;
    }
  }
}

std::vector<LayerError> worst_first(std::span<const LayerError> errors) {
  return sorted_by(errors, [](const LayerError& error) { return error.sqnr_db; });
}

std::vector<LayerError> sources_first(std::span<const LayerError> errors) {
  return sorted_by(errors,
                   [](const LayerError& error) { return error.own_sqnr_db.value_or(max_sqnr_db); });
}

Table layer_error_table(std::span<const LayerError> errors) {
  std::vector<Row> rows = {{"layer", "own SQNR", "SQNR in the model", "largest error"}};
  for (const LayerError& error : errors) {
    rows.push_back({error.display_name, error.own_sqnr_db ? sqnr_text(*error.own_sqnr_db) : "float",
                    sqnr_text(error.sqnr_db), fmt::format("{:.3g}", error.largest_error)});
  }
  return {rows, "<>>>"};
}

std::optional<Difference> first_layer_to_differ(const Bundle& kept, std::size_t own_outputs,
                                                const Evaluator& evaluator,
                                                std::span<const Tensor> inputs) {
  const std::span<const Tensor> tensors = evaluator.model->run(inputs);
  const std::span<const Tensor> others = evaluator.on_other_device->run(inputs);
  return first_difference(std::span(kept.outputs).subspan(own_outputs),
                          tensors.subspan(own_outputs), others.subspan(own_outputs));
}

}  // namespace ferrule
