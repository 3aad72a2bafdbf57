#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "compiler/ops/symbolic.h"

namespace ferrule::ops {

/// As `ir::evaluate_node`, but gives nothing if the result or the work would be both large and out
/// of proportion to the operands: a few bytes of a model could otherwise ask for any amount of
/// memory or time.
std::optional<Tensor> fold(ir::Value value, std::span<const Tensor> operands);

/// Works out values that follow from constants and shapes alone, for operators that take a shape or
/// an axis as a tensor. Each value is worked out once, and only if it is asked for. Results are
/// kept, so the work on all but the smallest has one bound, which grows with the largest constant.
class KnownValues {
 public:
  static constexpr std::int64_t max_integers = 1 << 16;

  /// The elements in row-major order, if they are all whole numbers. Refuses more than
  /// `max_integers`.
  std::optional<std::vector<ir::Dim>> integers(ir::Value value);

  /// Nothing if it depends on a symbol.
  std::optional<Tensor> tensor(ir::Value value);

  /// Whether `value` is unknown because the work on it was given up.
  bool is_too_costly(ir::Value value) { return learn(value).is_too_costly; }

 private:
  /// At most one is set.
  struct Knowledge {
    std::optional<Tensor> tensor;
    std::optional<Fractions> symbolic;
    bool is_too_costly = false;

    bool is_unknown() const { return !tensor && !symbolic; }
    std::optional<Fractions> fractions() const { return tensor ? to_fractions(*tensor) : symbolic; }
  };

  const Knowledge& learn(ir::Value root);
  Knowledge derive(ir::Value value);

  std::unordered_map<ir::Value, Knowledge> known_;
  double steps_taken_ = 0;
  std::int64_t largest_constant_ = 0;  ///< In elements.
};

}  // namespace ferrule::ops
