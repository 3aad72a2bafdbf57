// Positions and sizes that are data, within their bounds and outside them.
#include <limits>

#include "tests/host/harness.h"
#include "tests/support/errors.h"

namespace ferrule::host {
namespace {

using testing::Refuses;

class Indexing : public HostTest {
 protected:
  /// Around an axis of 5. Some would come back inside if they were scaled, or cut to 32 bits.
  Tensor wild_positions(const Extents& shape) {
    using Limits = std::numeric_limits<std::int64_t>;
    Tensor positions(DType::int64, shape);
    for (std::int64_t& position : positions.elements<std::int64_t>()) {
      position = pick<std::int64_t>({0, 1, 2, 3, 4, 5, -1, std::int64_t{1} << 32,
                                     std::int64_t{1} << 62, Limits::max(), Limits::min()});
    }
    return positions;
  }

  static Tensor scalar(std::int64_t value) { return Tensor::of<std::int64_t>({}, {value}); }
};

TEST_F(Indexing, PositionsOutOfBoundsTouchNothing) {
  // Whole rows and single elements, in full vectors and in a masked last one.
  for (const Extents& shape : {Extents{23, 1}, Extents{23, 37}}) {
    const ir::Value x = input({5, 37});
    const ir::Value positions = input(ir::to_shape(shape), DType::int64);
    const ir::Value updates = input({23, 37});
    const ir::Value fused = map(ir::Function::add, {add(ir::Gather{0}, x, positions), updates});
    const ir::Value folded =
        add(ir::Reduce{ir::Reduction::max, {0}}, add(ir::Gather{0}, x, positions));
    const ir::Graph graph = finish({fused, folded, add(ir::Scatter{0}, x, positions, updates),
                                    add(ir::Scatter{0, ir::Function::add}, x, positions, updates)});
    check_on(graph,
             {{random(DType::float32, {5, 37}), wild_positions(shape),
               random(DType::float32, {23, 37})}},
             exact);
  }
}

TEST_F(Indexing, ACountOrACheckThatFailsIsAnError) {
  const ir::Value x = input({5, 3});
  const ir::Value count = input({}, DType::int64);
  const ir::Value failures = input({}, DType::int64);
  const ir::Value rows = add(ir::Truncate{new_size({0, ir::Range::unbounded})}, relu(x), count);
  const ir::Graph graph =
      finish({add(ir::Check{"an index is out of range"}, add(ir::Scan{}, rows), failures)});
  const auto inputs = [&](std::int64_t kept, std::int64_t failed) {
    return std::vector{random(DType::float32, {5, 3}), scalar(kept), scalar(failed)};
  };
  check_on(graph, {inputs(0, 0), inputs(2, 0), inputs(5, 0)}, exact);

  const std::unique_ptr<Session> session = load(make_bundle(graph));
  EXPECT_THAT([&] { session->run(inputs(-1, 0)); }, Refuses("the count is outside"));
  EXPECT_THAT([&] { session->run(inputs(6, 0)); }, Refuses("the count is outside"));
  EXPECT_THAT([&] { session->run(inputs(5, 1)); }, Refuses("an index is out of range"));
}

TEST_F(Indexing, ASliceThatLeavesADynamicAxisIsAnError) {
  const ir::Value x = input({ir::Dim(ir::Symbol{"n"})});
  const ir::Graph graph = finish({relu(add(ir::Slice{0, 2, 20, 2}, x))});
  check_on(graph, {random_inputs(graph, {41})}, exact);
  EXPECT_THAT([&] { load(make_bundle(graph))->run(random_inputs(graph, {40})); },
              Refuses("20 elements from 2 by 2 don't fit"));
}

}  // namespace
}  // namespace ferrule::host
