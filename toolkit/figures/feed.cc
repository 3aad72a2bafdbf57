#include "toolkit/figures/feed.h"

#include <algorithm>
#include <utility>

namespace ferrule {
namespace {

constexpr std::int64_t most_runs_alone = 5;
constexpr std::int64_t most_bytes_in_flight = 16 << 20;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

std::string throughput_text(const Pace& pace) {
  return fmt::format("{:.{}f} runs a second{}", pace.runs_per_second,
                     pace.runs_per_second < 10 ? 2 : 1,
                     pace.in_flight > 1 ? fmt::format(", with {} in flight", pace.in_flight) : "");
}

Feed::Feed(Session& session, Inputs inputs, std::int64_t runs, std::size_t in_flight)
    : session_(session),
      inputs_(std::move(inputs)),
      runs_(runs),
      alone_(in_flight > 1 ? std::clamp<std::int64_t>(runs / 4, 1, most_runs_alone) : runs),
      in_flight_(in_flight) {}

Feed::~Feed() {
  if (!pending_.empty()) session_.queue().clear();
}

Feed::Outcome Feed::run(std::int64_t number) {
  if (number < alone_) return run_alone(number);
  if (number == alone_) {
    counted_ = 0;
    begin_ = Clock::now();
  }
  RunQueue& queue = session_.queue();
  while (pending_.size() < in_flight_ && number + std::ssize(pending_) < runs_)
    queue.submit({pending_.emplace_back(inputs_(number + std::ssize(pending_)))});
  most_pending_ = std::max(most_pending_, pending_.size());
  RunResult result = queue.wait();
  end_ = Clock::now();
  ++counted_;
  Outcome outcome{std::move(pending_.front()), std::move(result)};
  pending_.pop_front();
  return outcome;
}

Feed::Outcome Feed::run_alone(std::int64_t number) {
  std::vector<Tensor> inputs = inputs_(number);
  const Clock::time_point start = Clock::now();
  const std::span<const Tensor> outputs = session_.run(inputs);
  end_ = Clock::now();
  ++counted_;
  latencies_.push_back(std::chrono::duration<double>(end_ - start).count());

  std::int64_t bytes = 1;
  for (const std::span<const Tensor> tensors : {std::span<const Tensor>(inputs), outputs}) {
    for (const Tensor& tensor : tensors) bytes += tensor.size_bytes();
  }
  in_flight_ =
      std::min<std::size_t>(in_flight_, std::max<std::int64_t>(most_bytes_in_flight / bytes, 3));
  return {std::move(inputs),
          {{outputs.begin(), outputs.end()}, {}, session_.counters(), session_.profile()}};
}

Pace pace_of(std::span<const Feed* const> feeds) {
  Pace pace;
  std::vector<double> latencies;
  std::int64_t counted = 0;
  Feed::Clock::duration longest(1);
  for (const Feed* feed : feeds) {
    latencies.insert(latencies.end(), feed->latencies_.begin(), feed->latencies_.end());
    counted += feed->counted_;
    longest = std::max(longest, feed->end_ - feed->begin_);
    pace.in_flight = std::max(pace.in_flight, static_cast<std::int64_t>(feed->most_pending_));
  }
  pace.timed_runs = std::ssize(latencies);
  pace.latency_seconds = median(std::move(latencies));
  pace.runs_per_second =
      static_cast<double>(counted) / std::chrono::duration<double>(longest).count();
  return pace;
}

}  // namespace ferrule
