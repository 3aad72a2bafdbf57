// Runs a model over samples, and times it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/progress.h"
#include "runtime/device.h"
#include "runtime/samples.h"
#include "toolkit/figures/feed.h"

namespace ferrule {

struct Measurement {
  std::vector<Tensor> outputs;  ///< Each sample's, concatenated.
  std::int64_t samples = 0;
  std::int64_t runs = 0;
  Pace pace;

  /// For one inference as the bundle's own figures count it: a run with a dynamic batch of n
  /// counts as n.
  std::optional<isa::Counters> counters;

  Profile profile;         ///< Of the last run, if the session makes one.
  std::int64_t batch = 1;  ///< How many inferences that run counts as.
};

struct MeasureOptions {
  std::int64_t repeat = 1;    ///< How often each sample runs; with state, the whole sequence.
  std::size_t in_flight = 1;  ///< As for `Feed`. A bundle with state has one.

  /// Hears of each sample once, in order.
  std::function<void(const Feed::Outcome&)> on_sample;
  bool keeps_all_outputs = true;  ///< Or else only the last sample's.
};

/// `session` has `bundle` loaded.
Measurement measure(const Bundle& bundle, Session& session, const Samples& samples,
                    const MeasureOptions& options = {}, const Progress& progress = ignore_progress);

}  // namespace ferrule
