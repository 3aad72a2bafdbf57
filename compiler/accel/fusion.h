// The groups of graph nodes that the accelerator could run as one.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compiler/accel/layout.h"
#include "compiler/accel/regrouping.h"
#include "compiler/ir/graph.h"

namespace ferrule::accel {

/// A value as a job sees it.
struct Operand {
  /// A bitcast changes only the format in which the integers are read, so this passes over one.
  explicit Operand(ir::Value read, Layout chosen = Layout::image);

  ir::Value value;
  ir::Value read_as;  ///< `value`, or that bitcast or a flatten of it.
  Layout layout;

  const ir::Type& type() const { return read_as.type(); }

  using Key = std::pair<std::size_t, Layout>;
  Key key() const { return {value.id(), layout}; }
};

/// A norm, softmax or attention in integers; or a movement of data; or a chain in which each node
/// alone reads the one before:
///
///     sum ─ requantize ─ table        or        sum ─ curve
///
/// Any of a chain's nodes may be missing. A movement is a concat, a slice, a pad, a regrouping, or
/// an *alias*: a reshape or transpose that leaves the bytes where they are.
struct Fusion {
  ir::Value main;  ///< The first of a chain, or the last of a movement.
  std::optional<ir::Value> requantize, table, curve;
  std::optional<Regrouping> regrouping;

  /// What it reads at run time: `main`'s operands, with a multiply's larger one first, then any
  /// residual.
  std::vector<Operand> operands;
  Operand result;

  /// For attention whose keys and values follow those in a cache: how many that holds. The operands
  /// are then the new ones alone.
  std::optional<ir::Dim> cached;

  bool is_row() const;
  bool moves_data() const;
  bool is_alias() const;
  bool has_weights() const;
  bool has_residual() const { return requantize && requantize->inputs().size() == 2; }
};

/// In the order of their results, with layouts still to choose. No node is in two.
std::vector<Fusion> find_fusions(const ir::Graph& graph);

/// The layout in which a job gives a value; nothing if the host makes it.
using LayoutOf = std::function<std::optional<Layout>(ir::Value)>;

/// The layouts that the work needs or, where it is free, those that its operands already have.
/// Nothing for an alias or a regrouping whose operand no job gives in a layout that suits it.
std::optional<Fusion> with_layouts(Fusion fusion, const LayoutOf& layout_of);

/// For a matmul of an image that a job made and the graph flattens, the same work as a conv that
/// covers the image, so that it can stay in the job.
std::optional<Fusion> through_flatten(Fusion fusion, const LayoutOf& layout_of);

/// Such as "conv 3x3/2 + add".
std::string describe(const Fusion& fusion);

}  // namespace ferrule::accel
