#include "compiler/place/caches.h"

#include <algorithm>
#include <functional>
#include <map>

#include "compiler/ir/analysis.h"
#include "compiler/ops/integer_rows.h"

namespace ferrule::place {

bool starts_as_zero_bytes(const ir::Type& state) {
  return state.size().range().min == 0 || !state.quantization ||
         std::ranges::all_of(state.quantization->zero_points.values(), std::logical_not());
}

std::vector<Cache> find_caches(const ir::Graph& graph, std::span<const StateLink> states) {
  if (states.empty()) return {};
  const std::vector<std::int64_t> uses = count_uses(graph, output_values(graph));
  std::map<std::size_t, StateLink> by_concat;
  for (const StateLink& link : states) {
    const ir::Value past = graph.inputs()[link.input];
    const auto concat = ir::match<ir::Concat>(graph.outputs()[link.output].value);
    if (concat && concat->value.inputs().size() == 2 && concat->input(0) == past &&
        past.rank() == 3 && concat->op.axis == 1 && past.dim(0) == 1 && past.dim(1).as_symbol() &&
        starts_as_zero_bytes(past.type()) && uses[past.id()] == 1 &&
        uses[concat->value.id()] == 2) {
      by_concat.emplace(concat->value.id(), link);
    }
  }
  std::vector<Cache> caches;
  for (const ir::Value value : graph.values()) {
    if (!is_composite(value, ops::integer_attention_kind) || value.inputs().size() < 3) continue;
    const ir::Value keys = accel::Operand(value.input(1)).value,
                    values = accel::Operand(value.input(2)).value;
    const auto is_private = [&](ir::Value read, ir::Value concat) {
      return read == concat || uses[read.id()] == 1;
    };
    if (!by_concat.contains(keys.id()) || !by_concat.contains(values.id()) ||
        !is_private(value.input(1), keys) || !is_private(value.input(2), values) ||
        keys.input(0).dim(1) != values.input(0).dim(1)) {
      continue;
    }
    for (const ir::Value each : {keys, values}) caches.push_back({by_concat.at(each.id()), value});
  }
  return caches;
}

const Cache* find_by_input(std::span<const Cache> caches, std::size_t input) {
  const auto found =
      std::ranges::find(caches, input, [](const Cache& each) { return each.link.input; });
  return found == caches.end() ? nullptr : &*found;
}

const Cache* find_by_output(std::span<const Cache> caches, std::size_t output) {
  const auto found =
      std::ranges::find(caches, output, [](const Cache& each) { return each.link.output; });
  return found == caches.end() ? nullptr : &*found;
}

void append_to_caches(accel::Fusion& fusion) {
  fusion.cached = fusion.operands[1].value.input(0).dim(1);
  for (const std::size_t i : {1, 2})
    fusion.operands[i] = accel::Operand(fusion.operands[i].value.input(1));
}

}  // namespace ferrule::place
