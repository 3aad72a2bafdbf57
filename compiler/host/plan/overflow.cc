#include "compiler/host/plan/overflow.h"

#include <fmt/core.h>

#include "compiler/host/plan/formula.h"
#include "compiler/host/plan/kernel.h"

namespace ferrule::host {

std::vector<ir::Guard> overflow_guards(ir::Value value) {
  std::vector<ir::Guard> guards;
  const std::optional<ir::Expr>& body = value.computation().body;
  if (!body) return guards;
  if (const ir::Dim size = value.type().size(); !size.is_static()) {
    guards.push_back({ir::at_most(size, max_dynamic_elements),
                      fmt::format("{}: there isn't enough memory for {}, which has more than {} "
                                  "elements",
                                  ir::describe(value), value.type(), max_dynamic_elements)});
  }

  // Loop variables are bounded by the sizes, so what can still overflow is where an index starts.
  const auto guard_start = [&](const ir::Index& index) {
    const ir::Dim start = ir::substitute(index, [](const ir::Symbol& symbol) {
      return symbol.is_index ? ir::Dim(0) : ir::Dim(symbol);
    });
    if (!start.is_static() && start.as_symbol() == nullptr) {
      guards.push_back(
          {ir::at_most(start, ir::Range::unbounded),
           fmt::format("{}: the size {} overflows 64 bits", ir::describe(value), start)});
    }
    return index;
  };
  for (const ir::Expr& part : nodes_of(*body)) {
    ir::ExprNode node = part.node();
    change_indices(node, guard_start);
  }
  return guards;
}

}  // namespace ferrule::host
