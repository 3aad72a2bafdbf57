#include "compiler/passes/open.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "compiler/ir/rewrite.h"
#include "compiler/ops/shapes.h"

namespace ferrule::passes {
namespace {

using ir::Value;

class Opener {
 public:
  Opener(const ir::Graph& graph, const OpenChoice& chooses) : graph_(graph), chooses_(chooses) {
    for (const Value value : graph.values()) {
      const std::optional<ir::Repeat>& repeat = value.location().repeat;
      if (repeat) next_origin_ = std::max(next_origin_, repeat->origin + 1);
    }
  }

  ir::Graph run() && {
    LastRun last;
    return ir::copy_graph(b_, graph_, [&](Value value, std::vector<Value> inputs) {
      return add(value, std::move(inputs), value.location(), last);
    });
  }

 private:
  /// The composite or loop of one graph that was last opened, for its siblings.
  struct LastRun {
    std::optional<Value> node;
    std::vector<Value> results;
  };

  Value add(Value value, std::vector<Value> inputs, ir::Location location, LastRun& last) {
    const ir::Body* body = body_of(value.op());
    if (!body || ir::is<ir::While>(value) ||
        (ir::is<ir::Composite>(value) && !chooses_(value, location))) {
      return b_.copy(value, std::move(inputs), std::move(location));
    }
    if (!last.node || !are_siblings(*last.node, value)) {
      if (const auto loop = ir::match<ir::Loop>(value)) {
        last = {value, unroll(loop->op, inputs, location)};
      } else {
        if (location.composite.empty()) location.composite = name_of(value.op());
        last = {value, add_body(body->graph(), inputs, [&](Value) { return location; })};
      }
    }
    return last.results[result_of(value.op())];
  }

  std::vector<Value> add_body(const ir::Graph& body, std::span<const Value> inputs,
                              const std::function<ir::Location(Value)>& outer_of) {
    LastRun last;
    return ir::copy_onto(body, inputs, [&](Value value, std::vector<Value> own) {
      return add(value, std::move(own), location_within(outer_of(value), value), last);
    });
  }

  std::vector<Value> unroll(const ir::Loop& loop, const std::vector<Value>& given,
                            const ir::Location& location) {
    const ir::Graph& body = loop.body.graph();
    // Each of the body's nodes has an origin, and after those each of its outputs.
    const std::int64_t first_origin = next_origin_;
    next_origin_ += std::ssize(body.values()) + std::ssize(body.outputs());

    std::vector<Value> inputs = given;
    std::vector<std::vector<Value>> sequences(body.outputs().size() - loop.states);
    for (std::int64_t iteration = 0; iteration < loop.iterations; ++iteration) {
      const auto repeat_of = [&](std::size_t origin) {
        ir::Location repeated = location;
        repeated.repeat = {first_origin + static_cast<std::int64_t>(origin), iteration};
        return repeated;
      };
      for (std::int64_t i = loop.states; i < loop.states + loop.sequences; ++i) {
        b_.set_location(repeat_of(body.inputs()[i].id()));
        inputs[i] =
            ops::squeeze(b_, b_.add(ir::Slice{0, loop.position(iteration), 1}, given[i]), {0});
      }
      const std::vector<Value> outputs =
          add_body(body, inputs, [&](Value inner) { return repeat_of(inner.id()); });
      std::copy_n(outputs.begin(), loop.states, inputs.begin());
      for (std::size_t i = 0; i < sequences.size(); ++i) {
        b_.set_location(repeat_of(body.values().size() + i));
        sequences[i].push_back(ops::unsqueeze(b_, outputs[loop.states + i], {0}));
      }
    }

    b_.set_location(location);
    std::vector<Value> results(inputs.begin(), inputs.begin() + loop.states);
    for (std::vector<Value>& parts : sequences) {
      if (loop.is_reversed) std::ranges::reverse(parts);
      results.push_back(ops::concat(b_, std::move(parts), 0));
    }
    return results;
  }

  const ir::Graph& graph_;
  const OpenChoice& chooses_;
  ir::Builder b_;
  std::int64_t next_origin_ = 0;
};

}  // namespace

ir::Graph open(const ir::Graph& graph, const OpenChoice& chooses) {
  return Opener(graph, chooses).run();
}

ir::Graph open_all(const ir::Graph& graph) {
  return open(graph, [](Value, const ir::Location&) { return true; });
}

ir::Location location_within(const ir::Location& outer, Value inner) {
  ir::Location location = outer;
  if (const ir::Location& own = inner.location(); !own.name.empty()) {
    location.name = own.name;
    location.display_name = own.display_name;
  }
  return location;
}

}  // namespace ferrule::passes
