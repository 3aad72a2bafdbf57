#include "tests/accel/random_kinds.h"

#include <algorithm>
#include <array>
#include <functional>

namespace ferrule::testing {
namespace {

using ir::Value;

std::int64_t channels(RandomGraph& g) { return g.one_of({1, 3, 8, 16, 17, 24, 64, 255}); }

Value image(RandomGraph& g) {
  return g.input({g.one_of({1, 1, 2, 3}), channels(g), g.between(5, 19), g.between(5, 19)});
}

std::vector<ir::Window> windows(RandomGraph& g, Value x) {
  return {g.window(x.dim(2).value()), g.window(x.dim(3).value())};
}

/// Leaves sums unrounded, or requantizes them with or without a residual and a table.
Value finish_sums(RandomGraph& g, Value sums) {
  if (g.one_in(5)) return sums;
  if (g.has_curves() && g.one_in(3)) return g.table(sums);
  const Value rounded =
      g.one_in(2) ? g.requantize(sums) : g.requantize(sums, g.input(ir::to_extents(sums.shape())));
  return g.one_in(3) ? g.table(rounded) : rounded;
}

Outputs conv(RandomGraph& g) {
  const Value x = image(g);
  return {finish_sums(g, g.conv(x, channels(g), windows(g, x)))};
}

Outputs depthwise_conv(RandomGraph& g) {
  const Value x = image(g);
  const std::int64_t groups = x.dim(1).value();
  return {finish_sums(g, g.conv(x, groups, windows(g, x), groups))};
}

Outputs grouped_conv(RandomGraph& g) {
  const std::int64_t groups = g.one_of({2, 3, 8, 32});
  const Value x = g.input({g.between(1, 2), groups * g.one_of({1, 3, 4, 17}), g.between(5, 12), 9});
  return {finish_sums(g, g.conv(x, groups * g.one_of({2, 4, 5, 16}), windows(g, x), groups))};
}

Outputs transposed_conv(RandomGraph& g) {
  const std::int64_t groups = g.one_of({1, 1, 2, 5});
  const Value x = g.input({g.between(1, 2), groups * g.one_of({1, 3, 17}), g.between(14, 17), 15});
  return {
      finish_sums(g, g.transposed_conv(x, groups * g.one_of({1, 4, 19}), windows(g, x), groups))};
}

Outputs table(RandomGraph& g) {
  const Value x = image(g);
  const Value pooled = g.one_in(2) ? x : g.add(ir::Pool{ir::PoolKind::max, {{2}, {2}}}, {x});
  return {g.table(g.table(g.table(pooled)))};
}

Outputs multiply(RandomGraph& g) {
  const Value x = image(g);
  Extents shape = ir::to_extents(x.shape());
  for (const int axis : {2, 3}) shape[axis] = g.one_in(2) ? 1 : shape[axis];
  const Value factor = g.one_in(2) ? g.input(shape) : g.table(g.input(shape));
  const Value product =
      g.add(ir::Multiply{}, g.one_in(2) ? Outputs{x, factor} : Outputs{factor, x});
  return {g.one_in(5) ? product : g.requantize(product)};
}

Outputs matmul_of_activations(RandomGraph& g) {
  g.keep_one_scale();
  Extents left = {g.one_of({1, 7, 50}), g.one_of({3, 17, 64, 600})};
  Extents right = {left[1], g.one_of({1, 16, 37, 197})};
  for (std::int64_t i = g.between(0, 2); i > 0; --i) {
    left.insert(left.begin(), i);
    right.insert(right.begin(), i);
  }
  return {finish_sums(g, g.add(ir::MatMul{}, {g.input(left), g.symmetric_input(right)}))};
}

/// Concats, slices, pads and upsampling between convs, aligned to the lanes or not.
Outputs movement(RandomGraph& g) {
  const Value x = g.input({g.between(1, 2), 5, 2 * g.between(3, 7), 3 * g.between(2, 5)});
  const std::int64_t unit = g.one_of({16, 16, 5});
  const auto branch = [&](Value from, const std::vector<ir::Window>& window) {
    return g.requantize_to(g.conv(from, unit * g.between(1, 3), window), 7, 0.05F);
  };
  const Value a = branch(x, {{}, {}});
  const Value inner = g.add(ir::Concat{1}, {a, g.upsample(branch(a, {{2, 2}, {3, 3}}), 2, 3)});
  const Value part = g.add(ir::Slice{1, unit, unit}, {inner});
  Value y = g.add(ir::Concat{1}, {inner, branch(part, {{}, {}}), g.one_in(2) ? part : a});
  if (g.one_in(2)) y = g.add(ir::Concat{g.between(2, 3)}, {y, y});
  if (g.one_in(2)) y = g.add(ir::Slice{g.between(2, 3), 1, 3, 2}, {y});
  if (g.one_in(2)) y = g.add(ir::Pad{{0, 0, 1, -1}, {0, 0, 0, 2}}, {y});
  Outputs outputs = {g.requantize(g.conv(y, 9, windows(g, y)))};
  for (const Value value : {a, inner, part}) {
    if (g.one_in(4)) outputs.push_back(value);
  }
  return outputs;
}

Outputs max_pool(RandomGraph& g) {
  const Value x = image(g);
  return {g.add(ir::Pool{ir::PoolKind::max, windows(g, x), g.one_in(3)}, {x})};
}

Outputs average_pool(RandomGraph& g) {
  const Value x = image(g);
  return {finish_sums(g, g.add(ir::Pool{ir::PoolKind::average, windows(g, x), false, true}, {x}))};
}

Outputs add(RandomGraph& g) {
  const Value x = image(g);
  return {g.requantize(x, g.one_in(4) ? x : g.input(ir::to_extents(x.shape())))};
}

Outputs matmul(RandomGraph& g) {
  Extents shape = {g.one_of({1, 2, 5, 33}), g.one_of({1, 3, 17, 255, 512, 4200})};
  if (g.one_in(3)) shape.insert(shape.begin(), 2);
  return {finish_sums(g, g.matmul(g.input(shape), channels(g)))};
}

/// Windows that one instruction can't take: dilated, long, with long strides, or over a whole
/// image.
Outputs large_window(RandomGraph& g) {
  const std::int64_t width = g.one_of({3, 16, 40});
  switch (g.between(0, 3)) {
    case 0: {
      const std::int64_t dilation = g.one_of({12, 18, 70});
      const Value x = g.input({1, g.one_of({48, 130}), g.between(20, 40), g.between(20, 40)});
      const std::int64_t groups = g.one_in(3) ? x.dim(1).value() : 1;
      return {
          finish_sums(g, g.conv(x, groups > 1 ? groups : width,
                                {2, {3, g.between(1, 2), dilation, dilation, dilation}}, groups))};
    }
    case 1: {
      const Value x = g.input({1, width, g.one_of({1, 3, 257}), g.between(260, 300)});
      const ir::Pool whole{ir::PoolKind::average, {{x.dim(2).value()}, {x.dim(3).value()}}};
      return {finish_sums(g, g.add(whole, {x}))};
    }
    case 2: {
      const ir::Window along{g.one_of({1, 70, 300, 600}), g.one_of({64, 128}), 1,
                             g.between(0, 1) * 35, 0};
      return {finish_sums(g, g.conv(g.input({1, g.one_of({1, 20}), 1, 900}), width, {{}, along}))};
    }
    default: {
      const std::int64_t dilation = g.one_of({64, 512, 1100});
      return {finish_sums(
          g, g.conv(g.input({1, width, 1, 2400}), 17, {{}, {3, 1, dilation, 2 * dilation, 0}}))};
    }
  }
}

/// Shuffles, upsampling and reshapes between two layers.
Outputs regrouping(RandomGraph& g) {
  g.keep_one_scale();
  const std::int64_t n = g.between(1, 2), c = g.one_of({3, 16, 20}), k = g.between(2, 3);
  const std::int64_t h = g.one_of({1, 2, 5}), w = g.one_of({1, 4});
  const auto made = [&](std::int64_t channels, std::int64_t rows, std::int64_t cols) {
    return g.requantize(g.conv(g.input({n, 5, rows, cols}), channels, {{}, {}}));
  };
  const auto moved = [&](Value x, const ir::Shape& split, const std::vector<std::int64_t>& order,
                         const ir::Shape& joined) {
    return g.add(ir::Reshape{joined},
                 {g.add(ir::Transpose{order}, {g.add(ir::Reshape{split}, {x})})});
  };
  const std::array<std::function<Value()>, 7> ways = {
      [&] { return moved(made(k * c, h, w), {n, k, c, h, w}, {0, 2, 1, 3, 4}, {n, k * c, h, w}); },
      [&] {
        return moved(made(c * k * k, h, w), {n, c, k, k, h, w}, {0, 1, 4, 2, 5, 3},
                     {n, c, h * k, w * k});
      },
      [&] {
        return moved(made(c * k * k, h, w), {n, k, k, c, h, w}, {0, 3, 4, 1, 5, 2},
                     {n, c, h * k, w * k});
      },
      [&] {
        return moved(made(c, 3 * k, 2 * k), {n, c, 3, k, 2, k}, {0, 1, 3, 5, 2, 4},
                     {n, c * k * k, 3, 2});
      },
      [&] {
        return moved(made(c, 3 * k, 2 * k), {n, c, 3, k, 2, k}, {0, 3, 5, 1, 2, 4},
                     {n, c * k * k, 3, 2});
      },
      [&] { return g.upsample(g.upsample(made(c, h, w), k, 1), 2, 2); },
      [&] { return g.add(ir::Broadcast{{n, c, 19, 17}}, {made(c, 1, 1)}); }};
  return {finish_sums(g, g.conv(ways[g.between(0, 6)](), 9, {{}, {}}))};
}

/// A squeeze and excitation by matmuls, and a 1-D conv before a matmul.
Outputs alias(RandomGraph& g) {
  const std::int64_t n = g.between(1, 2), c = g.one_of({3, 16, 20});
  const Value x = g.requantize(g.conv(g.input({n, 5, 1, 12}), c, {{}, {3}}));
  if (g.one_in(2)) {
    const Value steps = g.add(ir::Transpose{{0, 2, 1}}, {g.add(ir::Reshape{{n, c, 10}}, {x})});
    return {finish_sums(g, g.matmul(steps, 7))};
  }
  const Value pooled = g.requantize(g.add(ir::Pool{ir::PoolKind::average, {{}, {10}}}, {x}));
  const Value gate = g.table(g.requantize(g.matmul(g.add(ir::Reshape{{n, c}}, {pooled}), c)));
  return {g.requantize(g.add(ir::Multiply{}, {x, g.add(ir::Reshape{{n, c, 1, 1}}, {gate})}))};
}

Outputs resample(RandomGraph& g) {
  const Value x = image(g);
  const std::int64_t axis = g.between(2, 3), count = g.between(1, 30), taps = g.between(1, 4),
                     period = g.one_of({1, 2, 30});
  ir::Resample op{axis, Tensor(DType::int64, {count}), Tensor(DType::float32, {count, taps})};
  const std::span<float> weights = op.weights.elements<float>();
  for (std::int64_t j = 0; j < count; ++j) {
    op.starts.elements<std::int64_t>()[j] = std::min(j / 2, x.dim(axis).value() - taps);
    for (std::int64_t i = j * taps; i < (j + 1) * taps; ++i) {
      weights[i] =
          j < period ? static_cast<float>(g.between(-20, 100)) / 100 : weights[i - period * taps];
    }
  }
  return {finish_sums(g, g.add(op, {x}))};
}

}  // namespace

Outputs network(RandomGraph& g) {
  const std::vector<ir::Window> same(2, {3, 1, 1, 1, 1});
  const std::vector<ir::Window> halving(2, {3, 2, 1, 1, 1});
  const std::int64_t batch = g.one_of({1, 1, 2});
  Value x = g.input({batch, 3, g.between(30, 110), g.between(30, 110)});
  x = g.requantize(g.conv(x, g.one_of({8, 17, 48}), std::vector<ir::Window>(2, {7, 2, 1, 3, 3})));
  Outputs outputs;
  for (int block = 0; block < 4; ++block) {
    const std::int64_t width = x.dim(1).value();
    if (g.one_in(3)) {
      const Value arm = g.requantize(g.conv(x, width + 9, halving));
      x = g.requantize(g.conv(x, width + 9, {{1, 2}, {1, 2}}), arm);
    } else {
      const Value arm = g.one_in(4) ? x : g.requantize(g.conv(x, 24, {{}, {}}));
      x = g.requantize(g.conv(arm, width, same), x);
    }
    if (block == 3 || g.one_in(4)) outputs.push_back(x);
  }
  x = g.add(ir::Pool{ir::PoolKind::average, {{x.dim(2).value()}, {x.dim(3).value()}}}, {x});
  x = g.add(ir::Reshape{{batch, x.dim(1)}}, {g.requantize(x)});
  outputs.push_back(g.add(ir::Dequantize{}, {g.matmul(x, 10)}));
  return outputs;
}

Outputs tangle(RandomGraph& g) {
  const Extents shape = {g.between(1, 2), g.one_of({3, 16, 20}), g.between(4, 12),
                         g.between(4, 12)};
  const std::vector<ir::Window> same(2, {3, 1, 1, 1, 1});
  Outputs values = {g.input(shape), g.input(shape)};
  const auto recent = [&] {
    return values.end()[-g.between(1, std::min<std::int64_t>(4, std::ssize(values)))];
  };
  for (int i = 0; i < 12; ++i) {
    const Value x = recent();
    const Value other = recent();
    switch (g.between(0, 8)) {
      case 0: values.push_back(g.requantize(g.conv(x, shape[1], same))); break;
      case 1: values.push_back(g.requantize(g.conv(x, shape[1], same), other)); break;
      case 2: values.push_back(g.table(g.requantize(g.conv(x, shape[1], same, shape[1])))); break;
      case 3:
        values.push_back(
            g.requantize(g.add(ir::Pool{ir::PoolKind::average, same, false, true}, {x}), other));
        break;
      case 4: values.push_back(g.requantize(g.add(ir::Multiply{}, {x, other}))); break;
      case 5: values.push_back(g.requantize(x, other)); break;
      case 6: values.push_back(g.requantize(g.matmul(x, shape[3]), other)); break;
      case 7: values.push_back(g.add(ir::Slice{3, shape[3] - 1, shape[3], -1}, {x})); break;
      default: {
        const Value real = g.add(ir::Map{ir::Function::negate}, {g.add(ir::Dequantize{}, {x})});
        const ir::Quantization mirrored{x.type().quantization->scales, -1 - x.type().zero_point()};
        values.push_back(g.add(ir::Quantize{mirrored}, {real}));
      }
    }
  }
  return {values.back(), recent(), values[g.between(0, 13)]};
}

Outputs long_chain(RandomGraph& g) {
  const auto same = [](std::int64_t taps, std::int64_t stride = 1) {
    return std::vector<ir::Window>(2, {taps, stride, 1, taps / 2, taps / 2});
  };
  const auto layer = [&](Value from, std::int64_t channels, std::int64_t taps) {
    return g.requantize(g.conv(from, channels, same(taps)));
  };
  Value x = layer(g.input({1, g.one_of({3, 16}), g.between(36, 60), g.between(12, 24)}), 32, 3);
  Outputs outputs;
  for (int block = 0; block < 3; ++block) {
    const std::int64_t width = x.dim(1).value(), kind = g.between(0, 4);
    if (kind <= 1) {
      // An inverted residual, with squeeze-and-excite or without.
      const std::int64_t wide = g.one_of({48, 72, 128}), stride = g.one_of({1, 1, 2});
      Value y = g.one_in(2) ? layer(x, wide, 1) : g.table(layer(x, wide, 1));
      y = g.requantize(g.conv(y, wide, same(g.one_of({3, 5}), stride), wide));
      if (kind == 1) {
        const ir::Pool mean{ir::PoolKind::average, {{y.dim(2).value()}, {y.dim(3).value()}}};
        const Value gate = layer(layer(g.requantize(g.add(mean, {y})), 9, 1), wide, 1);
        y = g.requantize(g.add(ir::Multiply{}, {y, gate}));
      }
      x = g.requantize(g.conv(y, width, same(1)), stride == 1 ? std::optional(x) : std::nullopt);
    } else if (kind == 2) {
      // Channels are split, and joined again with what was made of one half.
      const auto joined = [&](Value sums) { return g.requantize_to(sums, 7, 0.05F); };
      const Value both = joined(g.conv(x, 32, same(1)));
      const Value low = g.add(ir::Slice{1, 0, 16}, {both}),
                  high = g.add(ir::Slice{1, 16, 16}, {both});
      const Value made = joined(g.conv(layer(high, 16, 3), 16, same(3)));
      x = layer(g.add(ir::Concat{1}, {g.one_in(4) ? high : low, high, made}), 32, 1);
    } else if (kind == 3) {
      x = g.add(ir::Pool{ir::PoolKind::max, same(3, g.between(1, 2))}, {layer(x, 40, 3)});
    } else {
      x = layer(g.upsample(g.requantize(g.conv(x, 24, {g.window(x.dim(2).value()), {}})), 2, 1), 32,
                3);
    }
    if (g.one_in(4)) outputs.push_back(x);
  }
  const Value sums = g.conv(layer(x, 16, 3), g.between(10, 40), same(1));
  outputs.push_back(g.one_in(2) ? g.add(ir::Dequantize{}, {sums}) : g.requantize(sums));
  return outputs;
}

std::vector<Kind> kinds() {
  return {Kind{"conv", conv, 40},
          Kind{"max_pool", max_pool, 15},
          Kind{"average_pool", average_pool, 15},
          Kind{"add", add, 10},
          Kind{"matmul", matmul, 20},
          Kind{"network", network, 6},
          Kind{"depthwise_conv", depthwise_conv, 20},
          Kind{"grouped_conv", grouped_conv, 12},
          Kind{"transposed_conv", transposed_conv, 15},
          Kind{"table", table, 6},
          Kind{"multiply", multiply, 12},
          Kind{"matmul_of_activations", matmul_of_activations, 12},
          Kind{"movement", movement, 20},
          Kind{"large_window", large_window, 10},
          Kind{"regrouping", regrouping, 20},
          Kind{"alias", alias, 6},
          Kind{"resample", resample, 10}};
}

}  // namespace ferrule::testing
