// Resampling at positions that are computed at run time.
#pragma once

#include "compiler/ops/resize.h"

namespace ferrule::ops {

/// What lies beyond the input's edges.
enum class GridPadding { zeros, border, reflection };

/// `x` [N, C, spatial...] at `grid` [N, result's spatial..., one coordinate for each spatial axis,
/// last axis first]. -1 and 1 are the outer edges of the end elements or, with `align_corners`,
/// their centres.
Value grid_sample(Builder& b, Value x, Value grid, Interpolation interpolation, GridPadding padding,
                  bool align_corners);

/// The grid that applies `theta` [N, rank, rank + 1] to a result of `spatial` extents.
Value affine_grid(Builder& b, Value theta, const ir::Shape& spatial, bool align_corners);

struct RoiAlignOptions {
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t samples =
      1;  ///< Along each axis of a bin. With 0, one for each pixel that it spans.
  double spatial_scale = 1;
  bool half_pixel = true;  ///< If not, boxes aren't shifted, and are at least 1 by 1.
  bool takes_max = false;  ///< Of the weighted taps, as ONNX does; else the mean of the samples.
};

/// Pools `boxes` [R, (x1, y1, x2, y2)] of the `images` [R] of `x` [N, C, H, W].
Value roi_align(Builder& b, Value x, Value boxes, Value images, const RoiAlignOptions& options);

}  // namespace ferrule::ops
