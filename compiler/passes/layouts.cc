#include <algorithm>
#include <array>
#include <utility>

#include "compiler/ir/pointwise.h"
#include "compiler/ops/positions.h"
#include "compiler/ops/rows.h"
#include "compiler/passes/open.h"
#include "compiler/passes/rules.h"

namespace ferrule::passes {
namespace {

using ir::is;
using ir::match;
using AxisOrder = std::vector<std::int64_t>;

/// An image that the graph has in another layout: channels last, or without its one row, or both.
struct Relaid {
  Value image;
  AxisOrder order;  ///< The image's axis for each of the graph's.
};

/// Whether a node is one that layers on images make, rather than the heads of an attention.
bool makes_images(Value value) {
  if (value.rank() != 4 || value.inputs().empty()) return false;
  // Upsampling and pixel shuffles go through six axes.
  if (is<ir::Reshape>(value)) return value.input(0).rank() == 6;
  return !is<ir::Transpose>(value) && !is<ir::MatMul>(value);
}

/// Whether it is a constant or an input, in any of its formats.
bool is_given(Value value) {
  constexpr int most_conversions = 4;
  for (int k = 0; k < most_conversions && !value.inputs().empty(); ++k) {
    if (!is<ir::Quantize>(value) && !is<ir::Dequantize>(value) && !is<ir::Bitcast>(value) &&
        !is(value, ir::Function::bit_xor))
      break;
    value = value.input(0);
  }
  return is<ir::Constant>(value) || is<ir::Input>(value);
}

std::optional<Relaid> match_relaid(Value value) {
  if (!is<ir::Reshape>(value) && !is<ir::Transpose>(value)) return std::nullopt;
  const Value x = value.input(0);
  const auto transpose = match<ir::Transpose>(value);
  if (transpose && transpose->op.order == AxisOrder{0, 2, 1} && is<ir::Reshape>(x)) {
    const std::optional<Relaid> row = match_relaid(x);
    return row && row->order == AxisOrder{0, 1, 3} ? std::optional(Relaid{row->image, {0, 3, 1}})
                                                   : std::nullopt;
  }
  if (!makes_images(x)) return std::nullopt;
  const AxisOrder channels_last = {0, 2, 3, 1};
  if (transpose)
    return transpose->op.order == channels_last ? std::optional(Relaid{x, channels_last})
                                                : std::nullopt;
  const ir::Shape& in = x.shape();
  if (in[2] == 1 && value.shape() == ir::Shape{in[0], in[1], in[3]}) return Relaid{x, {0, 1, 3}};
  // `transpose_to_reshape` has made these of transposes.
  const bool is_in_order = in[1] == 1 || (in[2] == 1 && in[3] == 1);
  if (is_in_order && value.shape() != in &&
      value.shape() == ir::Shape{in[0], in[2], in[3], in[1]}) {
    return Relaid{x, channels_last};
  }
  return std::nullopt;
}

Value from_image(ir::Builder& b, Value image, const AxisOrder& order) {
  if (order.size() == 4) return b.add(ir::Transpose{order}, image);
  const Value row = b.add(ir::Reshape{ops::splice(image.shape(), 2, 1, {})}, image);
  return order[1] == 1 ? row : b.add(ir::Transpose{{0, 2, 1}}, row);
}

/// `value` broadcasts to the graph's layout.
Value to_image(Rewriter& b, Value value, AxisOrder order) {
  ir::Shape shape = value.shape();
  shape.insert(shape.begin(), order.size() - shape.size(), 1);
  if (order.size() == 3) order.push_back(2);
  shape.resize(4, 1);
  ir::Transpose inverse{order};
  for (std::int64_t axis = 0; axis < 4; ++axis) inverse.order[order[axis]] = axis;
  return folded(b, b.add(inverse, folded(b, b.add(ir::Reshape{shape}, value))));
}

/// The node's op on images, if it has one.
std::optional<ir::Op> on_images(const ir::Op& op, const AxisOrder& order) {
  return std::visit(
      [&]<typename Op>(const Op& given) -> std::optional<ir::Op> {
        if constexpr (std::is_same_v<Op, ir::Map> || std::is_same_v<Op, ir::Cast> ||
                      std::is_same_v<Op, ir::Dequantize>) {
          return given;
        } else if constexpr (std::is_same_v<Op, ir::Quantize>) {
          if (!given.quantization.axis) return given;
        } else if constexpr (std::is_same_v<Op, ir::Concat> || std::is_same_v<Op, ir::Slice> ||
                             std::is_same_v<Op, ir::Resample>) {
          Op moved = given;
          moved.axis = order[given.axis];
          return moved;
        } else if constexpr (std::is_same_v<Op, ir::Reduce>) {
          Op moved = given;
          for (std::int64_t& axis : moved.axes) axis = order[axis];
          // A mean over all pixels then becomes a pool.
          if (order.size() == 3 && std::ranges::count(moved.axes, 3) > 0) moved.axes.push_back(2);
          std::ranges::sort(moved.axes);
          return moved;
        } else if constexpr (std::is_same_v<Op, ir::Pad>) {
          ir::Pad moved{ir::Shape(4), ir::Shape(4), given.mode};
          for (std::size_t axis = 0; axis < order.size(); ++axis) {
            moved.before[order[axis]] = given.before[axis];
            moved.after[order[axis]] = given.after[axis];
          }
          return moved;
        }
        return std::nullopt;
      },
      op);
}

/// A body is made for its input's shape, so a pointwise composite is opened onto the image.
Value open_onto(ir::Builder& b, Value composite, Value image) {
  ir::Location location = composite.location();
  if (location.composite.empty()) location.composite = name_of(composite.op());
  std::vector<Value> inputs(composite.inputs().begin(), composite.inputs().end());
  inputs[0] = image;
  return ir::copy_onto(
      body_of(composite.op())->graph(), inputs, [&](Value inner, std::vector<Value> own) {
        const bool is_nested = is<ir::Composite>(inner) && own[0].shape() != inner.input(0).shape();
        return is_nested ? open_onto(b, inner, own[0])
                         : b.copy(inner, std::move(own), location_within(location, inner));
      })[result_of(composite.op())];
}

/// A matmul of an image that was flattened with its channels last, with its matrix's rows reordered
/// instead.
std::optional<Value> flatten_channels_first(Rewriter& b, Value value) {
  if (!is<ir::MatMul>(value) || value.rank() != 2 || !is<ir::Reshape>(value.input(0))) return {};
  const Value flat = value.input(0), matrix = value.input(1);
  const auto relaid = is<ir::Transpose>(flat.input(0)) ? match_relaid(flat.input(0)) : std::nullopt;
  const Value stored = is<ir::Dequantize>(matrix) ? matrix.input(0) : matrix;
  if (!relaid || relaid->image.dim(0) != flat.dim(0) || !is<ir::Constant>(stored) ||
      stored.type().scaled_axis() == 0 || !flat.dim(1).is_static())
    return std::nullopt;
  const ir::Dim channels = relaid->image.dim(1);
  if (!channels.is_static() || channels == 0) return std::nullopt;
  Value rows =
      folded(b, b.add(ir::Reshape{{flat.dim(1) / channels, channels, matrix.dim(1)}}, stored));
  rows = folded(
      b, b.add(ir::Reshape{matrix.shape()}, folded(b, b.add(ir::Transpose{{1, 0, 2}}, rows))));
  std::vector<Value> inputs(value.inputs().begin(), value.inputs().end());
  inputs[0] = b.add(flat.op(), relaid->image);
  inputs[1] = stored == matrix ? rows : b.add(ir::Dequantize{}, rows);
  return b.add(value.op(), std::move(inputs));
}

}  // namespace

std::optional<Value> delay_layout_change(Rewriter& b, Value value) {
  if (const std::optional<Value> dense = flatten_channels_first(b, value)) return dense;
  std::optional<Relaid> first;
  for (const Value input : value.inputs()) {
    if (!first && input.rank() == value.rank() &&
        (is_float(input.dtype()) || input.type().is_per_tensor()))
      first = match_relaid(input);
  }
  if (!first) return std::nullopt;
  const AxisOrder& order = first->order;
  if (is<ir::MatMul>(value)) {
    const Value matrix = value.input(1);
    if (order.size() != 4 || !is<ir::Constant>(matrix) || matrix.rank() != 2 ||
        value.inputs().size() != 3)
      return std::nullopt;
    const Value weights = folded(b, b.add(ir::Reshape{{matrix.dim(1), matrix.dim(0), 1, 1}},
                                          folded(b, b.add(ir::Transpose{{1, 0}}, matrix))));
    return from_image(b, b.add(ir::Conv{{{}, {}}}, first->image, weights, value.input(2)), order);
  }
  if (is_composite(value, ops::row_norm_kind) && order.size() == 4) {
    ops::RowNorm norm = ops::row_norm_of(value);
    norm.axis = order[norm.axis];
    if (norm.axis != 1) return std::nullopt;
    return from_image(b, ops::row_norm(b, first->image, value.input(1), norm), order);
  }
  if (is<ir::Composite>(value) && value.inputs().size() == 1 && is_pointwise(value)) {
    const Value result = open_onto(b, value, first->image);
    return from_image(b, result, order);
  }
  const std::optional<ir::Op> op = on_images(value.op(), order);
  if (!op) return std::nullopt;

  std::vector<Value> images;
  for (const Value input : value.inputs()) {
    const std::optional<Relaid> relaid = match_relaid(input);
    if (relaid && relaid->order == order) {
      images.push_back(relaid->image);
    } else if (input.rank() == 0) {
      images.push_back(input);
    } else if (is_given(input) || (order.size() == 4 && is<ir::Reshape>(input))) {
      images.push_back(to_image(b, input, order));
    } else {
      return std::nullopt;
    }
  }
  return from_image(b, b.add(*op, std::move(images)), order);
}

std::optional<Value> lift_conv(Rewriter& b, Value value) {
  const auto conv = match<ir::Conv>(value);
  if (!conv || conv->op.windows.size() != 1) return std::nullopt;
  const auto lifted = [&](Value x) {
    return b.add(ir::Reshape{{x.dim(0), x.dim(1), 1, x.dim(2)}}, x);
  };
  const Value sums = b.add(ir::Conv{{{}, conv->op.windows[0]}, conv->op.groups},
                           lifted(conv->input(0)), lifted(conv->input(1)), conv->input(2));
  return b.add(ir::Reshape{value.shape()}, sums);
}

std::optional<Value> lift_to_two_axes(Rewriter& b, Value value) {
  const auto lifted = [&](Value x) {
    return b.add(ir::Reshape{ops::splice(x.shape(), 2, 0, {1})}, x);
  };
  const auto lift = [&](auto op) {
    op.windows.insert(op.windows.begin(), ir::Window{});
    std::vector<Value> inputs(value.inputs().begin(), value.inputs().end());
    for (Value& input : inputs) input = input.rank() == 3 ? lifted(input) : input;
    return b.add(ir::Reshape{value.shape()}, b.add(std::move(op), std::move(inputs)));
  };
  const bool is_real =
      value.dtype() == DType::float32 ||
      (is<ir::Pool>(value) && value.dtype() == DType::int8 && value.type().is_per_tensor());
  if (value.rank() != 3 || !is_real || !value.dim(2).is_static()) return std::nullopt;
  if (const auto pool = match<ir::Pool>(value)) {
    const Value x = pool->input(0);
    const ir::Window& window = pool->op.windows[0];
    const bool is_global = x.dim(2) == window.size && window.dilation == 1 && !window.is_padded();
    const Value image = is<ir::Reshape>(x) ? x.input(0) : x;
    if (!is_global || image.rank() != 4 || image.dim(0) != x.dim(0) || image.dim(1) != x.dim(1) ||
        !image.dim(2).is_static() || !image.dim(3).is_static())
      return lift(pool->op);
    // It pools an image whose pixels were flattened.
    const ir::Pool whole{pool->op.kind, {{image.dim(2).value()}, {image.dim(3).value()}}};
    return b.add(ir::Reshape{value.shape()}, b.add(whole, image));
  }
  const auto conv = match<ir::ConvTranspose>(value);
  if (!conv) return std::nullopt;
  ir::ConvTranspose op = conv->op;
  if (!op.extra.empty()) op.extra.insert(op.extra.begin(), 0);
  return lift(op);
}

}  // namespace ferrule::passes
