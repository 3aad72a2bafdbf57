// Reports for people to read. Each is whole lines, safe to print on a terminal.
#pragma once

#include <string>
#include <vector>

#include "runtime/metrics/self_check.h"
#include "toolkit/figures/measure.h"
#include "toolkit/figures/table.h"

namespace ferrule {

/// Placement, memory and estimated time, in a few lines, and each output that `check` has.
std::string summary_report(const Bundle& bundle, const SelfCheck& check = {});

/// The ports, and then the summary.
Table overview_table(const Bundle& bundle);

/// Each layer's work and traffic, and its tiling or its reason to be on the host.
Table layer_table(const Bundle& bundle);

/// Each step's estimated time on the target. The bundle has `host_timing`.
Table step_table(const Bundle& bundle);

/// Those tables.
std::string bundle_report(const Bundle& bundle);

/// What was run, beside what came of it.
struct RunContext {
  std::string device;
  double load_seconds = 0;          ///< From the bundle's file to a session that is ready.
  std::vector<std::string> photos;  ///< The name of each example, if they were photos.
  std::vector<std::vector<Detection>> boxes;  ///< For each of a detector's examples.
};

/// The outputs, or for photos and labelled classifiers the top classes, or a detector's boxes; then
/// time and cycles.
std::string run_report(const Bundle& bundle, const Measurement& measurement,
                       const RunContext& context);

/// The time of each step, and where the device saw them each layer's cycles and main stall.
std::string profile_report(const Bundle& bundle, const Measurement& measurement);

/// Such as "load 4.2%".
std::string stall_text(const isa::Counters& counters);

}  // namespace ferrule
