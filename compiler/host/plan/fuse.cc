#include "compiler/host/plan/fuse.h"

#include <algorithm>
#include <ranges>

#include "compiler/host/plan/formula.h"
#include "compiler/ir/analysis.h"

namespace ferrule::host {
namespace {

/// These bound the size of an assignment, and so keep compile time linear in the graph.
constexpr std::int64_t max_members = 32;
constexpr std::int64_t max_index_atoms = 24;

/// Values that become one assignment.
struct Group {
  std::vector<ir::Axis> axes;
  std::int64_t members = 0;
  bool has_fold = false;
};

/// A read of a value, in the variables of the group that reads it.
struct Use {
  std::size_t group = 0;
  ir::Indices indices;
  bool in_fold = false;
  bool needs_buffer = false;  ///< It may be out of bounds, or reads elements more than once.

  bool operator==(const Use&) const = default;
};

/// Where a value is computed.
struct Member {
  Use place;
  std::int64_t number = 0;  ///< Within the group; keeps the members' variables apart.
  bool is_stored = false;
};

ir::Symbol renamed(const ir::Symbol& variable, std::int64_t member) {
  return {fmt::format("{}.{}", variable.name, member), variable.range, true};
}

/// An index of `value`'s own formula, in its group's variables.
ir::Index translate(const ir::Index& index, ir::Value value, const Member& member) {
  const std::vector<ir::Axis>& axes = value.computation().axes;
  return ir::substitute(index, [&](const ir::Symbol& symbol) {
    if (!symbol.is_index) return ir::Dim(symbol);
    const auto axis = std::ranges::find(axes, symbol, &ir::Axis::variable);
    return axis == axes.end() ? ir::Dim(renamed(symbol, member.number))
                              : member.place.indices[axis - axes.begin()];
  });
}

std::int64_t count_atoms(const ir::Indices& indices) {
  std::int64_t count = 0;
  for (const ir::Index& index : indices) ir::for_each_atom(index, [&](const auto&) { ++count; });
  return count;
}

/// Adds one graph's actions, and those of its `While` bodies.
class Fuser {
 public:
  Fuser(FusedGraph& fused, const ir::Graph& graph)
      : fused_(fused),
        graph_(graph),
        use_counts_(ir::count_uses(graph, ir::output_values(graph))),
        uses_(graph.values().size()),
        members_(graph.values().size()),
        buffers_(graph.values().size()),
        formulas_(graph.values().size()) {}

  void add_step(const std::set<std::size_t>& stored) && {
    for (const std::size_t id : stored) require_buffer(graph_.values()[id]);
    for (std::int64_t position = 0; const ir::Value input : graph_.inputs()) {
      buffers_[input.id()] = add({Storage::input, input.dtype(), input.shape(), position++});
    }
    add_values();
    for (std::int64_t position = 0; const ir::Output& output : graph_.outputs()) {
      assign_output(position,
                    {Storage::output, output.value.dtype(), output.value.shape(), position});
      ++position;
    }
  }

 private:
  /// One iteration, which reads the buffers `inputs` and then replaces the states among them.
  void add_iteration(std::span<const std::size_t> inputs) && {
    for (std::size_t i = 0; i < inputs.size(); ++i) buffers_[graph_.inputs()[i].id()] = inputs[i];
    // A loop that fills a sequence thus takes a time in proportion to its length.
    for (std::size_t i = 0; i < graph_.outputs().size(); ++i) {
      const ir::Value next = graph_.outputs()[i].value, state = graph_.inputs()[i];
      if (ir::is<ir::Scatter>(next) && next.input(0) == state && use_counts_[state.id()] == 1)
        buffers_[next.id()] = inputs[i];
    }
    add_values();
    // One state's next value may need another's last.
    std::vector<std::pair<std::size_t, std::size_t>> updates;
    for (std::int64_t i = 0; i < std::ssize(graph_.outputs()); ++i) {
      const ir::Value next = graph_.outputs()[i].value;
      if (buffers_[next.id()] == inputs[i]) continue;
      updates.emplace_back(assign_output(i, {Storage::scratch, next.dtype(), next.shape()}),
                           inputs[i]);
    }
    for (const auto& [from, to] : updates) copy(from, to);
  }

  void add_values() {
    // Each output has an assignment that copies it, into which its value is usually inlined.
    for (const ir::Output& output : graph_.outputs()) {
      uses_[output.value.id()].push_back(start_group(output.value.shape()));
    }
    for (const ir::Value value : std::views::reverse(graph_.values())) place(value);
    for (const ir::Value value : graph_.values()) define(value);
  }

  std::size_t assign_output(std::int64_t position, Buffer destination) {
    const std::vector<ir::Axis>& axes = groups_[position].axes;
    const std::size_t buffer = add(std::move(destination));
    fused_.actions.emplace_back(
        Assignment{buffer, axes, read(graph_.outputs()[position].value, {0, indices_of(axes)})});
    return buffer;
  }

  void copy(std::size_t from, std::size_t to) {
    const Buffer& source = fused_.buffers[from];
    const std::vector<ir::Axis> axes = axes_of(source.shape);
    const ir::expr::Load load{static_cast<std::int64_t>(from), indices_of(axes)};
    fused_.actions.emplace_back(Assignment{to, axes, ir::Expr({source.dtype, load})});
  }

  /// Its siblings find their results in the same states.
  void define_while(ir::Value value) {
    if (!last_while_ || !are_siblings(*last_while_, value)) {
      const ir::Graph& body = body_of(value.op())->graph();
      while_buffers_.clear();
      for (const ir::Value input : value.inputs()) {
        const bool is_state = while_buffers_.size() < body.outputs().size();
        const std::size_t given = *buffers_[input.id()];
        while_buffers_.push_back(is_state ? add({Storage::scratch, input.dtype(), input.shape()})
                                          : given);
        if (is_state) copy(given, while_buffers_.back());
      }
      fused_.actions.emplace_back(LoopStart{while_buffers_.front()});
      Fuser(fused_, body).add_iteration(while_buffers_);
      fused_.actions.emplace_back(LoopEnd{});
    }
    last_while_ = value;
    buffers_[value.id()] = while_buffers_[result_of(value.op())];
  }

  static ir::Indices indices_of(const std::vector<ir::Axis>& axes) {
    ir::Indices indices(axes.size());
    std::ranges::transform(axes, indices.begin(), &ir::Axis::index);
    return indices;
  }

  static std::vector<ir::Axis> axes_of(const ir::Shape& shape) {
    std::vector<ir::Axis> axes;
    for (const ir::Dim& extent : shape)
      axes.push_back(make_axis(fmt::format("axis{}", axes.size()), extent));
    return axes;
  }

  Use start_group(const ir::Shape& shape) {
    const Group& group = groups_.emplace_back(Group{axes_of(shape)});
    return {groups_.size() - 1, indices_of(group.axes)};
  }

  bool can_inline(const std::vector<Use>& uses, bool has_fold) const {
    const Use& use = uses.front();
    const Group& group = groups_[use.group];
    if (std::ranges::count(uses, use) != std::ssize(uses) || use.needs_buffer) return false;
    if (group.members >= max_members || count_atoms(use.indices) > max_index_atoms) return false;
    // A reduction keeps its own loops, which a reshape after it would obscure.
    const auto is_plain = [](const ir::Index& index) {
      return index.is_static() || index.as_symbol() != nullptr;
    };
    return !has_fold ||
           (!group.has_fold && !use.in_fold && std::ranges::all_of(use.indices, is_plain));
  }

  void require_buffer(ir::Value value) { uses_[value.id()].push_back({.needs_buffer = true}); }

  /// For each input of `value` that `statement` reads.
  void require_buffers(ir::Value value, const ir::Expr& statement) {
    for (const ir::Expr& node : nodes_of(statement)) {
      const auto* load = node.as<ir::expr::Load>();
      const auto* pick = node.as<ir::expr::Pick>();
      const std::int64_t operand = load   ? load->operand
                                   : pick ? pick->operand
                                          : ir::Procedure::result;
      if (operand != ir::Procedure::result) require_buffer(value.input(operand));
    }
  }

  /// Puts `value` in a group, once all its users have theirs, and records what it reads.
  void place(ir::Value value) {
    const ir::Computation& computation = value.computation();
    const std::vector<Use>& uses = uses_[value.id()];
    if (use_counts_[value.id()] == 0) return;
    if (ir::is<ir::While>(value)) {
      for (const ir::Value input : value.inputs()) require_buffer(input);
    }
    if (!computation.body) return;
    if (computation.probe) require_buffer(value.input(computation.probe->operand));
    if (uses.empty()) return;
    if (computation.procedure) require_buffers(value, computation.procedure->statement);

    const std::vector<ir::Axis> folded = folded_axes(*computation.body);
    const bool is_stored = computation.procedure || !can_inline(uses, !folded.empty());
    const Use place = is_stored ? start_group(value.shape()) : uses.front();
    Group& group = groups_[place.group];
    group.has_fold = group.has_fold || !folded.empty();
    const Member& member = members_[value.id()].emplace(Member{place, group.members++, is_stored});

    const double size = typical(value.type().size());
    const double fold_size = typical(count_points(folded));
    for (const ir::Expr& node : nodes_of(*computation.body)) {
      if (const auto* pick = node.as<ir::expr::Pick>()) require_buffer(value.input(pick->operand));
      const auto* load = node.as<ir::expr::Load>();
      if (load == nullptr) continue;
      const ir::Value input = value.input(load->operand);
      Use use{place.group};
      bool in_own_fold = false;
      for (const ir::Index& index : load->indices) {
        use.indices.push_back(translate(index, value, member));
        for (const ir::Axis& axis : folded) in_own_fold |= mentions(index, axis.variable);
      }
      use.in_fold = place.in_fold || in_own_fold;
      use.needs_buffer = load->fallback.has_value() ||
                         size * (in_own_fold ? fold_size : 1) > typical(input.type().size());
      uses_[input.id()].push_back(std::move(use));
    }
  }

  /// Gives `value` a buffer or a formula, once its inputs have theirs.
  void define(ir::Value value) {
    const ir::Computation& computation = value.computation();
    if (const Tensor* constant = ir::constant_of(value)) buffers_[value.id()] = add(*constant);
    if (ir::is<ir::While>(value) && use_counts_[value.id()] != 0) define_while(value);
    if (computation.probe && use_counts_[value.id()] != 0) {
      fused_.actions.emplace_back(Reading{*buffers_[value.input(computation.probe->operand).id()]});
    }
    const std::optional<Member>& member = members_[value.id()];
    if (!member) return;
    // Other numbers are loaded, so that kernels can share code. A known shift often costs nothing.
    if (ir::is(value, ir::Function::shift_right) && use_counts_[value.input(1).id()] == 1) {
      if (const std::optional<double> amount = ir::scalar_of(value.input(1));
          amount && *amount >= 0 && *amount < 64) {
        formulas_[value.input(1).id()] =
            ir::Expr({value.dtype(), ir::expr::Literal{static_cast<std::int64_t>(*amount)}});
      }
    }
    if (!member->is_stored) {
      formulas_[value.id()] = lower(*computation.body, value);
      return;
    }

    std::optional<std::size_t>& buffer = buffers_[value.id()];
    if (!buffer) {
      buffer = add({Storage::scratch, value.dtype(), value.shape()});
      fused_.actions.emplace_back(
          Assignment{*buffer, groups_[member->place.group].axes, lower(*computation.body, value)});
    }
    if (const std::optional<ir::Procedure>& procedure = computation.procedure) {
      std::vector<ir::Axis> axes = procedure->axes;
      for (ir::Axis& axis : axes) axis.variable = renamed(axis.variable, member->number);
      fused_.actions.emplace_back(Assignment{*buffer, axes, lower(procedure->statement, value)});
    }
  }

  /// A part of `value`'s definition, in its group's variables and with its inputs inlined.
  ir::Expr lower(const ir::Expr& expression, ir::Value value) {
    const Member& member = *members_[value.id()];
    const auto source = [&](std::int64_t operand) {
      return operand == ir::Procedure::result ? value : value.input(operand);
    };
    return rebuild(expression, [&](ir::ExprNode node) {
      change_indices(node, [&](const ir::Index& index) { return translate(index, value, member); });
      if (auto* load = std::get_if<ir::expr::Load>(&node.form))
        return read(source(load->operand), *load);
      if (auto* lookup = std::get_if<ir::expr::Lookup>(&node.form)) {
        const auto table = static_cast<std::int64_t>(add(lookup->table));
        return lookup->position
                   ? ir::Expr(
                         {node.dtype, ir::expr::Pick{table, {lookup->index}, 0, *lookup->position}})
                   : ir::Expr({node.dtype, ir::expr::Load{table, {lookup->index}}});
      }
      if (auto* pick = std::get_if<ir::expr::Pick>(&node.form)) {
        pick->operand = static_cast<std::int64_t>(*buffers_[source(pick->operand).id()]);
      } else if (auto* fold = std::get_if<ir::expr::Fold>(&node.form)) {
        for (ir::Axis& axis : fold->axes) axis.variable = renamed(axis.variable, member.number);
      }
      return ir::Expr(std::move(node));
    });
  }

  ir::Expr read(ir::Value value, ir::expr::Load load) const {
    if (formulas_[value.id()]) return *formulas_[value.id()];
    load.operand = static_cast<std::int64_t>(*buffers_[value.id()]);
    return ir::Expr({value.dtype(), std::move(load)});
  }

  std::size_t add(Buffer buffer) {
    fused_.buffers.push_back(std::move(buffer));
    return fused_.buffers.size() - 1;
  }

  std::size_t add(const Tensor& constant) {
    return add({Storage::constant, constant.dtype(), ir::to_shape(constant.shape()), 0, constant});
  }

  FusedGraph& fused_;
  const ir::Graph& graph_;
  std::vector<Group> groups_;  ///< The outputs' come first.
  std::optional<ir::Value> last_while_;
  std::vector<std::size_t> while_buffers_;  ///< For each of its inputs.

  // By `Value::id`.
  std::vector<std::int64_t> use_counts_;
  std::vector<std::vector<Use>> uses_;
  std::vector<std::optional<Member>> members_;
  std::vector<std::optional<std::size_t>> buffers_;
  std::vector<std::optional<ir::Expr>> formulas_;
};

}  // namespace

ir::Index Buffer::offset_of(const ir::Indices& indices) const {
  if (!innermost) return ir::flat_index(indices, shape);
  const auto in_order = [&](std::vector<ir::Dim> items) {
    const auto moved = items.begin() + static_cast<std::ptrdiff_t>(*innermost);
    std::rotate(moved, moved + 1, items.end());
    return items;
  };
  return ir::flat_index(in_order(indices), in_order(shape));
}

FusedGraph fuse(const ir::Graph& graph, const std::set<std::size_t>& stored) {
  FusedGraph fused;
  Fuser(fused, graph).add_step(stored);
  return fused;
}

}  // namespace ferrule::host
