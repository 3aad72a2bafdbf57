// Choosing the tensors that get 16 bits: those that remove the most noise for their cycles.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "compiler/ir/graph.h"
#include "compiler/quantize/calibration.h"
#include "compiler/quantize/decisions.h"
#include "compiler/quantize/format_groups.h"
#include "compiler/quantize/reference.h"

namespace ferrule::quantizer {

/// By `Location::shown`.
using LayerCycles = std::map<std::string, std::int64_t>;

/// What each layer of an integer graph would take on the accelerator. If it gives nothing, costs
/// are estimated from sizes alone.
using CycleEstimator = std::function<LayerCycles(const ir::Graph&)>;

/// `Value::id`s, as in `Calibration::wide`.
using WideSet = std::set<std::size_t>;

/// The widths that a user has asked for, by the names of nodes: true for 16 bits.
using ForcedWidths = std::map<std::string, bool>;

/// It refers to its arguments, which must outlive it.
class Widener {
 public:
  Widener(const ir::Graph& graph, const Decisions& decisions, const Calibration& calibration,
          const CycleEstimator& estimator, const ForcedWidths& forced);

  /// Refuses a forced width that its layer can't have.
  void check_forced() const;

  /// `chosen` with the forced widths.
  WideSet with_forced(WideSet chosen) const;

  /// Every tensor that may be wide.
  WideSet everything() const;

  /// Tensors that are widened together.
  struct Candidate {
    WideSet sources;
    double noise = 0;  ///< That 16 bits would remove, as a `Sensitivity`.
    double cycles = 0;
  };

  struct Ranking {
    std::vector<Candidate> candidates;  ///< That do no harm, the most noise for the cycles first.
    double noise = 0;                   ///< Of the whole model in int8.
  };

  Ranking rank(const Reference& reference) const;

  /// As many as are worth their cycles, within `share` more than the model takes in int8.
  WideSet within_budget(const Ranking& ranking, double share) const;

  /// The cycles that each wide layer adds to the model's, in it and in its readers.
  LayerCycles costs(const WideSet& wide) const;

 private:
  LayerCycles cycles_with(const WideSet& wide) const;
  const LayerCycles& narrow_cycles() const;
  /// For each group, its part in what `wide` adds to the layers' cycles.
  std::vector<double> shares_of_cycles(const WideSet& wide) const;

  /// A layer's use of one group, and roughly the cycles that it would add if that were wide.
  struct Use {
    std::size_t group = 0;
    double cycles = 0;
  };

  const ir::Graph& graph_;
  const Decisions& decisions_;
  const Calibration& calibration_;
  const CycleEstimator& estimator_;
  const ForcedWidths& forced_;
  FormatGroups groups_;
  std::map<std::string, std::vector<Use>> uses_;        ///< By the layer's name.
  std::map<std::size_t, std::string> layer_of_source_;  ///< By `Value::id`.
  std::map<std::string, std::set<std::size_t>> named_;  ///< The groups of a node's layer's result.
  mutable std::optional<LayerCycles> narrow_cycles_;
};

}  // namespace ferrule::quantizer
