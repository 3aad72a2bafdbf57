// Decides where and when each node runs.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/accel/fusion.h"
#include "compiler/ir/graph.h"
#include "compiler/place/caches.h"
#include "hw/isa/hardware.h"

namespace ferrule::place {

enum class Side { host, accelerator };

/// The model runs in rounds, each of some host code and then a job. Either may be empty. Stages
/// compare in the order in which they run.
struct Stage {
  std::size_t round = 0;
  Side side = Side::host;

  bool is_job() const { return side == Side::accelerator; }
  /// The first stage on that side that has this one's results.
  Stage next_on(Side other) const { return {other < side ? round + 1 : round, other}; }

  auto operator<=>(const Stage&) const = default;
};

struct Site {
  Stage stage;
  std::optional<accel::Fusion> fusion;  ///< That ends in this value, on either side.
  std::string reason;                   ///< Why it is on the host.

  /// Whether it exists at run time: a layer's inner values don't, nor does a flatten that only
  /// layers read.
  bool needed = false;
  bool leaves_stage = false;  ///< Whether it is an output, or a later stage reads it.
};

/// By `Location::shown`, why the quantizer left them in float.
using FloatReasons = std::map<std::string, std::string>;

/// By `Value::id`. All that the accelerator can run goes there, each node in the earliest stage
/// possible, which gives the fewest jobs. A job's layers all have one batch size. The outputs of
/// `caches` aren't needed, which is right only if their attention turns out to be in a job.
std::vector<Site> place(const ir::Graph& graph, const std::optional<isa::Hardware>& hardware,
                        const FloatReasons& float_reasons = {},
                        std::span<const StateLink> states = {}, std::span<const Cache> caches = {});

/// The values that exist at run time, under their stages, and each of the host's with its reason.
std::string print(const ir::Graph& graph, const std::vector<Site>& sites);

}  // namespace ferrule::place
