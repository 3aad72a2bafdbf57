// Walking and rebuilding the IR's scalar expressions.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "compiler/ir/expr.h"

namespace ferrule::host {

/// Each distinct node of `expression`, after those inside it.
std::vector<ir::Expr> nodes_of(const ir::Expr& expression);

/// Rebuilds `expression` from the leaves up, keeping what is shared. `finish` is given each node
/// once, with its children already replaced.
ir::Expr rebuild(const ir::Expr& expression, const std::function<ir::Expr(ir::ExprNode)>& finish);

/// Applies `change` to the indices that `node` itself holds.
void change_indices(ir::ExprNode& node, const std::function<ir::Index(const ir::Index&)>& change);

/// The axes of all folds in `expression`.
std::vector<ir::Axis> folded_axes(const ir::Expr& expression);

bool mentions(const ir::Index& index, const ir::Symbol& variable);

/// `index` with `value` in place of `variable`.
ir::Index assign(const ir::Index& index, const ir::Symbol& variable, const ir::Index& value);

/// How far `index` moves with each step of `variable`, if that is a fixed number.
std::optional<std::int64_t> stride_of(const ir::Index& index, const ir::Symbol& variable);

ir::Axis make_axis(std::string name, const ir::Dim& extent);

ir::Dim count_points(std::span<const ir::Axis> axes);

/// The number of a point, in row-major order.
ir::Index position_in(std::span<const ir::Axis> axes);

/// A plausible value of a size, for choices that affect only speed.
double typical(const ir::Dim& size);

/// The symbols that an estimate takes at their largest. It takes others at their smallest positive
/// value.
using Longest = std::set<ir::Symbol>;

/// A size's value in an estimate, but at least 1.
double expected(const ir::Dim& size, const Longest& longest);

}  // namespace ferrule::host
