// Data movement, and random graphs, which try fusion, layouts and the arena together.
#include <algorithm>
#include <numeric>

#include "compiler/ir/interpret.h"
#include "tests/host/harness.h"

namespace ferrule::host {
namespace {

class Graphs : public HostTest {
 protected:
  ir::Value transpose(ir::Value x) {
    std::vector<std::int64_t> order(x.rank());
    std::iota(order.begin(), order.end(), 0);
    for (std::int64_t i = 1; i < x.rank(); ++i) std::swap(order[i], order[draw(0, i)]);
    return add(ir::Transpose{order}, x);
  }

  /// Moves a factor from one axis to another, or all of a symbolic one.
  ir::Value reshape(ir::Value x) {
    ir::Shape shape = x.shape();
    ir::Dim& from = shape[draw(0, x.rank() - 1)];
    const ir::Dim factor = from.is_static() ? std::gcd(from.value(), draw(2, 12)) : from;
    from = from.is_static() ? from / factor : 1;
    ir::Dim& to = shape[draw(0, x.rank() - 1)];
    to = to * factor;
    return add(ir::Reshape{shape}, x);
  }

  ir::Value slice(ir::Value x, std::int64_t axis) {
    const std::int64_t step = pick<std::int64_t>({1, 2, 3, 5, -1, -2});
    const ir::Dim count = (x.dim(axis) - 1) / std::abs(step) + 1;
    return add(ir::Slice{axis, step > 0 ? 0 : x.dim(axis) - 1, count, step}, x);
  }

  ir::Value pad(ir::Value x, std::int64_t axis) {
    ir::Pad op{ir::Shape(x.rank()), ir::Shape(x.rank()), static_cast<ir::PadMode>(draw(0, 3))};
    op.before[axis] = draw(0, 3);
    op.after[axis] = draw(0, 3);
    return add(op, x);
  }

  /// Any operation that keeps the rank at 4 and no extent at 0. `others` may be further inputs.
  ir::Value random_node(ir::Value x, const std::vector<ir::Value>& others) {
    const std::int64_t axis = draw(0, 3);
    std::vector<ir::Value> alike = others;
    std::erase_if(alike, [&](ir::Value other) { return other.shape() != x.shape(); });
    const std::vector<ir::Window> windows(2, {3, draw(1, 2), 1, 1, 1});
    switch (draw(0, 10)) {
      case 0: return transpose(x);
      case 1: return reshape(x);
      case 2: return slice(x, axis);
      case 3: return pad(x, axis);
      case 4: return add(ir::Concat{axis}, x, pick(alike));
      case 5: return map(ir::Function::add, {x, pick(alike)});
      case 6: return map(ir::Function::add, {x, add(ir::Reduce{ir::Reduction::max, {axis}}, x)});
      case 7: return add(ir::Pool{ir::PoolKind::max, windows}, x);
      case 8:
        return x.dim(1).is_static() ? conv(x, pick<std::int64_t>({4, 16, 24}), windows) : relu(x);
      case 9: return map(ir::Function::maximum, {x, pick(alike)});
      default: return map(ir::Function::negate, {x});
    }
  }

  void check_random_graphs(int count, bool dynamic) {
    for (int i = 0; i < count; ++i) {
      SCOPED_TRACE(fmt::format("graph {}", i));
      ir::Shape shape = {draw(1, 3), pick<std::int64_t>({3, 4, 16}), draw(1, 12), draw(1, 20)};
      if (dynamic) {
        shape[0] = ir::Dim(ir::Symbol{"n"});
        shape[draw(2, 3)] = ir::Dim(ir::Symbol{"s", {1, 100}});
      }
      std::vector<ir::Value> values = {input(shape)};
      while (values.size() < 12) {
        const std::int64_t back = draw(1, std::min<std::int64_t>(std::ssize(values), 2));
        values.push_back(random_node(values.end()[-back], values));
      }
      check({values.back(), values.end()[-2], pick(values)}, close,
            dynamic ? std::vector<Extents>{{1, 1}, {3, 7}, {2, 34}} : std::vector<Extents>{{}});
    }
  }
};

using SlowGraphs = Graphs;

TEST_F(Graphs, RandomStatic) { check_random_graphs(6, false); }
TEST_F(Graphs, RandomDynamic) { check_random_graphs(2, true); }
TEST_F(SlowGraphs, RandomStatic) { check_random_graphs(25, false); }
TEST_F(SlowGraphs, RandomDynamic) { check_random_graphs(10, true); }

TEST_F(SlowGraphs, AChainOfAHundredThousandNodes) {
  ir::Value x = input({4}, DType::uint32);
  for (int i = 0; i < 50'000; ++i) x = add(ir::Scan{}, map(ir::Function::negate, {x}));
  const ir::Graph graph = finish({x});
  const std::vector<Tensor> inputs = random_inputs(graph);
  expect_close(load(make_bundle(graph))->run(inputs)[0], ir::interpret(graph, inputs)[0], exact);
}

TEST_F(Graphs, MovementOfEachSizeOfElement) {
  for (const DType dtype : {DType::int8, DType::float16, DType::int64}) {
    const ir::Value x = input({3, 10, 70}, dtype);
    const ir::Value value = input({}, dtype);
    check({add(ir::Transpose{{2, 0, 1}}, x), add(ir::Slice{2, 1, 34, 2}, x),
           add(ir::Pad{{0, 1, -2}, {1, 0, 5}}, x, value), add(ir::Concat{1}, x, x, x),
           add(ir::Broadcast{{2, 3, 10, 70}}, x), add(ir::Broadcast{{4, 5}}, value)},
          exact);
  }
}

TEST_F(Graphs, SpaceToDepth) {
  const ir::Value x = add(ir::Quantize{{{0.02F}, -14}}, input({1, 3, 40, 40}));
  const ir::Value padded = add(ir::Pad{{0, 0, 3, 3}, {0, 0, 3, 3}}, x);
  const ir::Value cells = add(ir::Reshape{{1, 3, 23, 2, 23, 2}}, padded);
  const ir::Value moved = add(ir::Transpose{{0, 2, 4, 3, 5, 1}}, cells);
  check({add(ir::Reshape{{1, 23, 23, 12}}, moved)}, exact);
}

TEST_F(Graphs, LongChainOfReshapesAndTransposes) {
  ir::Value x = input({6, 10, 7, 4});
  for (int i = 0; i < 12; ++i) x = reshape(transpose(x));
  check({x}, exact);
}

}  // namespace
}  // namespace ferrule::host
