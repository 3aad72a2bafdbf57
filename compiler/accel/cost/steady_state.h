// The cycle model in closed form, for a task or chain whose tiles are all alike. It is quick enough
// to try on every tiling.
#pragma once

#include <cstdint>

#include "compiler/accel/chain.h"
#include "compiler/accel/network.h"
#include "compiler/accel/parts.h"
#include "compiler/accel/storage.h"
#include "compiler/accel/tiling.h"
#include "hw/isa/hardware.h"

namespace ferrule::accel {

/// What some transfers take.
struct Traffic {
  std::int64_t cycles = 0;         ///< Of their own queue.
  std::int64_t memory_cycles = 0;  ///< Of the bandwidth that both queues share.

  Traffic operator+(const Traffic& other) const {
    return {cycles + other.cycles, memory_cycles + other.memory_cycles};
  }
  Traffic operator*(std::int64_t times) const { return {cycles * times, memory_cycles * times}; }
};

/// Refers to its arguments, which must outlive it.
class SteadyState {
 public:
  SteadyState(const Network& network, const Task& task, const WeightLayout& layout,
              Streamed streamed, const isa::Hardware& hardware);

  struct Estimate {
    std::int64_t cycles = 0;          ///< Of the busiest queue, with the waits of this tiling.
    std::int64_t traffic_cycles = 0;  ///< Of all loads and stores, hidden or not.
    std::int64_t output_patches = 0;

    /// What a search compares: the cycles, and a little for each patch and for hidden traffic.
    std::int64_t charge() const;
  };

  Estimate estimate(const Tiling& tiling) const;

 private:
  std::int64_t compute_cycles(const Tiling& tiling) const;

  const Network& network_;
  const Task& task_;
  const WeightLayout& layout_;
  Streamed streamed_;
  const isa::Hardware& hardware_;
  Traffic weights_;
  std::int64_t one_output_cycles_, two_outputs_cycles_;
};

SteadyState::Estimate estimate_chain(const Network& network, const Chain& chain,
                                     const isa::Hardware& hardware);

}  // namespace ferrule::accel
