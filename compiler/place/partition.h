// Cuts a placed graph into host graphs and accelerator networks that hand on values in slots.
#pragma once

#include <variant>
#include <vector>

#include "compiler/accel/network.h"
#include "compiler/ir/graph.h"
#include "compiler/place/placement.h"
#include "runtime/bundle.h"

namespace ferrule::place {

struct HostPart {
  ir::Graph graph;
  std::vector<Slot> inputs, outputs;
};

struct JobPart {
  accel::Network network;
  std::vector<JobPort> inputs, outputs;  ///< Their addresses are still to be found.
  std::vector<ir::Value> results;        ///< The value that each layer helps to compute.
  ir::Dim runs = 1;                      ///< Per inference.
  std::optional<Slot> lengths;           ///< Those that the network's limits refer to.
};

struct Partition {
  std::vector<std::variant<HostPart, JobPart>> parts;  ///< In order of execution.
  std::vector<Slot> inputs, outputs;                   ///< The model's.
};

/// Layout changes around jobs become part of the host's graphs. The first of those takes all of the
/// model's inputs, and so sees every symbol.
Partition partition(const ir::Graph& graph, const std::vector<Site>& sites,
                    const std::optional<isa::Hardware>& hardware,
                    std::span<const Cache> caches = {});

/// What stands for a cache among the host's tensors: its length, and no elements.
ir::Type without_elements(const ir::Type& cache);

}  // namespace ferrule::place
