// Composites and loops, replaced by the nodes of their bodies.
#pragma once

#include <functional>

#include "compiler/ir/graph.h"

namespace ferrule::passes {

/// Whether to open a composite. It is also asked about those inside one that is opened, which are
/// values of its body, so it is given the location that each would have in the new graph.
using OpenChoice = std::function<bool(ir::Value composite, const ir::Location& location)>;

/// The graph with the chosen composites opened, and every loop unrolled that no closed
/// composite holds. The new nodes' locations say where they came from. Many of them can be folded,
/// so `simplify` should follow.
ir::Graph open(const ir::Graph& graph, const OpenChoice& chooses);

/// Likewise with every composite, so that only primitives and `While` nodes are left.
ir::Graph open_all(const ir::Graph& graph);

/// The location that `inner`, a node of the body of `outer`, has once that is opened.
ir::Location location_within(const ir::Location& outer, ir::Value inner);

}  // namespace ferrule::passes
