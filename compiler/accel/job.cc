#include "compiler/accel/job.h"

#include <map>
#include <optional>
#include <unordered_set>
#include <utility>

#include "compiler/accel/lower.h"
#include "compiler/accel/output_stage.h"

namespace ferrule::accel {
namespace {

/// By their results.
using Slices = std::map<Operand::Key, const Fusion*>;

/// If a concat's operands from `first` on are the pieces of one value's channels, in order, this
/// gives that value and the place of all of them. Made there, it needs no copies.
std::optional<std::pair<Operand, View>> rejoin(const Fusion& concat, std::size_t first,
                                               std::span<const View> places, const Slices& slices) {
  const auto found = slices.find(concat.operands[first].key());
  if (found == slices.end()) return std::nullopt;
  const Operand& source = found->second->operands.front();
  const Image image = *image_of(source.value.type(), source.layout);
  View place = places[first];
  place.channels.size = image.channels;
  if (place.rows.count != image.rows || place.cols.count != image.cols) return std::nullopt;
  for (std::size_t i = first; i < places.size(); ++i) {
    const auto piece = slices.find(concat.operands[i].key());
    if (piece == slices.end() || piece->second->operands.front().key() != source.key() ||
        sliced(*piece->second, place) != places[i]) {
      break;
    }
    if (places[i].channels.end() == place.channels.end()) return std::pair(source, place);
  }
  return std::nullopt;
}

}  // namespace

LoweredJob lower_job(std::span<const Fusion> fusions,
                     const std::function<bool(ir::Value)>& is_output, std::int64_t lanes) {
  LoweredJob job;
  Network& network = job.network;
  std::map<Operand::Key, View> views;
  const auto view_of = [&](const Operand& operand) {
    const auto [entry, is_new] = views.try_emplace(operand.key());
    if (is_new) {
      const ir::Type& type = operand.value.type();
      network.images.push_back(*image_of(type, operand.layout));
      entry->second = whole(network.images.size() - 1, network.images.back(), 0);
    }
    View view = entry->second;
    view.zero_point = shared_zero_point(operand.type());
    return view;
  };

  // A concat's operands are made right in their places, last concat first so that they can nest.
  std::unordered_set<ir::Value> movable;
  Slices slices;
  for (const Fusion& fusion : fusions) {
    const ir::Value result = fusion.result.value;
    if (is<ir::Slice>(result) && !is_output(result)) slices.emplace(fusion.result.key(), &fusion);
    if (!is<ir::Slice>(result) && !fusion.is_alias() && !is_output(result)) movable.insert(result);
  }
  for (auto fusion = fusions.rbegin(); fusion != fusions.rend(); ++fusion) {
    if (!is<ir::Concat>(fusion->main)) continue;
    const std::vector<View> places = concat_places(*fusion, view_of(fusion->result));
    for (std::size_t i = 0; i < places.size(); ++i) {
      const Operand& operand = fusion->operands[i];
      if (movable.erase(operand.value) != 0) views.emplace(operand.key(), places[i]);
      if (const auto rejoined = rejoin(*fusion, i, places, slices);
          rejoined && movable.erase(rejoined->first.value) != 0) {
        views.emplace(rejoined->first.key(), rejoined->second);
      }
    }
  }

  for (const Fusion& fusion : fusions) {
    std::vector<View> operands;
    for (const Operand& operand : fusion.operands) {
      if (!views.contains(operand.key())) {
        job.inputs.push_back(operand);
        network.inputs.push_back(view_of(operand).image);
      }
      operands.push_back(view_of(operand));
    }
    const ir::Value result = fusion.result.value;
    if (is_output(result)) {
      job.outputs.push_back(fusion.result);
      network.outputs.push_back(view_of(fusion.result).image);
    } else if (is<ir::Slice>(result) || fusion.is_alias()) {
      views.emplace(fusion.result.key(),
                    fusion.is_alias() ? operands.front() : sliced(fusion, operands.front()));
      continue;
    }
    for (Task& task : lower(fusion, operands, view_of(fusion.result), lanes)) {
      network.tasks.push_back(std::move(task));
      job.result_of_task.push_back(result);
    }
  }
  return job;
}

}  // namespace ferrule::accel
