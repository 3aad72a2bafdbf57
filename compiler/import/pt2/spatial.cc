// Convolutions, pools and resampling, on tensors of [N, C, spatial...].
#include "compiler/import/pt2/operators.h"
#include "compiler/ops/arrange.h"
#include "compiler/ops/indexing.h"
#include "compiler/ops/layers.h"
#include "compiler/ops/ordering.h"
#include "compiler/ops/pooling.h"
#include "compiler/ops/positions.h"
#include "compiler/ops/sampling.h"
#include "compiler/ops/spreading.h"

namespace ferrule::pt2 {
namespace {

using ir::PoolKind;
using ops::Interpolation;

/// The first argument, given the batch axis that PyTorch lets it do without.
struct Batched {
  Batched(Builder& builder, Call& c, std::int64_t spatial_rank)
      : b(builder), x(c.self()), had_batch(x.rank() != spatial_rank + 1) {
    if (!had_batch) x = ops::unsqueeze(b, x, {0});
  }

  Value result(Value y) const { return had_batch ? y : ops::squeeze(b, y, {0}); }

  Builder& b;
  Value x;
  bool had_batch;
};

/// The list `name`, in which one number stands for all axes.
Integers for_each_axis(Call& c, std::string_view name, std::int64_t rank, std::int64_t fallback) {
  Integers given = c.integers(name);
  if (given.size() <= 1) return Integers(rank, given.empty() ? fallback : given[0]);
  require(std::ssize(given) == rank, "expected {} numbers for '{}'", rank, name);
  return given;
}

ops::WindowOptions window_options(Call& c, Integers sizes) {
  ops::WindowOptions options{std::move(sizes), c.integers("stride"), c.integers("dilation")};
  if (const std::optional<std::string> mode = c.text("padding")) {
    options.auto_pad = mode == "same" ? ops::AutoPad::same_upper : ops::AutoPad::valid;
  } else {
    options.padding = c.integers("padding");
  }
  return options;
}

template <bool always_transposed>
Value convolve(Builder& b, Call& c) {
  const Value weights = c.value("weight");
  require(weights.rank() >= 3 && ir::is_static(weights.shape()),
          "expected weights of a fixed shape, with taps, got {}", weights.type());
  const std::int64_t rank = weights.rank() - 2;
  const Batched in(b, c, rank);
  const Extents extents = ir::to_extents(weights.shape());
  const ops::WindowOptions options = window_options(c, {extents.begin() + 2, extents.end()});
  const Integers extra = for_each_axis(c, "output_padding", rank, 0);
  const std::optional<Value> bias = c.optional_value("bias");
  const std::int64_t groups = c.integer("groups", 1);
  if (!c.flag("transposed", always_transposed)) {
    return in.result(ops::conv(b, in.x, weights, bias, options, groups));
  }
  const std::vector<ir::Window> windows = ops::static_windows(in.x.shape(), options);
  return in.result(ops::conv_transpose(b, in.x, weights, bias, windows, groups, extra));
}

ops::PoolOptions pool_options(Call& c) {
  ops::PoolOptions options{window_options(c, c.integers("kernel_size")), c.flag("ceil_mode")};
  if (options.windows.strides.empty()) options.windows.strides = options.windows.sizes;
  return options;
}

template <int rank>
Value max_pool(Builder& b, Call& c) {
  const Batched in(b, c, rank);
  const ops::PoolOptions options = pool_options(c);
  if (c.wants(1)) c.set_output(1, in.result(ops::max_pool_positions(b, in.x, options)));
  return in.result(ops::pool(b, in.x, PoolKind::max, rank, options));
}

template <int rank>
Value average_pool(Builder& b, Call& c) {
  const Batched in(b, c, rank);
  ops::PoolOptions options = pool_options(c);
  options.count_padding = c.flag("count_include_pad", true);
  const Array average(b, ops::pool(b, in.x, PoolKind::average, rank, options));
  if (!c.has("divisor_override")) return in.result(average);

  // With every window padded to its full size, the average is a fixed share of the sum.
  require(is_float(in.x.dtype()), "'divisor_override' needs floats, got {}", in.x.type());
  ir::Pool whole{PoolKind::average, ops::static_windows(in.x.shape(), options.windows), false,
                 true};
  double factor = 1 / c.number("divisor_override");
  for (ir::Window& window : whole.windows) {
    if (options.ceil_mode) window.pad_after += window.stride - 1;
    factor *= static_cast<double>(window.size);
  }
  Value shares = b.add(whole, in.x);
  for (const std::int64_t axis : ops::axes_from(2, shares.rank())) {
    shares = b.add(ir::Slice{axis, 0, average->dim(axis)}, shares);
  }
  return in.result(Array(b, shares) * factor);
}

template <PoolKind kind, int rank>
Value adaptive_pool(Builder& b, Call& c) {
  require(!c.wants(1), "the indices of an adaptive pool aren't supported");
  const Batched in(b, c, rank);
  return in.result(ops::adaptive_pool(b, in.x, kind, rank, c.sizes("output_size")));
}

Value image_to_columns(Builder& b, Call& c) {
  const Batched in(b, c, 2);
  require(in.x.rank() == 4, "expected images, got {}", in.x.type());
  const auto windows =
      ops::static_windows(in.x.shape(), window_options(c, c.integers("kernel_size")));
  const Shape padding = {0, 0, windows[0].pad_before, windows[1].pad_before};
  Value x = ops::pad(b, in.x, padding, padding, ir::PadMode::constant);
  for (const std::int64_t axis : {3, 2}) {
    const ir::Window& window = windows[axis - 2];
    const Array taps = ops::along(b, ops::iota(b, window.size), 0, 2);
    const Array starts(b, ops::iota(b, window.count(in.x.dim(axis))));
    const Array offsets = taps * ops::size_value(b, window.dilation);
    x = ops::read_positions(b, x, offsets + starts * ops::size_value(b, window.stride), axis);
  }
  const Shape columns = {x.dim(0), x.dim(1) * x.dim(2) * x.dim(4), x.dim(3) * x.dim(5)};
  return in.result(ops::reshape(b, ops::swap_axes(b, x, 3, 4), columns));
}

Value columns_to_image(Builder& b, Call& c) {
  const Batched in(b, c, 1);
  const Shape sizes = c.sizes("output_size");
  const auto windows = ops::static_windows(ops::splice(sizes, 0, 0, {1, 1}),
                                           window_options(c, c.integers("kernel_size")));
  return in.result(ops::add_patches(b, in.x, sizes, windows));
}

/// The indices count within each channel.
template <int rank>
Value max_unpool(Builder& b, Call& c) {
  c.ignore({"stride", "padding"});
  const Value x = c.self();
  require(x.rank() > rank, "expected channels and {} spatial axes, got {}", rank, x.type());
  const Shape sizes = c.sizes("output_size");
  const Value rows = ops::flatten(b, x, -rank), places = ops::flatten(b, c.value("indices"), -rank);
  const Value blank = ops::zeros(b, x.dtype(), {rows.dim(0), ir::product(sizes)});
  return ops::reshape(b, ops::scatter_elements(b, blank, places, rows, 1),
                      ops::splice(x.shape(), x.rank() - rank, rank, sizes));
}

/// Each region is its image's number, and then its corners.
Value roi_align(Builder& b, Call& c) {
  const Value regions = c.value("rois");
  const Value images = ops::cast(b, ops::select(b, regions, 1, 0), DType::int64);
  return ops::roi_align(b, c.self(), b.add(ir::Slice{1, 1, 4}, regions), images,
                        {.rows = c.integer("pooled_height"),
                         .columns = c.integer("pooled_width"),
                         .samples = std::max<std::int64_t>(c.integer("sampling_ratio"), 0),
                         .spatial_scale = c.number("spatial_scale"),
                         .half_pixel = c.flag("aligned")});
}

Value suppress(Builder& b, Call& c) {
  const Value boxes = ops::unsqueeze(b, c.self(), {0}),
              scores = ops::unsqueeze(b, c.value("scores"), {0, 1});
  return ops::select(b, ops::non_max_suppression(b, boxes, scores, {c.value("iou_threshold")}), 1,
                     2);
}

/// PyTorch rounds the product in float64 down, so 0.29 of 100 is 28.
Dim scaled_size(const Dim& extent, double scale) {
  Dim exact = ops::scaled_extent(extent, scale);
  if (!extent.is_static()) return exact;
  const double size = static_cast<double>(extent.value()) * scale;
  require(size >= 0 && size < 0x1p62, "an axis of {} can't be scaled by {}", extent, scale);
  return static_cast<std::int64_t>(size);
}

/// Zero if PyTorch's nearest resampling takes its kernel for small images: those of two dimensions,
/// whose sides come to at most 128.
Dim excess_over_small(const std::vector<ops::ResizeAxis>& axes) {
  return axes.size() == 2 ? max(axes[0].size + axes[1].size - 128, 0) : 1;
}

/// The `heeds_scale` of one of `axes`. PyTorch's kernels have short cuts for a size that is kept
/// or doubled, whatever scale gave it.
Dim heeds_scale(const ops::ResizeOptions& options, const std::vector<ops::ResizeAxis>& axes,
                const Dim& from, const Dim& to) {
  if (options.origin == ops::ResizeOrigin::asymmetric) {
    return min(ops::size_gap(to, from), ops::size_gap(to, 2 * from)) + excess_over_small(axes);
  }
  return options.interpolation == Interpolation::linear ? ops::size_gap(to, from) : 1;
}

Value resize(Builder& b, Call& c, ops::ResizeOptions options) {
  Value x = c.self();
  const Shape sizes = c.sizes("output_size");
  std::vector<double> scales = c.numbers("scale_factors");
  for (const std::string_view name : {"scales", "scales_d", "scales_h", "scales_w"}) {
    if (c.has(name)) scales.push_back(c.number(name));
  }
  const std::size_t rank = std::max(sizes.size(), scales.size());
  require(rank + 2 == x.shape().size() && (sizes.empty() || sizes.size() == rank) &&
              (scales.empty() || scales.size() == rank),
          "expected a size or scale for each spatial axis of {}", x.type());
  const bool aligns_corners = c.flag("align_corners");
  if (aligns_corners) {
    // With antialiasing, PyTorch spaces the samples as if to align the corners, but doesn't align
    // them.
    options.origin =
        options.antialias ? ops::ResizeOrigin::corner_spacing : ops::ResizeOrigin::align_corners;
  }

  std::vector<ops::ResizeAxis> axes;
  for (std::int64_t k = 0; k + 2 < x.rank(); ++k) {
    ops::ResizeAxis& axis = axes.emplace_back(ops::ResizeAxis{k + 2});
    axis.size = sizes.empty() ? scaled_size(x.dim(k + 2), scales[k]) : sizes[k];
    if (sizes.empty()) x = ops::check_scaled_extent(b, x, x.dim(k + 2), scales[k], DType::float64);
    if (!scales.empty() && !aligns_corners) axis.scale = scales[k];
  }
  for (ops::ResizeAxis& axis : axes) {
    if (axis.scale) axis.heeds_scale = heeds_scale(options, axes, x.dim(axis.axis), axis.size);
  }
  // That kernel's "nearest-exact" is the same but for its rounding.
  if (options.rounding == ops::NearestRounding::half_up && excess_over_small(axes) == 0) {
    options.origin = ops::ResizeOrigin::unshifted_half_pixel;
    options.rounding = ops::NearestRounding::floor;
  }
  return ops::resize(b, x, axes, options);
}

template <bool is_exact>
Value resize_nearest(Builder& b, Call& c) {
  return resize(b, c,
                {.origin = is_exact ? ops::ResizeOrigin::half_pixel : ops::ResizeOrigin::asymmetric,
                 .rounding = is_exact ? ops::NearestRounding::half_up : ops::NearestRounding::floor,
                 .arithmetic = ops::ResizeArithmetic::multiply});
}

template <Interpolation interpolation, bool antialias>
Value resize_smoothly(Builder& b, Call& c) {
  return resize(b, c,
                {.interpolation = interpolation,
                 .cubic_coefficient = antialias ? -0.5 : -0.75,
                 .antialias = antialias,
                 .exclude_outside = antialias});
}

template <typename T>
T choice(Call& c, std::string_view name, const std::array<T, 3>& choices) {
  const std::int64_t code = c.integer(name);
  require(code >= 0 && code < 3, "'{}' can't be {}", name, code);
  return choices[code];
}

Value grid_sample(Builder& b, Call& c) {
  using enum Interpolation;
  using enum ops::GridPadding;
  return ops::grid_sample(b, c.self(), c.value("grid"),
                          choice(c, "interpolation_mode", std::array{linear, nearest, cubic}),
                          choice(c, "padding_mode", std::array{zeros, border, reflection}),
                          c.flag("align_corners"));
}

Value affine_grid(Builder& b, Call& c) {
  const Shape shape = c.sizes("size");
  require(shape.size() > 2, "expected a size with spatial axes, got {}", shape);
  return ops::affine_grid(b, c.self(), {shape.begin() + 2, shape.end()}, c.flag("align_corners"));
}

constexpr Operator spatial_table[] = {
    {"conv1d conv2d conv3d convolution", convolve<false>},
    {"conv_transpose1d conv_transpose2d conv_transpose3d", convolve<true>},
    {"max_pool1d max_pool1d_with_indices", max_pool<1>},
    {"max_pool2d max_pool2d_with_indices", max_pool<2>},
    {"max_pool3d max_pool3d_with_indices", max_pool<3>},
    {"avg_pool1d", average_pool<1>},
    {"avg_pool2d", average_pool<2>},
    {"avg_pool3d", average_pool<3>},
    {"adaptive_avg_pool1d", adaptive_pool<PoolKind::average, 1>},
    {"adaptive_avg_pool2d _adaptive_avg_pool2d", adaptive_pool<PoolKind::average, 2>},
    {"adaptive_avg_pool3d _adaptive_avg_pool3d", adaptive_pool<PoolKind::average, 3>},
    {"adaptive_max_pool1d", adaptive_pool<PoolKind::max, 1>},
    {"adaptive_max_pool2d", adaptive_pool<PoolKind::max, 2>},
    {"adaptive_max_pool3d", adaptive_pool<PoolKind::max, 3>},
    {"im2col", image_to_columns},
    {"col2im", columns_to_image},
    {"max_unpool2d", max_unpool<2>},
    {"max_unpool3d", max_unpool<3>},
    {"torchvision.roi_align", roi_align},
    {"torchvision.nms", suppress},
    {"upsample_nearest1d upsample_nearest2d upsample_nearest3d", resize_nearest<false>},
    {"_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d",
     resize_nearest<true>},
    {"upsample_linear1d upsample_bilinear2d upsample_trilinear3d",
     resize_smoothly<Interpolation::linear, false>},
    {"upsample_bicubic2d", resize_smoothly<Interpolation::cubic, false>},
    {"_upsample_bilinear2d_aa", resize_smoothly<Interpolation::linear, true>},
    {"_upsample_bicubic2d_aa", resize_smoothly<Interpolation::cubic, true>},
    {"grid_sampler grid_sampler_2d grid_sampler_3d", grid_sample},
    {"affine_grid_generator", affine_grid},
};

}  // namespace

std::span<const Operator> spatial_operators() { return spatial_table; }

}  // namespace ferrule::pt2
