// A float graph's formats. Calibration and a model's own quantize nodes both give these, and they
// are all that `lower` needs.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "compiler/ir/graph.h"
#include "compiler/quantize/interval.h"
#include "compiler/quantize/roles.h"
#include "compiler/quantize/weights.h"

namespace ferrule::quantizer {

/// How one value is held in integers. With the role `unchanged` it is computed in float, and then
/// quantized if it has a format.
struct Annotation : Form {
  /// That of its stored form. Long sums without one are read as int32.
  std::optional<ir::Quantization> format;
  Interval clamp;  ///< The real bounds that its stored form is kept within.

  /// A weighted node's. Nodes that have the same ones share them.
  std::shared_ptr<const Parameters> parameters;

  /// Float nodes usually read a value's integers, dequantized. If this is set they read the float
  /// node, and its integers are made beside it. They do the work of the node given
  /// here, which is the value itself or the one before its clamps; `role` and `operands` describe
  /// that work.
  std::optional<ir::Value> beside;

  /// What equalization multiplies the integers' channels by, if anything, and along which axis.
  std::vector<double> gains;
  std::int64_t channel_axis = 0;

  bool is_wide = false;

  DType dtype() const { return is_wide ? DType::int16 : DType::int8; }

  /// A table's, if it is a curve instead, without the rounding after it. Twins share one.
  std::shared_ptr<const ir::Curve> curve;

  /// The format in which a weighted node reads its operand's integers, if its weights or bias have
  /// taken in the operand's own; or that to which attention brings its queries.
  std::optional<ir::Quantization> read_as;
};

/// By `Value::id`.
using Annotations = std::vector<Annotation>;

/// The finest step that the high byte of an add of `operands` can have. Each has a format or is
/// weighted.
double finest_add_scale(const Annotations& annotations, std::span<const ir::Value> operands);

}  // namespace ferrule::quantizer
