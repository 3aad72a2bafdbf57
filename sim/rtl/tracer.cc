#include "sim/rtl/tracer.h"

#include <algorithm>
#include <utility>

namespace ferrule::sim {
namespace {

static_assert(probed_counters == isa::counters.size());

isa::Counters counters_of(const Probes& probes) {
  isa::Counters counters;
  for (std::size_t i = 0; i < isa::counters.size(); ++i) {
    counters.*isa::counters[i].member = probes.counters[i];
  }
  return counters;
}

}  // namespace

Tracer::Tracer(Core& core, std::optional<Wave> wave) : core_(core), wave_(std::move(wave)) {}

void Tracer::begin_job(std::int64_t program_address) {
  running_ = true;
  program_address_ = program_address;
  timings_.clear();
  pending_ = {};
}

void Tracer::end_job() {
  running_ = false;
  if (recording_) end_wave();
}

void Tracer::note(const Probes& probes) {
  const isa::Counters now = counters_of(probes);
  for (const isa::Queue queue : isa::queues) {
    std::deque<std::int64_t>& pending = pending_[index_of(queue)];
    if ((probes.completed & bit_of(queue)) != 0 && !pending.empty()) {
      timings_[pending.front()].at_completion = now;
      pending.pop_front();
    }
    if ((probes.dispatched & bit_of(queue)) != 0) {
      pending.push_back(std::ssize(timings_));
      timings_.push_back({.dispatch_cycle = now.cycles});
    }
  }
  if (wave_ && wave_->program_address == program_address_) steer_wave();
}

void Tracer::steer_wave() {
  const std::int64_t dispatched = std::ssize(timings_);
  if (!recording_ && dispatched > wave_->first_instruction) {
    recording_.emplace(core_, wave_->path);
  }
  const auto is_past = [&](const std::deque<std::int64_t>& pending) {
    return pending.empty() || pending.front() > wave_->last_instruction;
  };
  if (dispatched > wave_->last_instruction && std::ranges::all_of(pending_, is_past)) end_wave();
}

void Tracer::end_wave() {
  wave_.reset();
  std::exchange(recording_, std::nullopt)->finish();
}

}  // namespace ferrule::sim
