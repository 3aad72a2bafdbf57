// Fusions to one job's network.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "compiler/accel/fusion.h"
#include "compiler/accel/network.h"

namespace ferrule::accel {

struct LoweredJob {
  Network network;
  std::vector<Operand> inputs, outputs;   ///< For the network's.
  std::vector<ir::Dim> lengths;           ///< What its limits refer to.
  std::vector<ir::Value> result_of_task;  ///< Of the fusion that each task comes from.
};

/// `is_output` tells which results something outside the job reads. Concats, slices and aliases
/// cost no copy, unless their data has to be in two places.
LoweredJob lower_job(std::span<const Fusion> fusions,
                     const std::function<bool(ir::Value)>& is_output,
                     const isa::Hardware& hardware);

}  // namespace ferrule::accel
