#include "compiler/host/plan/formula.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "base/overloaded.h"

namespace ferrule::host {
namespace {

void collect(const ir::Expr& expression, std::unordered_set<const ir::ExprNode*>& seen,
             std::vector<ir::Expr>& nodes) {
  if (!seen.insert(&expression.node()).second) return;
  for (const ir::Expr& child : ir::children(expression)) collect(child, seen, nodes);
  nodes.push_back(expression);
}

/// In floating point, which can't overflow.
double value_of(const ir::Dim& size,
                const std::function<std::int64_t(const ir::Atom&)>& of_symbol) {
  const auto of_atom = [&](const ir::Atom& atom) {
    if (atom.kind == ir::Atom::Kind::symbol) return static_cast<double>(of_symbol(atom));
    const double left = value_of(atom.left, of_symbol);
    const double right = value_of(atom.right, of_symbol);
    if (atom.kind == ir::Atom::Kind::min) return std::min(left, right);
    if (atom.kind == ir::Atom::Kind::max) return std::max(left, right);
    return right == 0 ? 0 : std::floor(left / right);
  };
  auto sum = static_cast<double>(size.constant());
  for (const ir::Term& term : size.terms()) {
    auto product = static_cast<double>(term.coefficient);
    for (const auto& factor : term.factors) product *= of_atom(*factor);
    sum += product;
  }
  return sum;
}

}  // namespace

std::vector<ir::Expr> nodes_of(const ir::Expr& expression) {
  std::unordered_set<const ir::ExprNode*> seen;
  std::vector<ir::Expr> nodes;
  collect(expression, seen, nodes);
  return nodes;
}

ir::Expr rebuild(const ir::Expr& expression, const std::function<ir::Expr(ir::ExprNode)>& finish) {
  std::unordered_map<const ir::ExprNode*, ir::Expr> rebuilt;
  const auto replace = [&](ir::Expr& child) { child = rebuilt.at(&child.node()); };
  for (const ir::Expr& original : nodes_of(expression)) {
    ir::ExprNode node = original.node();
    std::visit(Overloaded{
                   [&](ir::expr::Load& load) {
                     if (load.fallback) replace(*load.fallback);
                   },
                   [&](ir::expr::Apply& apply) { std::ranges::for_each(apply.arguments, replace); },
                   [&](ir::expr::Convert& convert) { replace(convert.value); },
                   [&](ir::expr::Fold& fold) { replace(fold.body); },
                   [&](ir::expr::Pick& pick) { replace(pick.position); },
                   [&](ir::expr::Statement& statement) {
                     std::ranges::for_each(statement.parts, replace);
                   },
                   [](ir::expr::Literal&) {},
                   [](ir::expr::IndexValue&) {},
                   [](ir::expr::Variable&) {},
                   [&](ir::expr::Lookup& lookup) {
                     if (lookup.position) replace(*lookup.position);
                   },
               },
               node.form);
    rebuilt.emplace(&original.node(), finish(std::move(node)));
  }
  return rebuilt.at(&expression.node());
}

void change_indices(ir::ExprNode& node, const std::function<ir::Index(const ir::Index&)>& change) {
  if (auto* load = std::get_if<ir::expr::Load>(&node.form)) {
    for (ir::Index& index : load->indices) index = change(index);
  } else if (auto* pick = std::get_if<ir::expr::Pick>(&node.form)) {
    for (ir::Index& index : pick->indices) index = change(index);
  } else if (auto* lookup = std::get_if<ir::expr::Lookup>(&node.form)) {
    lookup->index = change(lookup->index);
  } else if (auto* value = std::get_if<ir::expr::IndexValue>(&node.form)) {
    value->index = change(value->index);
  }
}

std::vector<ir::Axis> folded_axes(const ir::Expr& expression) {
  std::vector<ir::Axis> axes;
  for (const ir::Expr& node : nodes_of(expression)) {
    if (const auto* fold = node.as<ir::expr::Fold>()) {
      axes.insert(axes.end(), fold->axes.begin(), fold->axes.end());
    }
  }
  return axes;
}

bool mentions(const ir::Index& index, const ir::Symbol& variable) {
  bool found = false;
  ir::for_each_atom(index, [&](const ir::Atom& atom) {
    found = found || (atom.kind == ir::Atom::Kind::symbol && atom.symbol == variable);
  });
  return found;
}

ir::Index assign(const ir::Index& index, const ir::Symbol& variable, const ir::Index& value) {
  if (!mentions(index, variable)) return index;
  return ir::substitute(index, [&](const ir::Symbol& symbol) {
    return symbol == variable ? value : ir::Dim(symbol);
  });
}

std::optional<std::int64_t> stride_of(const ir::Index& index, const ir::Symbol& variable) {
  const std::optional<ir::Dim> coefficient = ir::coefficient_of(index, variable);
  if (!coefficient || !coefficient->is_static()) return std::nullopt;
  return coefficient->value();
}

ir::Axis make_axis(std::string name, const ir::Dim& extent) {
  // A variable of one value is a constant, which suits only an extent that is always 1.
  const std::int64_t most = extent == 1 ? 1 : std::max<std::int64_t>(extent.range().max, 2);
  const std::int64_t last = most == ir::Range::unbounded ? most : most - 1;
  return {{std::move(name), {0, last}, true}, extent};
}

ir::Dim count_points(std::span<const ir::Axis> axes) {
  ir::Dim count = 1;
  for (const ir::Axis& axis : axes) count = count * axis.extent;
  return count;
}

ir::Index position_in(std::span<const ir::Axis> axes) {
  ir::Index position = 0;
  for (const ir::Axis& axis : axes) position = position * axis.extent + axis.index();
  return position;
}

double typical(const ir::Dim& size) {
  constexpr std::int64_t typical_size = 64;
  return value_of(size, [&](const ir::Atom& atom) {
    return std::clamp(typical_size, atom.range.min, atom.range.max);
  });
}

double expected(const ir::Dim& size, const Longest& longest) {
  return std::max(1.0, value_of(size, [&](const ir::Atom& atom) {
                    return longest.contains(atom.symbol)
                               ? atom.range.max
                               : std::clamp<std::int64_t>(1, atom.range.min, atom.range.max);
                  }));
}

}  // namespace ferrule::host
