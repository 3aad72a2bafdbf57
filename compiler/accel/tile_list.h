// A schedule as it grows, and the state of the buffers that its tasks hand on to each other.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include "compiler/accel/network.h"
#include "compiler/accel/schedule.h"

namespace ferrule::accel {

inline constexpr std::int64_t max_job_instructions = 1 << 20;

/// Hands out consecutive places in a buffer whose addresses wrap.
class Ring {
 public:
  explicit Ring(std::int64_t capacity) : capacity_(capacity) {}

  std::int64_t take(std::int64_t size) { return std::exchange(next_, (next_ + size) % capacity_); }

 private:
  std::int64_t capacity_;
  std::int64_t next_ = 0;
};

/// Refers to its arguments, which must outlive it.
class TileList {
 public:
  TileList(const Network& network, Schedule& schedule);

  /// Refuses a job that would be too long with this many more, naming the task.
  void require_room(const Task& task, std::int64_t instructions) const;

  void add(const Tile& tile);

  /// For the next tile of the task, if it has a table or curve. A model's activation functions
  /// often have the same curve, which is then loaded once.
  std::optional<Place<std::int64_t>> place_table(const Task& task);

  Ring weight_tiles, accumulators;

 private:
  const Network& network_;
  Schedule& schedule_;
  std::array<const Task*, isa::table_count> table_owners_{};
  std::size_t last_table_ = isa::table_count - 1;
};

}  // namespace ferrule::accel
