// Operators that resample an image.
#include <algorithm>
#include <cmath>

#include "compiler/import/onnx/operators.h"
#include "compiler/ir/interpret.h"
#include "compiler/ops/arrange.h"
#include "compiler/ops/indexing.h"
#include "compiler/ops/positions.h"
#include "compiler/ops/sampling.h"

namespace ferrule::onnx {
namespace {

using ops::Interpolation;
using ResizeAxes = std::vector<ops::ResizeAxis>;

/// Older opsets, and exporters for them, name a mode after its form in two dimensions.
Interpolation interpolation_mode(Call& call, Interpolation fallback) {
  const std::string mode = call.text("mode", "");
  if (mode == "bilinear") return Interpolation::linear;
  if (mode == "bicubic") return Interpolation::cubic;
  return call.choice("mode", fallback, {"nearest", "linear", "cubic"});
}

/// Before opset 13, an empty tensor stands for an input that is left out.
bool is_given(Call& call, std::size_t position) {
  const std::optional<Value> input = call.optional_input(position);
  return input && input->type().size() != 0;
}

/// ONNX Runtime rounds the product in float32 down, so 0.53 of 100 is 52.
ir::Dim scaled_in_float32(const ir::Dim& extent, double scale) {
  ir::Dim exact = ops::scaled_extent(extent, scale);
  constexpr std::int64_t max_exact_in_float32 = 1 << 24;
  if (!extent.is_static() || std::max(extent.value(), exact.value()) > max_exact_in_float32)
    return exact;
  return static_cast<std::int64_t>(static_cast<float>(extent.value()) * static_cast<float>(scale));
}

/// ONNX Runtime copies a tensor whose whole shape is unchanged, whatever the scales.
void ignore_scales_that_keep_the_shape(Value x, ResizeAxes& axes) {
  ir::Dim change = 0;
  for (const ops::ResizeAxis& each : axes)
    change = change + ops::size_gap(each.size, x.dim(each.axis));
  for (ops::ResizeAxis& each : axes) each.heeds_scale = change;
}

ResizeAxes by_scales(Value x, const Integers& axes, const Tensor& scales) {
  require(scales.size() == std::ssize(axes), "expected a scale for each of {} axes, got {}",
          axes.size(), scales.size());
  const Tensor wide = ir::convert(DType::float64, scales);
  ResizeAxes resized;
  for (const double scale : wide.elements<double>()) {
    const std::int64_t axis = axes[resized.size()];
    resized.push_back({axis, scaled_in_float32(x.dim(axis), scale), scale});
  }
  ignore_scales_that_keep_the_shape(x, resized);
  return resized;
}

/// `x`, to be resized along `axes`, with a check of each size that a scale gave.
Value with_checked_scales(Builder& b, Value x, const ResizeAxes& axes) {
  for (const ops::ResizeAxis& each : axes) {
    if (each.scale)
      x = ops::check_scaled_extent(b, x, x.dim(each.axis), *each.scale, DType::float32);
  }
  return x;
}

ResizeAxes by_sizes(Call& call, const Integers& axes) {
  const ir::Shape sizes = call.sizes_input(3);
  require(sizes.size() == axes.size(), "expected a size for each of {} axes, got {}", axes.size(),
          sizes);
  ResizeAxes resized;
  for (const ir::Dim& size : sizes) resized.push_back({axes[resized.size()], size});
  return resized;
}

/// Gives all `axes` the least or the greatest of their scales.
void keep_aspect_ratio(Value x, ResizeAxes& axes, bool takes_least) {
  std::vector<float> scales;
  for (const ops::ResizeAxis& each : axes) {
    const ir::Dim& extent = x.dim(each.axis);
    require(extent.is_static() && each.size.is_static() && extent != 0,
            "keeping the aspect ratio needs fixed sizes, not {} and {}; fix them with --shape",
            extent, each.size);
    scales.push_back(static_cast<float>(each.size.value()) / static_cast<float>(extent.value()));
  }
  // In float32, as in ONNX Runtime, since that decides a size that ends in a half.
  std::ranges::sort(scales);
  for (ops::ResizeAxis& each : axes) {
    const float scale = takes_least ? scales.front() : scales.back();
    const float size = std::round(scale * static_cast<float>(x.dim(each.axis).value()));
    require(std::abs(size) < 0x1p62F, "an axis of {} can't be scaled by {}", x.dim(each.axis),
            scale);
    each.size = static_cast<std::int64_t>(size);
    each.scale = scale;
  }
  ignore_scales_that_keep_the_shape(x, axes);
}

/// Upsample, and Resize in opset 10. Their nearest rounds down to grow and up to shrink.
Value upsample(Builder& b, Call& call) {
  Value x = call.input(0);
  const auto listed = call.find<std::vector<float>>("scales");
  ResizeAxes growing =
      by_scales(x, ops::axes_from(0, x.rank()),
                listed ? Tensor::of({std::ssize(*listed)}, *listed) : call.constant_input(1));
  x = with_checked_scales(b, x, growing);
  const auto shrinks = [](const ops::ResizeAxis& axis) { return axis.scale < 1.0; };
  ResizeAxes shrinking;
  std::ranges::copy_if(growing, std::back_inserter(shrinking), shrinks);
  std::erase_if(growing, shrinks);

  ops::ResizeOptions options{interpolation_mode(call, Interpolation::nearest),
                             ops::ResizeOrigin::asymmetric, ops::NearestRounding::floor};
  if (options.interpolation != Interpolation::nearest) {
    growing.insert(growing.begin(), shrinking.begin(), shrinking.end());
    return ops::resize(b, x, growing, options);
  }
  const Value grown = ops::resize(b, x, growing, options);
  options.rounding = ops::NearestRounding::ceil;
  return ops::resize(b, grown, shrinking, options);
}

ops::ResizeOptions resize_options(Call& call) {
  return {interpolation_mode(call, Interpolation::nearest),
          call.choice("coordinate_transformation_mode", ops::ResizeOrigin::half_pixel,
                      {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                       "asymmetric", "tf_crop_and_resize", "tf_half_pixel_for_nn"}),
          call.choice("nearest_mode", ops::NearestRounding::half_down,
                      {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
          call.number("cubic_coeff_a", -0.75F),
          call.flag("antialias"),
          call.flag("exclude_outside"),
          call.number("extrapolation_value", 0)};
}

Value resize(Builder& b, Call& call) {
  if (call.opset() < 11) return upsample(b, call);
  const Value x = call.input(0);
  const Integers axes = call.find<Integers>("axes").value_or(ops::axes_from(0, x.rank()));
  ops::resolve_axes(axes, x.rank());  // Refuses repeats.
  const bool has_sizes = is_given(call, 3);
  require(is_given(call, 2) != has_sizes, "expected either scales or sizes");
  ResizeAxes resized =
      has_sizes ? by_sizes(call, axes) : by_scales(x, axes, call.constant_input(2));

  enum class Policy { stretch, not_larger, not_smaller };
  const Policy policy = call.choice("keep_aspect_ratio_policy", Policy::stretch,
                                    {"stretch", "not_larger", "not_smaller"});
  if (has_sizes && policy != Policy::stretch) {
    keep_aspect_ratio(x, resized, policy == Policy::not_larger);
  }

  const ops::ResizeOptions options = resize_options(call);
  if (is_given(call, 1) && options.origin == ops::ResizeOrigin::crop) {
    const Value region = call.input(1);
    const std::int64_t count = std::ssize(axes);
    require(region.shape() == ir::Shape{2 * count},
            "expected a start and an end for each of {} axes, got {}", count, region.type());
    for (std::int64_t k = 0; k < count; ++k) {
      resized[k].crop = {ops::select(b, region, 0, k), ops::select(b, region, 0, count + k)};
    }
  }
  const Value result = ops::resize(b, with_checked_scales(b, x, resized), resized, options);
  // A scale such as 1.05 may change nothing. A node stays for it, since saved ranges name one.
  const auto scaled = std::ranges::find_if(
      resized, [](const ops::ResizeAxis& each) { return each.scale.value_or(1) != 1; });
  if (result != x || scaled == resized.end()) return result;
  const std::int64_t axis = ops::resolve_axis(scaled->axis, x.rank());
  return ops::read_positions(b, x, ops::iota(b, x.dim(axis), DType::int64), axis);
}

Value grid_sample(Builder& b, Call& call) {
  return ops::grid_sample(
      b, call.input(0), call.input(1), interpolation_mode(call, Interpolation::linear),
      call.choice("padding_mode", ops::GridPadding::zeros, {"zeros", "border", "reflection"}),
      call.flag("align_corners"));
}

Value affine_grid(Builder& b, Call& call) {
  const ir::Shape size = call.sizes_input(1);
  require(size.size() >= 3, "expected the size of a batch, channels and spatial axes, got {}",
          size);
  return ops::affine_grid(b, call.input(0), {size.begin() + 2, size.end()},
                          call.flag("align_corners"));
}

Value roi_align(Builder& b, Call& call) {
  const ops::RoiAlignOptions options{
      .rows = call.integer("output_height", 1),
      .columns = call.integer("output_width", 1),
      .samples = call.integer("sampling_ratio", 0),
      .spatial_scale = call.number("spatial_scale", 1),
      .half_pixel = call.choice("coordinate_transformation_mode", call.opset() >= 16,
                                {"output_half_pixel", "half_pixel"}),
      .takes_max = call.choice("mode", false, {"avg", "max"})};
  return ops::roi_align(b, call.input(0), call.input(1), call.input(2), options);
}

constexpr auto resampling_table = std::to_array<Operator>({
    {"AffineGrid", affine_grid},
    {"GridSample", grid_sample},
    {"Resize", resize,
     "To keep the aspect ratio, the resized dimensions must be fixed. [Follows ONNX "
     "Runtime](import.md#resizing) where that differs from ONNX's reference."},
    {"RoiAlign", roi_align, "Without a `sampling_ratio`, a bin may be at most 4,096 pixels wide."},
    {"Upsample", upsample},
});

}  // namespace

std::span<const Operator> resampling_operators() { return resampling_table; }

}  // namespace ferrule::onnx
