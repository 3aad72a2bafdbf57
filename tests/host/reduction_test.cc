#include <algorithm>
#include <set>

#include "compiler/ir/interpret.h"
#include "tests/host/harness.h"

namespace ferrule::host {
namespace {

class Reductions : public HostTest {
 protected:
  /// One that fits an extent of 5 or more, and of which no position lies wholly in the padding.
  ir::Window random_window() {
    const std::int64_t size = draw(1, 3);
    return {size, draw(1, 3), draw(1, 2), draw(0, size - 1), draw(0, size - 1)};
  }

  std::int64_t random_channels() { return pick<std::int64_t>({1, 3, 8, 17, 32, 40, 70}); }

  std::vector<ir::Window> random_windows(ir::Shape& shape) {
    std::vector<ir::Window> windows(pick<std::size_t>({1, 2, 2, 2, 3}));
    for (ir::Window& window : windows) {
      window = random_window();
      shape.emplace_back(draw(5, windows.size() == 1 ? 40 : 9));
    }
    return windows;
  }

  ir::Value activations(const ir::Shape& shape, bool quantized) {
    if (!quantized) return input(shape);
    return input(shape, DType::int8,
                 ir::Quantization{{0.05F}, static_cast<std::int32_t>(draw(-128, 127))});
  }

  /// Twice over, so that the second reads the layout that the first chose.
  void check_convs(int count, bool quantized) {
    for (int i = 0; i < count; ++i) {
      const std::int64_t groups = pick<std::int64_t>({1, 1, 2, 18});
      const auto channels = [&] { return groups * (groups > 2 ? draw(1, 2) : random_channels()); };
      ir::Shape shape = {draw(1, 2), channels()};
      const std::vector<ir::Window> windows = random_windows(shape);
      const std::int64_t middle = channels();
      ir::Value y = conv(activations(shape, quantized), middle, windows, groups);
      y = quantized ? add(ir::Requantize{{{0.3F}, -9}}, y) : relu(y);
      const std::vector<ir::Window> padded(windows.size(), {3, 1, 1, 1, 1});
      check({conv(y, channels(), padded, groups)}, quantized ? exact : close);
    }
  }

  void check_pools(int count) {
    for (int i = 0; i < count; ++i) {
      ir::Shape shape = {draw(1, 2), random_channels()};
      const std::vector<ir::Window> windows = random_windows(shape);
      const ir::Value q = activations(shape, true);
      const ir::Value x = input(shape);
      const ir::Value blocked = conv(x, 20, std::vector<ir::Window>(windows.size()));
      std::vector<ir::Value> outputs = {
          add(ir::Pool{ir::PoolKind::max, windows}, q),
          add(ir::Pool{ir::PoolKind::average, windows, false, true}, q)};
      for (const ir::PoolKind kind : {ir::PoolKind::max, ir::PoolKind::average}) {
        const ir::Pool pool{kind, windows, draw(0, 1) == 1, draw(0, 1) == 1};
        outputs.insert(outputs.end(), {add(pool, x), add(pool, blocked)});
      }
      check(outputs, close);
    }
  }

  void check_matmuls(int count) {
    for (int i = 0; i < count; ++i) {
      const std::int64_t m = pick<std::int64_t>({1, 5, 33, 300});
      const std::int64_t k = random_channels();
      const std::int64_t n = random_channels();
      const ir::Value a = input({2, m, k});
      const ir::Value b = input({k, n});
      const ir::Quantization columns{random_scales(n, 0.01F), 0, 1};
      const ir::Value q = activations({m, k}, true);
      check({add(ir::MatMul{}, a, weights({k, n}), weights({n})),
             add(ir::MatMul{}, a, weights({2, k, n})), add(ir::MatMul{}, weights({m, k}), b),
             add(ir::MatMul{}, a, add(ir::Transpose{{0, 2, 1}}, a)),
             add(ir::MatMul{}, q, constant(random(DType::int8, {k, n}), columns))},
            close);
    }
  }
};

using SlowReductions = Reductions;

TEST_F(Reductions, RandomFloatConvs) { check_convs(5, false); }
TEST_F(Reductions, RandomQuantizedConvs) { check_convs(3, true); }
TEST_F(Reductions, RandomPools) { check_pools(2); }
TEST_F(Reductions, RandomMatMuls) { check_matmuls(2); }

TEST_F(SlowReductions, RandomFloatConvs) { check_convs(25, false); }
TEST_F(SlowReductions, RandomQuantizedConvs) { check_convs(15, true); }
TEST_F(SlowReductions, RandomPools) { check_pools(8); }
TEST_F(SlowReductions, RandomMatMuls) { check_matmuls(15); }

TEST_F(Reductions, DotProductsOfTheLargestValuesAreExact) {
  for (const std::int64_t columns : {1, 7, 70}) {
    const auto filled = [](const Extents& shape, std::int8_t value) {
      return Tensor::of(shape, std::vector<std::int8_t>(shape[0] * shape[1], value));
    };
    const ir::Value q = input({3, 64}, DType::int8, ir::Quantization{{0.05F}, 127});
    const ir::Value w = constant(filled({64, columns}, -128), ir::Quantization{{0.01F}});
    check_on(finish({add(ir::MatMul{}, q, w)}), {{filled({3, 64}, -128)}, {filled({3, 64}, 127)}},
             exact);
  }
}

TEST_F(Reductions, DotProductsInGroupsAndPadding) {
  const ir::Value x = add(ir::Quantize{{{0.016F}, -7}}, input({2, 24, 7, 6}));
  const std::vector<ir::Window> windows = {{3, 2, 1, 2, 1}, {2, 1, 2, 0, 3}};
  check({conv(x, 9, windows, 3), conv(x, 40, windows, 2), conv(x, 81, windows)}, exact);
}

TEST_F(Reductions, EachKindAlongEachAxis) {
  const ir::Value x = input({3, 21, 37});
  std::vector<ir::Value> outputs;
  for (const std::vector<std::int64_t>& axes : {std::vector<std::int64_t>{0}, {2}, {0, 1, 2}}) {
    for (const auto kind : {ir::Reduction::product, ir::Reduction::max, ir::Reduction::mean}) {
      if (kind != ir::Reduction::product || axes.size() == 1)
        outputs.push_back(add(ir::Reduce{kind, axes}, x));
    }
  }
  check(outputs, close);
}

TEST_F(SlowReductions, EveryType) {
  for (const DTypeInfo& type : dtypes) {
    const ir::Value x = input({5, 19}, type.dtype);
    std::vector<ir::Value> outputs = {add(ir::Reduce{ir::Reduction::min, {0}}, x),
                                      add(ir::Reduce{ir::Reduction::max, {1}}, x)};
    if (type.dtype != DType::boolean) {
      outputs.push_back(add(ir::Reduce{ir::Reduction::sum, {1}}, x));
      outputs.push_back(add(ir::MatMul{}, x, constant(random(type.dtype, {19, 21}))));
    }
    // A different order of sums can move a 16-bit float by one step.
    check(outputs, type.size_bytes == 2 ? 0x1p-7 : close);
  }
}

TEST_F(Reductions, ConvWithWeightsGivenAtRunTime) {
  const std::vector<ir::Window> windows(2, {3, 1, 1, 1, 1});
  check({add(ir::Conv{windows}, {input({1, 5, 6, 18}), input({7, 5, 3, 3}), input({7})})}, close);
}

TEST_F(Reductions, Softmax) {
  const ir::Value x = input({6, 50});
  const ir::Value largest = add(ir::Reduce{ir::Reduction::max, {1}}, x);
  const ir::Value powers = map(ir::Function::exp, {map(ir::Function::subtract, {x, largest})});
  check({map(ir::Function::divide, {powers, add(ir::Reduce{ir::Reduction::sum, {1}}, powers)})},
        close);
}

TEST_F(Reductions, RowsThatAreTakenInBlocks) {
  const ir::Value x = input({1, 1031, 301});
  const ir::Value largest = add(ir::Reduce{ir::Reduction::max, {2}}, x);
  const ir::Value powers = map(ir::Function::exp, {map(ir::Function::subtract, {x, largest})});
  const ir::Value sums = add(ir::Reduce{ir::Reduction::sum, {2}}, powers);
  const ir::Value shares = map(ir::Function::divide, {powers, sums});
  // The last two read across the blocks.
  check({shares, sums, add(ir::Reduce{ir::Reduction::max, {1}}, powers),
         map(ir::Function::add, {shares, add(ir::Slice{1, 1030, 1}, shares)})},
        close);
}

TEST_F(Reductions, TheLargestProductsDoNotSaturate) {
  const ir::Value x = input({4, 64}, DType::int8, ir::Quantization{{1}, 5});
  Tensor given = random(DType::int8, {4, 64}), columns = random(DType::int8, {64, 20});
  std::ranges::fill(given.elements<std::int8_t>().first(64), -128);
  for (std::size_t i = 0; std::int8_t& weight : columns.elements<std::int8_t>())
    weight = i++ % 20 == 0 ? std::int8_t{-127} : std::max<std::int8_t>(weight, -127);
  check_on(finish({add(ir::MatMul{}, x, constant(columns, ir::Quantization{{1}}))}), {{given}},
           exact);
}

TEST_F(Reductions, QuantizedResidualNetworkMatchesBitForBit) {
  const std::vector<ir::Window> same(2, {3, 1, 1, 1, 1});
  const ir::Value x = add(ir::Quantize{{{0.016F}, 3}}, input({2, 3, 18, 18}));
  const ir::Value stem = add(ir::Requantize{{{0.03F}, -128}}, conv(x, 24, same));
  const ir::Value pooled =
      add(ir::Pool{ir::PoolKind::max, {{3, 2, 1, 1, 1}, {3, 2, 1, 1, 1}}}, stem);
  const ir::Value block = add(ir::Requantize{{{0.6F}, -10}, -10}, conv(pooled, 24, same), pooled);
  const ir::Value mean =
      add(ir::Requantize{{{0.3F}, -128}}, add(ir::Pool{ir::PoolKind::average, {{9}, {9}}}, block));
  const ir::Value classifier =
      constant(random(DType::int8, {24, 10}), ir::Quantization{random_scales(10, 0.01F), 0, 1});
  const ir::Value logits = add(ir::MatMul{}, add(ir::Reshape{{2, 24}}, mean), classifier);
  const ir::Graph graph = finish({add(ir::Dequantize{}, logits), block});

  const std::vector<Tensor> inputs = random_inputs(graph);
  const Tensor reference = ir::interpret(graph, inputs)[1];
  const std::span<const std::int8_t> levels = reference.elements<std::int8_t>();
  EXPECT_GT(std::set(levels.begin(), levels.end()).size(), 50) << "the test is saturated";
  check_on(graph, {inputs}, exact);
}

using RowFolds = HostTest;

TEST_F(RowFolds, TakeEveryLengthOfRow) {
  const ir::Dim length(ir::Symbol{"length", {1, 200}});
  for (const DType dtype : {DType::float32, DType::float64, DType::int32, DType::int8}) {
    std::vector<ir::Value> results;
    for (const ir::Value x :
         {input({7, length}, dtype), input({2, 3, 197}, dtype), input({64}, dtype)}) {
      for (const ir::Reduction kind : {ir::Reduction::max, ir::Reduction::min, ir::Reduction::sum})
        results.push_back(add(ir::Reduce{kind, {x.rank() - 1}}, x));
    }
    check(results, is_float(dtype) ? close : exact, {{1}, {16}, {37}, {200}});
  }
}

TEST_F(RowFolds, KeepANanInAnyLane) {
  Tensor rows(DType::float32, {37, 37});
  for (int i = 1; i < 37; ++i) rows.elements<float>()[i * 37 + i] = NAN;
  check_on(finish({add(ir::Reduce{ir::Reduction::max, {1}}, input({37, 37}))}), {{rows}}, exact);
}

}  // namespace
}  // namespace ferrule::host
