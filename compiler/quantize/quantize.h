// Post-training quantization to int8; see docs/quantization.md.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "base/progress.h"
#include "compiler/ir/graph.h"
#include "runtime/samples.h"

namespace ferrule {

/// A calibration as JSON.
struct RangesFile {
  static constexpr std::int64_t max_bytes = 32 << 20;

  std::string name;  ///< For messages.
  std::string text;
};

struct QuantizeOptions {
  std::set<std::string> float_layers;  ///< The locations of nodes that stay float.
  /// More layers stay float, the most sensitive first, until every output has this ratio of signal
  /// to noise on the samples.
  std::optional<double> goal_sqnr_db;
  std::optional<RangesFile> ranges;  ///< Samples supply what it lacks.
};

struct Quantized {
  ir::Graph graph;
  /// As options, these two give the same graph without samples.
  std::set<std::string> float_layers;
  std::string ranges;
};

/// Calibrates a simplified float graph on `samples`, and rewrites it in integers wherever it has an
/// integer form. Inputs and outputs keep their types. With `keep_tensors`, those of the float
/// graph's `layer_results` that still exist follow the outputs, as float32.
Quantized quantize(const ir::Graph& graph, const Samples& samples, const Progress& progress,
                   const QuantizeOptions& options = {}, bool keep_tensors = false);

}  // namespace ferrule
