#include "compiler/quantize/remedies.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "compiler/ir/analysis.h"
#include "compiler/quantize/sensitivity.h"

namespace ferrule::quantizer {
namespace {

/// The two remedies of the layers that share a name. Either may have no nodes.
struct Remedies {
  Remedy around;
  Remedy whole;
};

/// By the layers' names.
std::map<std::string, Remedies> list_remedies(const ir::Graph& graph, const Decisions& decisions) {
  std::set<std::string> sums;
  for (const ir::Value value : graph.values()) {
    if (has_products(decisions[value.id()].role)) sums.insert(value.location().shown());
  }
  std::map<std::string, Remedies> remedies;
  for (const ir::Value result : integer_results(graph, decisions)) {
    const std::vector<ir::Value> nodes = layer_nodes(result, decisions);
    auto& [around, whole] = remedies[nodes.front().location().shown()];
    for (const ir::Value node : nodes) {
      const std::string& name = node.location().shown();
      (sums.contains(name) ? whole : around).names.insert(name);
      whole.host_work += static_cast<double>(ir::nominal(ir::count_macs(node)));
    }
    const auto elements = static_cast<double>(ir::nominal(result.type().size()));
    around.host_work += elements;
    whole.host_work += elements;
  }
  return remedies;
}

/// By the layers' names, the noise of each one's weights and of all that it reads and rounds. A
/// rounding between two layers is blamed on both.
std::map<std::string, double> noise_by_layer(const ir::Graph& graph, const Decisions& decisions,
                                             const Sensitivity& sensitivity) {
  std::vector<double> carried = sensitivity.of_rounding;
  for (const ir::Value value : graph.values()) {
    const Decision& decision = decisions[value.id()];
    if (decision.role != Role::carried && decision.role != Role::folded &&
        decision.role != Role::concat)
      continue;
    for (const ir::Value operand : decision.operands) carried[value.id()] += carried[operand.id()];
  }
  std::map<std::string, double> noise;
  for (const ir::Value result : integer_results(graph, decisions)) {
    const std::vector<ir::Value> nodes = layer_nodes(result, decisions);
    double& own = noise[nodes.front().location().shown()];
    for (const ir::Value node : nodes) {
      own += sensitivity.of_rounding[node.id()] + sensitivity.of_weights[node.id()];
      for (const ir::Value operand : decisions[node.id()].operands) {
        if (std::ranges::count(nodes, operand) == 0) own += carried[operand.id()];
      }
    }
  }
  return noise;
}

}  // namespace

std::vector<Remedy> rank_remedies(const ir::Graph& graph, const Annotator& annotate,
                                  const Reference& reference) {
  auto [at_first, first_annotations] = annotate({});
  std::map<std::string, Remedies> by_layer = list_remedies(graph, at_first);
  std::set<std::string> all_around;
  for (const auto& [layer, remedies] : by_layer)
    all_around.insert(remedies.around.names.begin(), remedies.around.names.end());
  auto [of_sums, sums_annotations] = annotate(all_around);
  const std::vector<Sensitivity> found = measure_sensitivity(
      graph, std::array{std::move(first_annotations), std::move(sums_annotations)}, reference);
  std::map<std::string, double> first_noise = noise_by_layer(graph, at_first, found[0]);
  std::map<std::string, double> sums_noise = noise_by_layer(graph, of_sums, found[1]);

  std::vector<Remedy> ranked;
  for (auto& [layer, remedies] : by_layer) {
    remedies.around.noise = std::max(first_noise[layer] - sums_noise[layer], 0.0);
    remedies.whole.noise = sums_noise[layer];
    if (!remedies.around.names.empty()) ranked.push_back(std::move(remedies.around));
    if (!remedies.whole.names.empty()) ranked.push_back(std::move(remedies.whole));
  }
  std::ranges::sort(ranked, {}, [](const Remedy& remedy) {
    return std::tuple(-remedy.noise / std::max(remedy.host_work, 1.0), remedy.host_work,
                      remedy.names);
  });
  return ranked;
}

}  // namespace ferrule::quantizer
