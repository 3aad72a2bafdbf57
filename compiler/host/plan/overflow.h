// Kernels' arithmetic on sizes wraps, so a step checks beforehand that it won't have to.
#pragma once

#include <vector>

#include "compiler/ir/graph.h"

namespace ferrule::host {

/// Guards that fail if the number of `value`'s elements, or a size in its formula, is too large. A
/// value that is fused away has no allocation that could fail instead. They rely on the rule that
/// a guard fails if its own arithmetic overflows.
std::vector<ir::Guard> overflow_guards(ir::Value value);

}  // namespace ferrule::host
