#include "compiler/passes/simplify.h"

#include "compiler/passes/rules.h"

namespace ferrule::passes {
namespace {

/// Every folded result is kept until the pass ends, so all of them share one budget. What is left
/// when that is spent is computed at run time.
ir::Rule fold_within_budget(const ir::Graph& graph) {
  constexpr std::int64_t copies_of_each_constant = 32;
  std::int64_t budget_bytes = 512 << 20;
  for (const Value value : graph.values()) {
    if (const Tensor* constant = ir::constant_of(value)) {
      budget_bytes += copies_of_each_constant * constant->size_bytes();
    }
  }
  return [budget_bytes](Rewriter& b, Value value) mutable {
    const std::optional<Value> result = budget_bytes > 0 ? fold_constant(b, value) : std::nullopt;
    if (result) budget_bytes -= ir::constant_of(*result)->size_bytes();
    return result;
  };
}

}  // namespace

ir::Graph simplify(const ir::Graph& graph, const std::vector<ir::Rule>& further_rules) {
  std::vector<ir::Rule> rules = {drop_idle,
                                 fold_within_budget(graph),
                                 merge_reshapes,
                                 merge_transposes,
                                 transpose_to_reshape,
                                 add_bias,
                                 fold_into_weights,
                                 fold_padding,
                                 drop_ceil_mode,
                                 mean_to_pool,
                                 gather_to_slice};
  rules.insert(rules.end(), further_rules.begin(), further_rules.end());
  return ir::rewrite(graph, rules);
}

}  // namespace ferrule::passes
