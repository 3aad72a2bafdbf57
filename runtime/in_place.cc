#include "runtime/in_place.h"

#include <algorithm>
#include <limits>

namespace ferrule {
namespace {

/// Time counts in halves of jobs: host steps before the first job are at 0, that job is at 1, the
/// host steps after it are at 2, and so on.
struct Life {
  std::int64_t written = 0, last_read = 0;
  std::int64_t job_reads = 0;
};

std::vector<Life> lives_of(const Bundle& bundle) {
  std::vector<Life> lives(slot_count(bundle));
  std::int64_t now = 0;
  for (const Step& step : bundle.steps) {
    if (const auto* host = std::get_if<HostStep>(&step)) {
      for (const Slot slot : host->inputs) lives[slot].last_read = now;
      for (const Slot slot : host->outputs) lives[slot].written = now;
      continue;
    }
    const auto& job = std::get<JobStep>(step);
    if (job.lengths) lives[*job.lengths].last_read = now + 1;
    for (const JobPort& port : job.inputs) {
      lives[port.slot].last_read = now + 1;
      ++lives[port.slot].job_reads;
    }
    for (const JobPort& port : job.outputs) lives[port.slot].written = now + 1;
    now += 2;
  }
  for (const Port& port : bundle.outputs)
    lives[port.slot].last_read = std::numeric_limits<std::int64_t>::max();
  return lives;
}

bool overlaps_any(const JobPort& port, std::span<const JobPort* const> others) {
  return std::ranges::any_of(others, [&](const JobPort* other) {
    return port.address < other->address + size_bytes(*other) &&
           other->address < port.address + size_bytes(port);
  });
}

}  // namespace

PortsInPlace find_ports_in_place(const Bundle& bundle) {
  PortsInPlace found;
  if (!bundle.states.empty()) return found;
  const std::vector<Life> lives = lives_of(bundle);
  std::vector<const JobPort*> between;  // Since the last job.
  std::int64_t now = 1;
  for (const Step& step : bundle.steps) {
    const auto* job = std::get_if<JobStep>(&step);
    if (job == nullptr) continue;
    for (const JobPort& port : job->inputs) {
      const Life& life = lives[port.slot];
      if (life.written != now - 1 || life.last_read != now || life.job_reads != 1 ||
          overlaps_any(port, between)) {
        continue;
      }
      between.push_back(&port);
      found.inputs.push_back(&port);
    }
    between.clear();
    for (const JobPort& port : job->outputs) {
      if (lives[port.slot].last_read != now + 1) continue;
      between.push_back(&port);
      found.outputs.push_back(&port);
    }
    now += 2;
  }
  return found;
}

}  // namespace ferrule
