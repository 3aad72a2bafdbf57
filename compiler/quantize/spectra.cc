#include "compiler/quantize/spectra.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include "compiler/ops/fourier.h"
#include "compiler/quantize/layer.h"

namespace ferrule::quantizer {

std::vector<bool> find_linear_spectra(const ir::Graph& graph) {
  // For a spectrum, the number of layers since its transform.
  std::vector<std::optional<int>> layers(graph.values().size());
  for (const ir::Value value : graph.values()) {
    std::optional<int>& own = layers[value.id()];
    for (const ir::Value input : value.inputs()) {
      if (!ir::is(input, ir::Function::log)) own = std::max(own, layers[input.id()]);
    }
    if (ops::is_fourier(value)) {
      own = 0;
    } else if (own && (is_convolution(value) || ir::is<ir::MatMul>(value))) {
      ++*own;
    }
  }

  std::vector<bool> is_linear(layers.size());
  for (const ir::Value value : std::views::reverse(graph.values())) {
    if (ir::is(value, ir::Function::log))
      is_linear[value.id()] = layers[value.id()].value_or(2) < 2;
    if (!is_linear[value.id()]) continue;
    for (const ir::Value input : value.inputs()) {
      if (layers[input.id()]) is_linear[input.id()] = true;
    }
  }
  return is_linear;
}

}  // namespace ferrule::quantizer
