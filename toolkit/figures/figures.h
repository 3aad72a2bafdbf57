// What the reports, in text and in JSON alike, work out from a bundle.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/bundle.h"
#include "runtime/vision/scores.h"

namespace ferrule {

/// Sums over the layers in one place, for one inference.
struct Totals {
  std::int64_t layers = 0;
  std::int64_t macs = 0;
  std::int64_t estimated_cycles = 0;
  std::int64_t read_bytes = 0;
  std::int64_t written_bytes = 0;
};

Totals accelerator_totals(const Bundle& bundle);
Totals host_totals(const Bundle& bundle);

/// The accelerator's share of the model's MACs, over what its array could do in that many cycles.
/// This and `milliseconds` are for a bundle that has an accelerator.
double utilisation(const Bundle& bundle, std::int64_t cycles);

/// Likewise for some of those MACs.
double utilisation(const Bundle& bundle, std::int64_t macs, std::int64_t cycles);

/// At the target's clock.
double milliseconds(const Bundle& bundle, std::int64_t cycles);

/// How many of the inferences that the bundle's figures are for these inputs amount to.
std::int64_t dynamic_batch(const Bundle& bundle, std::span<const Tensor> inputs);

/// The share of each of `batch` inferences.
isa::Counters per_item(isa::Counters counters, std::int64_t batch);

/// The five likeliest classes of each example in the first output. Empty unless that is a
/// classifier's.
std::vector<std::vector<Prediction>> predictions(const Bundle& bundle,
                                                 std::span<const Tensor> outputs);

/// Finds what to call a layer of which only the model file's name is known.
class ShownNames {
 public:
  explicit ShownNames(const Bundle& bundle);

  /// `name` itself, unless the bundle has a display name for it.
  std::string of(const std::string& name) const;

 private:
  std::map<std::string, std::string> by_name_;
};

/// Its label, or else "class 7".
std::string class_name(const Bundle& bundle, std::int64_t index);

}  // namespace ferrule
