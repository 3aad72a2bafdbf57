// The host back end: graphs become native code, by way of LLVM.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "compiler/host/cpu_model.h"
#include "compiler/ir/graph.h"
#include "runtime/bundle.h"

namespace ferrule::host {

/// The host's share of a bundle.
struct Compiled {
  std::vector<HostCode> hosts;
  Tensor constants;
  std::int64_t symbol_count = 0;

  /// One for each graph. The caller fills in `inputs` and `outputs` with a slot for each of the
  /// graph's, in order.
  std::vector<HostStep> steps;

  /// For each of `hosts`, each step's estimated time on one core of that CPU.
  std::vector<std::vector<double>> seconds;
};

/// Compiles one model's host segments, given in the order in which they run. Each symbol that a
/// graph uses must be a whole dimension of one of its inputs, or of an earlier graph's. Any value
/// may be an output. The same arguments give the same bytes, and threads may call this at once.
///
/// Estimates take the symbols in `longest` at their largest, and others at their smallest positive
/// value.
Compiled compile(std::span<const ir::Graph> graphs, std::span<const CpuModel> cpus,
                 const std::set<ir::Symbol>& longest = {});

/// The graph's inputs, in slots from 0 up.
std::vector<Port> input_ports(const ir::Graph& graph);

/// The graph's outputs, in the slots that follow its inputs'.
std::vector<Port> output_ports(const ir::Graph& graph);

/// A bundle that runs all of `graph` on the host. It has no layers and no printed IR.
Bundle make_bundle(const ir::Graph& graph, const std::vector<CpuModel>& cpus = {native_cpu()});

/// The code that `graph` becomes, as text.
std::string assembly(const ir::Graph& graph, const CpuModel& cpu);

}  // namespace ferrule::host
