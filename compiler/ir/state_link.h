// An output of a graph that comes back as an input of its next run.
#pragma once

#include <cstddef>

namespace ferrule::ir {

/// Indices into the graph's inputs and outputs.
struct StateLink {
  std::size_t input = 0, output = 0;
};

}  // namespace ferrule::ir
