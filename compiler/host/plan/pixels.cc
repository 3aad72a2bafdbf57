#include "compiler/host/plan/pixels.h"

#include <algorithm>
#include <utility>

#include "compiler/host/plan/kernel.h"
#include "compiler/ir/interpret.h"

namespace ferrule::host {
namespace {

constexpr std::int64_t levels = 256, most_channels = 4;

/// The nodes from uint8 [batch, height, width, channels] to int8.
struct Chain {
  ir::Value pixels;
  std::vector<ir::Value> nodes;  ///< In order. The last but one may be a transpose.
  std::optional<ir::Transpose> transpose;
};

std::optional<Chain> find_chain(ir::Value quantize) {
  if (!ir::is<ir::Quantize>(quantize) || quantize.dtype() != DType::int8) return std::nullopt;
  Chain chain{quantize.input(0), {quantize}};
  const auto step_back = [&] {
    chain.nodes.insert(chain.nodes.begin(), std::exchange(chain.pixels, chain.pixels.input(0)));
  };
  if (const auto transpose = ir::match<ir::Transpose>(chain.pixels)) {
    chain.transpose = transpose->op;
    step_back();
  }
  const auto is_per_channel = [](ir::Value x) {
    return ir::is<ir::Map>(x) && x.inputs().size() == 2 && x.shape() == x.input(0).shape() &&
           ir::is<ir::Constant>(x.input(1)) && x.input(1).rank() <= 1;
  };
  while (is_per_channel(chain.pixels)) step_back();
  if (!ir::is<ir::Cast>(chain.pixels)) return std::nullopt;
  step_back();

  const ir::Value x = chain.pixels;
  const std::optional<std::int64_t> axis = quantize.type().scaled_axis();
  const bool suits = x.dtype() == DType::uint8 && x.rank() == 4 && x.dim(3).is_static() &&
                     x.dim(3).value() <= most_channels && x.type().size() != 0 &&
                     (x.dim(1) * x.dim(2)) % block_columns == 0 &&
                     (!axis || (chain.transpose ? chain.transpose->order[*axis] : *axis) == 3);
  return suits ? std::optional(chain) : std::nullopt;
}

/// [levels, channels]: what the chain makes of each.
Tensor tabulate(const Chain& chain) {
  const std::int64_t channels = chain.pixels.dim(3).value();
  Tensor ramp(DType::uint8, {1, 1, levels, channels});
  for (std::int64_t i = 0; i < ramp.size(); ++i)
    ramp.elements<std::uint8_t>()[i] = static_cast<std::uint8_t>(i / channels);
  ir::Builder b;
  ir::Value x = b.constant(ramp);
  for (const ir::Value node : chain.nodes) {
    x = ir::is<ir::Map>(node) ? b.copy(node, {x, b.copy(node.input(1), {})}) : b.copy(node, {x});
  }
  if (chain.transpose) {
    ir::Transpose back = *chain.transpose;
    for (std::int64_t axis = 0; axis < 4; ++axis) back.order[chain.transpose->order[axis]] = axis;
    x = b.add(back, x);
  }
  return ir::interpret(b.finish({{"table", x}}), {})[0];
}

/// (slope × level + offset) >> shift, clamped to int8 or else wrapped.
struct Form {
  int shift;
  bool clamps;
};

struct Line {
  std::int64_t slope, offset;
};

std::optional<Line> fit_line(const Tensor& table, std::int64_t channel, Form form) {
  // Each level bounds the offset on both sides, and the room between the bounds is concave in the
  // slope.
  const auto offsets_for = [&](std::int64_t slope) {
    constexpr std::int64_t far = std::int64_t{1} << 48;
    ir::Range room{-far, far};
    for (std::int64_t level = 0; level < levels; ++level) {
      const std::int64_t wanted = table.elements<std::int8_t>()[level * table.shape()[3] + channel];
      const std::int64_t least = (wanted << form.shift) - slope * level;
      if (!form.clamps || wanted > INT8_MIN) room.min = std::max(room.min, least);
      if (!form.clamps || wanted < INT8_MAX)
        room.max = std::min(room.max, least + (1 << form.shift) - 1);
    }
    return room;
  };
  const auto width = [&](std::int64_t slope) {
    return offsets_for(slope).max - offsets_for(slope).min;
  };
  std::int64_t slope = 0;
  for (std::int64_t step = std::int64_t{2} << form.shift; step > 0; step /= 2) {
    if (width(slope + step) > width(slope + step - 1)) slope += step;
  }
  const std::int64_t offset = offsets_for(slope).min;
  const bool overflows = offset < INT32_MIN || slope * (levels - 1) + offset > INT32_MAX;
  return width(slope) >= 0 && !overflows ? std::optional(Line{slope, offset}) : std::nullopt;
}

std::optional<ir::Value> multiply_and_add(ir::Builder& b, ir::Value pixels, const Tensor& table,
                                          Form form) {
  const std::int64_t channels = table.shape()[3];
  std::vector<Line> lines;
  while (std::ssize(lines) < channels) {
    const std::optional<Line> line = fit_line(table, std::ssize(lines), form);
    if (!line) return std::nullopt;
    lines.push_back(*line);
  }
  // The channels repeat after this many whole vectors.
  const Extents period = {channels, block_columns};
  const auto tiled = [&](std::int64_t Line::* member) {
    Tensor numbers(DType::int32, period);
    for (std::int64_t i = 0; i < numbers.size(); ++i)
      numbers.elements<std::int32_t>()[i] = static_cast<std::int32_t>(lines[i % channels].*member);
    return numbers;
  };
  ir::Value x = b.add(
      ir::Reshape{{pixels.type().size() / (channels * block_columns), channels, block_columns}},
      pixels);
  const auto apply = [&](ir::Function function, Tensor operand) {
    x = b.add(ir::Map{function}, x, b.constant(std::move(operand)));
  };
  x = b.add(ir::Cast{DType::int32}, x);
  apply(ir::Function::multiply, tiled(&Line::slope));
  apply(ir::Function::add, tiled(&Line::offset));
  apply(ir::Function::shift_right, Tensor::of<std::int32_t>({}, {form.shift}));
  if (form.clamps) {
    apply(ir::Function::maximum, Tensor::of<std::int32_t>({}, {INT8_MIN}));
    apply(ir::Function::minimum, Tensor::of<std::int32_t>({}, {INT8_MAX}));
  }
  return b.add(ir::Cast{DType::int8}, x);
}

}  // namespace

std::optional<IntegerPixels> quantize_pixels(ir::Builder& b, ir::Value quantize) {
  const std::optional<Chain> chain = find_chain(quantize);
  if (!chain) return std::nullopt;
  const Tensor table = tabulate(*chain);
  // The first is cheaper and more precise. The second has room for levels that saturate.
  for (const Form form : {Form{24, false}, Form{21, true}}) {
    const std::optional<ir::Value> flat = multiply_and_add(b, chain->pixels, table, form);
    if (!flat) continue;
    ir::Value x = b.add(ir::Reshape{chain->pixels.shape()}, *flat);
    if (chain->transpose) x = b.add(*chain->transpose, x);
    return IntegerPixels{b.add(ir::Bitcast{DType::int8, quantize.type().quantization}, x), *flat};
  }
  return std::nullopt;
}

}  // namespace ferrule::host
