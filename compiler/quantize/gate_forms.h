// Rewrites that keep recurrent steps, and norms over an image's pixels, inside a job.
#pragma once

#include "compiler/ir/graph.h"

namespace ferrule::quantizer {

/// Takes a graph whose composites have been opened for integers. A sigmoid's product with a state
/// becomes an `ops::gate`, and a group or instance norm becomes pools, sums and a gate.
ir::Graph fit_gates(const ir::Graph& graph);

}  // namespace ferrule::quantizer
