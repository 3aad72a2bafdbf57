#include "compiler/import/onnx/operators.h"

#include <algorithm>
#include <array>

namespace ferrule::onnx {
namespace {

auto tables() {
  return std::to_array<std::span<const Operator>>({
      arithmetic_operators(),
      attention_operators(),
      audio_operators(),
      control_operators(),
      fused_operators(),
      fused_attention_operators(),
      indexing_operators(),
      layer_operators(),
      movement_operators(),
      quantized_operators(),
      recurrent_operators(),
      resampling_operators(),
      shape_operators(),
      statistics_operators(),
  });
}

}  // namespace

const Operator* find_operator(std::string_view name) {
  for (const std::span<const Operator> table : tables()) {
    const auto found = std::ranges::find(table, name, &Operator::name);
    if (found != table.end()) return &*found;
  }
  return nullptr;
}

std::vector<Operator> all_operators() {
  std::vector<Operator> all;
  for (const std::span<const Operator> table : tables()) {
    all.insert(all.end(), table.begin(), table.end());
  }
  std::ranges::sort(all, {}, &Operator::name);
  invariant(std::ranges::adjacent_find(all, {}, &Operator::name) == all.end(),
            "each operator is in one table");
  return all;
}

}  // namespace ferrule::onnx
