// Gives a session many runs, overlapped if that is wanted, and times them.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "runtime/device.h"

namespace ferrule {

struct Pace {
  double latency_seconds = 0;   ///< The median of the runs that had the session to themselves.
  std::int64_t timed_runs = 0;  ///< How many did.
  double runs_per_second =
      0;  ///< Of the overlapped runs if there were any. It counts reading inputs.
  std::int64_t in_flight = 1;  ///< The most that one session had at once.
};

/// Such as "41.2 runs a second, with 16 in flight".
std::string throughput_text(const Pace& pace);

class Feed {
 public:
  using Inputs = std::function<std::vector<Tensor>(std::int64_t run)>;

  struct Outcome {
    std::vector<Tensor> inputs;
    RunResult result;
  };

  /// If `in_flight` is over 1, all runs but the first few overlap, and they must be asked for in
  /// order. Fewer overlap if their tensors are large.
  Feed(Session& session, Inputs inputs, std::int64_t runs, std::size_t in_flight);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;

  /// Abandons the runs that are still pending.
  ~Feed();

  Outcome run(std::int64_t number);

 private:
  friend Pace pace_of(std::span<const Feed* const> feeds);

  using Clock = std::chrono::steady_clock;

  Outcome run_alone(std::int64_t number);

  Session& session_;
  Inputs inputs_;
  std::int64_t runs_, alone_;
  std::size_t in_flight_, most_pending_ = 1;
  std::deque<std::vector<Tensor>> pending_;
  std::vector<double> latencies_;

  // The runs whose rate is reported.
  std::int64_t counted_ = 0;
  Clock::time_point begin_ = Clock::now(), end_ = begin_;
};

/// Of feeds that ran side by side, and of which at least one ran something.
Pace pace_of(std::span<const Feed* const> feeds);

}  // namespace ferrule
