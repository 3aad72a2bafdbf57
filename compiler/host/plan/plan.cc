#include "compiler/host/plan/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/arithmetic.h"
#include "compiler/host/plan/blocks.h"
#include "compiler/host/plan/dot.h"
#include "compiler/host/plan/formula.h"
#include "compiler/host/plan/memory.h"
#include "compiler/host/plan/nest.h"
#include "compiler/host/plan/overflow.h"
#include "compiler/host/plan/pixels.h"
#include "compiler/ir/analysis.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/open.h"
#include "compiler/passes/simplify.h"

namespace ferrule::host {
namespace {

std::string describe(const ir::Range& range) {
  return range.max == ir::Range::unbounded ? fmt::format("at least {}", range.min)
                                           : fmt::format("from {} to {}", range.min, range.max);
}

/// A kernel on its buffers. Or else the start of a phase, with any buffer that it probes.
struct Invocation {
  std::optional<Kernel> kernel;
  std::vector<std::size_t> buffers;
};

std::vector<Invocation> make_invocations(FusedGraph& fused) {
  split_into_blocks(fused);
  for (const auto& action : fused.actions) {
    if (const auto* assignment = std::get_if<Assignment>(&action))
      lay_out_for_dot(*assignment, fused.buffers);
  }
  std::vector<Invocation> invocations;
  for (const auto& action : fused.actions) {
    if (const auto* reading = std::get_if<Reading>(&action)) {
      invocations.push_back({std::nullopt, {reading->buffer}});
    } else if (const auto* start = std::get_if<LoopStart>(&action)) {
      invocations.push_back({std::nullopt, {start->condition}});
    } else if (std::holds_alternative<LoopEnd>(action)) {
      invocations.emplace_back();
    } else if (const auto& assignment = std::get<Assignment>(action);
               count_points(assignment.axes) != 0) {
      Nest nest = make_nest(assignment, fused.buffers);
      invocations.push_back({std::move(nest.kernel), std::move(nest.buffers)});
    }
  }
  return invocations;
}

/// The host has nothing better for a composite or a loop than its body.
ir::Graph in_primitives(const ir::Graph& graph) {
  if (std::ranges::none_of(graph.values(), ir::body_of, &ir::Value::op)) return graph;
  ir::Graph opened = passes::simplify(passes::open_all(graph));
  if (std::ranges::none_of(opened.values(), ir::is<ir::While>)) return opened;
  ir::Builder b;
  std::map<const ir::Graph*, ir::Body> bodies;
  return ir::copy_graph(b, opened, [&](ir::Value value, std::vector<ir::Value> inputs) {
    const auto loop = ir::match<ir::While>(value);
    if (!loop) return b.copy(value, std::move(inputs));
    const auto [body, is_new] = bodies.try_emplace(&loop->op.body.graph());
    if (is_new) body->second = ir::Body(in_primitives(passes::simplify(*body->first)));
    b.set_location(value.location());
    return b.add(ir::While{body->second, loop->op.result}, std::move(inputs));
  });
}

/// A change of layout moves bytes one by one. Inlined there, the quantizing before it would have to
/// gather its vectors, so that gets a pass of its own.
FusedGraph fuse_with_quantizing_apart(const ir::Graph& graph) {
  ir::Builder b;
  std::set<std::size_t> stored;
  const ir::Graph copy =
      ir::copy_graph(b, graph, [&](ir::Value value, std::vector<ir::Value> inputs) {
        const ir::Value node = b.copy(value, std::move(inputs));
        if (const std::optional<IntegerPixels> pixels = quantize_pixels(b, node)) {
          stored.insert(pixels->flat.id());
          return pixels->result;
        }
        if (!ir::is<ir::Transpose>(node)) return node;
        ir::Value source = node.input(0);
        while (ir::is<ir::Reshape>(source) || ir::is<ir::Bitcast>(source)) source = source.input(0);
        if (ir::is<ir::Quantize>(source)) stored.insert(source.id());
        return node;
      });
  return fuse(copy, stored);
}

class Planner {
 public:
  void add(const ir::Graph& graph) {
    StepPlan step{fmt::format("ferrule_step_{}", plan_.steps.size()), std::ssize(graph.inputs())};
    step.phases.emplace_back();
    measure_inputs(graph, step);
    collect_guards(graph, step);
    for (const ir::Output& output : graph.outputs()) {
      step.outputs.push_back(output.value.type());
      for (const ir::Dim& extent : output.value.shape()) require_known(extent);
    }
    schedule(fuse_with_quantizing_apart(graph), step);
    plan_.steps.push_back(std::move(step));
  }

  Plan finish() && {
    plan_.constants = constants_.finish();
    return std::move(plan_);
  }

 private:
  /// Sets each new symbol from the first dimension that it is the whole of, and checks the rest.
  void measure_inputs(const ir::Graph& graph, StepPlan& step) {
    std::vector<ir::Guard> agreements;
    for (std::int64_t position = 0; position < step.input_count; ++position) {
      const ir::Value input = graph.inputs()[position];
      const std::string& label = ir::match<ir::Input>(input)->op.label;
      for (std::int64_t axis = 0; axis < input.rank(); ++axis) {
        const ir::Dim& extent = input.dim(axis);
        if (extent.is_static()) continue;
        // It has no range, which would decide the very guards that are to check it.
        const ir::Symbol found{fmt::format("{}.{}", position, axis), {}, true};
        step.measurements.push_back({found, position, axis});
        const std::string subject = fmt::format("dimension {} of input '{}'", axis, label);

        const ir::Symbol* symbol = extent.as_symbol();
        if (symbol == nullptr || !known_.insert(*symbol).second) {
          agreements.push_back({ir::equal(ir::Dim(found), extent),
                                fmt::format("{} must equal {}", subject, extent)});
          continue;
        }
        plan_.symbols.push_back(*symbol);
        step.measurements.push_back({*symbol, position, axis});
        const std::string message =
            fmt::format("{}, {}, must be {}", subject, extent, describe(symbol->range));
        step.phases.back().guards.push_back(
            {ir::at_most(symbol->range.min, ir::Dim(found)), message});
        step.phases.back().guards.push_back(
            {ir::at_most(ir::Dim(found), symbol->range.max), message});
      }
    }
    for (const ir::Guard& guard : agreements) add_guard(guard, step);
  }

  /// Starts a phase at each probe, and at both ends of a loop.
  void collect_guards(const ir::Graph& graph, StepPlan& step) {
    const std::vector<std::int64_t> uses = ir::count_uses(graph, ir::output_values(graph));
    std::set<std::tuple<ir::Dim, ir::Condition::Relation, ir::Dim>> seen;
    const auto is_new = [&](const ir::Condition& condition) {
      return seen.emplace(condition.left, condition.relation, condition.right).second;
    };
    std::optional<ir::Value> last_while;
    for (const ir::Value value : graph.values()) {
      if (uses[value.id()] == 0) continue;
      if (ir::is<ir::While>(value) && !(last_while && are_siblings(*last_while, value))) {
        last_while = value;
        step.phases.push_back({Phase::Kind::starts_loop});
        collect_guards(body_of(value.op())->graph(), step);
        step.phases.push_back({Phase::Kind::follows_loop});
      }
      const std::optional<ir::Probe>& probe = value.computation().probe;
      if (probe) {
        step.phases.push_back({.symbols = probe->symbols});
        for (const ir::Symbol& symbol : probe->symbols) {
          if (!symbol.is_index && known_.insert(symbol).second) plan_.symbols.push_back(symbol);
        }
      }
      for (const auto& [condition, message] : value.computation().guards) {
        if (probe) {
          add_guard({condition, message}, step);
        } else if (is_new(condition)) {
          add_guard({condition, fmt::format("{}; the sizes must satisfy {}", message,
                                            ir::to_string(condition))},
                    step);
        }
      }
      for (const ir::Guard& guard : overflow_guards(value)) {
        if (is_new(guard.condition)) add_guard(guard, step);
      }
    }
  }

  void add_guard(const ir::Guard& guard, StepPlan& step) const {
    require_known(guard.condition.left);
    require_known(guard.condition.right);
    step.phases.back().guards.push_back(guard);
  }

  void require_known(const ir::Dim& size) const {
    for (const ir::Symbol& symbol : ir::symbols_of(size)) {
      require(symbol.is_index || known_.contains(symbol),
              "the size {} isn't a whole dimension of any input, so its value can't be known; "
              "fix the shapes with --shape",
              symbol.name);
    }
  }

  /// Turns assignments into launches, and gives each scratch buffer a cell until it is last read.
  void schedule(FusedGraph fused, StepPlan& step) {
    std::vector<Invocation> invocations = make_invocations(fused);
    std::vector<const Invocation*> last_user(fused.buffers.size());
    for (const Invocation& invocation : invocations) {
      for (const std::size_t buffer : invocation.buffers) last_user[buffer] = &invocation;
    }

    Arena arena;
    std::vector<std::optional<Argument>> places(fused.buffers.size());
    auto phase = step.phases.begin();
    auto last_sized = phase;  // All sizes so far are known by the start of this one.
    for (Invocation& invocation : invocations) {
      std::vector<Argument> arguments;
      for (const std::size_t buffer : invocation.buffers) {
        if (!places[buffer]) places[buffer] = place(fused.buffers[buffer], arena);
        arguments.push_back(*places[buffer]);
      }
      last_sized->cell_count = arena.cells().size();
      if (invocation.kernel) {
        phase->launches.push_back(make_launch(std::move(*invocation.kernel), std::move(arguments)));
      } else {
        ++phase;
        if (!arguments.empty()) phase->probed = arguments.front();
        // The next iteration needs what came before the loop, so its cells can't be used again.
        if (phase->kind != Phase::Kind::plain ||
            !std::ranges::all_of(phase->symbols, &ir::Symbol::is_index)) {
          arena.freeze();
          last_sized = phase;
        }
      }
      for (const std::size_t buffer :
           std::set(invocation.buffers.begin(), invocation.buffers.end())) {
        if (last_user[buffer] == &invocation && places[buffer]->storage == Storage::scratch) {
          arena.release(places[buffer]->position);
        }
      }
    }
    step.cells = arena.cells();
  }

  Launch make_launch(Kernel kernel, std::vector<Argument> arguments) {
    // Kernels that differ only in which slice they read thus share their code.
    for (std::size_t i = 0; Access & access : kernel.accesses) {
      const std::int64_t start = access.offset.constant();
      access.offset = access.offset - start;
      std::int64_t& offset = arguments[i++].offset_bytes;
      offset = checked_add(offset, checked_multiply(start, size_bytes(access.dtype)));
    }
    return {find_or_add(kernel), std::move(arguments)};
  }

  Argument place(const Buffer& buffer, Arena& arena) {
    if (buffer.storage == Storage::constant)
      return {buffer.storage, 0, constants_.add(buffer.elements)};
    if (buffer.storage != Storage::scratch) return {buffer.storage, buffer.position};
    const ir::Dim bytes = ir::product(buffer.shape) * size_bytes(buffer.dtype);
    return {buffer.storage, static_cast<std::int64_t>(arena.acquire(bytes))};
  }

  std::size_t find_or_add(const Kernel& kernel) {
    const auto [entry, is_new] = kernels_.emplace(fingerprint(kernel), plan_.kernels.size());
    if (is_new) {
      for (const ir::Dim& word : entry->first) require_known(word);
      plan_.kernels.push_back(kernel);
    }
    return entry->second;
  }

  Plan plan_;
  std::set<ir::Symbol> known_;
  ConstantPool constants_;
  std::map<std::vector<ir::Dim>, std::size_t> kernels_;  ///< By fingerprint.
};

}  // namespace

Plan make_plan(std::span<const ir::Graph> graphs) {
  Planner planner;
  for (const ir::Graph& graph : graphs) planner.add(pad_channels_for_dots(in_primitives(graph)));
  return std::move(planner).finish();
}

}  // namespace ferrule::host
