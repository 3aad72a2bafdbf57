// The compiler's second half: a finished graph to a bundle.
#pragma once

#include <map>
#include <span>
#include <string>

#include "base/progress.h"
#include "compiler/dump.h"
#include "compiler/host/cpu_model.h"
#include "compiler/ir/graph.h"
#include "compiler/place/placement.h"
#include "hw/targets/target.h"
#include "runtime/bundle.h"

namespace ferrule {

struct GenerateOptions {
  Progress progress = ignore_progress;
  Dump dump;
  place::FloatReasons float_reasons;
  /// By `Location::shown`, the cycles that a layer's 16-bit result adds to the model's.
  std::map<std::string, std::int64_t> widening_cycles;
  std::vector<place::StateLink> states;
};

/// Places the graph as it stands, and generates code for both sides. The bundle gives the
/// interpreter's results: exactly in integers, and within rounding in floats.
Bundle generate(const ir::Graph& graph, const Target& target, std::span<const host::CpuModel> cpus,
                const GenerateOptions& options = {});

/// By `Location::shown`, the estimated cycles of each layer that the accelerator would run. Nothing
/// if it can't take the graph at all, as when a size is open.
std::map<std::string, std::int64_t> estimate_layers(const ir::Graph& graph,
                                                    const isa::Hardware& hardware);

}  // namespace ferrule
