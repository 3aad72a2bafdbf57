#include "compiler/ops/sampling.h"

#include "compiler/ops/control.h"
#include "compiler/ops/filters.h"
#include "compiler/ops/indexing.h"
#include "compiler/ops/positions.h"

namespace ferrule::ops {
namespace {

/// For each of some points, which elements to read and how to weigh them: [..., taps].
struct Taps {
  Array indices;  ///< int64, and within bounds whatever the positions were.
  Array weights;
};

Array clamp_index(const Array& position, const Array& extent) {
  return position.as(DType::int64).at_most(extent.as(DType::int64) - 1).at_least(0);
}

/// Mirrors whole positions at the end elements' centres, or else at their outer edges.
Array reflect(const Array& position, const Array& extent, bool at_centres) {
  const Array period = ((extent - (at_centres ? 1 : 0)) * 2).at_least(1);
  const Array phase = position - (position / period).floor() * period;
  return phase.at_most(period - phase - (at_centres ? 0 : 1));
}

/// `position` is [..., 1].
Taps taps_at(Builder& b, const Array& position, const Array& extent, Interpolation interpolation,
             GridPadding padding, bool reflects_at_centres) {
  constexpr double cubic_coefficient = -0.75;
  const std::int64_t radius = filter_radius(interpolation);
  const bool is_nearest = interpolation == Interpolation::nearest;
  Array places = is_nearest ? position.apply(ir::Function::round)
                            : position.floor() + iota(b, 2 * radius, position->dtype()) -
                                  static_cast<double>(radius - 1);
  Array weights = is_nearest ? places.equals(places).as(position->dtype())
                             : filter_weight(places - position, interpolation, cubic_coefficient);
  if (padding == GridPadding::reflection) places = reflect(places, extent, reflects_at_centres);
  const Array indices = clamp_index(places, extent);
  if (padding == GridPadding::zeros) {
    weights = weights.where(indices.as(position->dtype()).equals(places), 0);
  }
  return {indices, weights};
}

/// Each pair of taps, in an array whose last axis, of `inner_extent`, has been merged with the one
/// before.
Taps cross(Builder& b, const Taps& outer, const Taps& inner, const ir::Dim& inner_extent) {
  const auto column = [&](const Array& x) { return x.like(unsqueeze(b, x, {-1})); };
  const auto row = [&](const Array& x) { return unsqueeze(b, x, {-2}); };
  const Array indices =
      column(outer.indices) * Array(b, inner_extent, DType::int64) + row(inner.indices);
  ir::Shape shape = indices->shape();
  shape.end()[-2] = shape.end()[-2] * shape.back();
  shape.pop_back();
  return {indices.reshaped(shape), (column(outer.weights) * row(inner.weights)).reshaped(shape)};
}

Array pick(Builder& b, Value x, std::int64_t index) {
  return {b, b.add(ir::Slice{x.rank() - 1, index, 1}, x)};
}

ir::Shape join(ir::Shape first, std::span<const ir::Dim> rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

}  // namespace

Value grid_sample(Builder& b, Value x, Value grid, Interpolation interpolation, GridPadding padding,
                  bool align_corners) {
  const std::int64_t rank = x.rank() - 2;
  require(rank >= 1 && grid.rank() == x.rank() && grid.dim(-1) == rank,
          "expected an input [N, C, spatial...] and a grid [N, ..., spatial axes] of one rank, got "
          "{} and {}",
          x.type(), grid.type());
  require(is_float(grid.dtype()), "expected a grid of floats, got {}", grid.type());
  const DType dtype = working_float(x.dtype());
  const std::span<const ir::Dim> spatial = std::span(grid.shape()).subspan(1, rank);
  const ir::Dim points = ir::product(spatial);
  const Value coordinates = b.add(ir::Reshape{{x.dim(0), 1, points, rank}}, cast(b, grid, dtype));

  std::optional<Taps> taps;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const Array extent(b, x.dim(axis + 2), dtype);
    const Array shifted = pick(b, coordinates, rank - 1 - axis) + 1;
    const Array position = align_corners ? shifted / 2 * (extent - 1) : (shifted * extent - 1) / 2;
    const Taps own = taps_at(b, position, extent, interpolation, padding, align_corners);
    taps = taps ? cross(b, *taps, own, x.dim(axis + 2)) : own;
  }

  const ir::Shape all = {x.dim(0), x.dim(1), points, taps->indices->dim(-1)};
  const Value planes =
      b.add(ir::Reshape{{x.dim(0), x.dim(1), ir::product(std::span(x.shape()).subspan(2))}}, x);
  const Value indices = taps->indices.reshaped({all[0], 1, points * all[3]});
  const Array elements = Array(b, b.add(ir::Gather{2}, planes, indices)).reshaped(all).as(dtype);
  return (elements * taps->weights)
      .sum({3})
      .reshaped(join({x.dim(0), x.dim(1)}, spatial))
      .as(x.dtype());
}

Value affine_grid(Builder& b, Value theta, const ir::Shape& spatial, bool align_corners) {
  const std::int64_t rank = std::ssize(spatial);
  require(theta.rank() == 3 && theta.dim(1) == rank && theta.dim(2) == rank + 1 &&
              is_float(theta.dtype()),
          "expected float matrices [N, {}, {}], got {}", rank, rank + 1, theta.type());
  // Each column of the matrices is [N, 1..., rank], and each coordinate has its own axis.
  const ir::Shape shape = join(join({theta.dim(0)}, ir::Shape(rank, 1)), ir::Shape{rank});
  const DType dtype = working_float(theta.dtype());
  const auto column = [&](std::int64_t k) { return pick(b, theta, k).reshaped(shape).as(dtype); };
  Array grid = column(rank);
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const Array extent(b, spatial[axis], dtype);
    const Array from_centre = Array(b, iota(b, spatial[axis], dtype)) * 2 - (extent - 1);
    const Array coordinate = from_centre / (align_corners ? (extent - 1).at_least(1) : extent);
    grid = grid + column(rank - 1 - axis) *
                      coordinate.reshaped(join({spatial[axis]}, ir::Shape(rank - axis, 1)));
  }
  return grid.as(theta.dtype());
}

Value roi_align(Builder& b, Value x, Value boxes, Value images, const RoiAlignOptions& options) {
  require(x.rank() == 4 && boxes.rank() == 2 && boxes.dim(1) == 4 && images.rank() == 1,
          "expected an input [N, C, H, W], boxes [R, 4] and their images [R], got {}, {} and {}",
          x.type(), boxes.type(), images.type());
  require(options.rows >= 1 && options.columns >= 1,
          "expected 1 or more bins each way, got {} by {}", options.rows, options.columns);
  require(options.samples >= 0, "a bin can't have {} samples", options.samples);
  const DType dtype = working_float(x.dtype());
  const ir::Dim& count = boxes.dim(0);
  const Array corners =
      Array(b, boxes).as(dtype) * options.spatial_scale - (options.half_pixel ? 0.5 : 0);
  const auto length_along = [&](std::int64_t axis) {
    const Array length = pick(b, corners, 5 - axis) - pick(b, corners, 3 - axis);
    return options.half_pixel ? length : length.at_least(1);
  };

  // Reading the start of each box's image refuses an image that doesn't exist.
  const ir::Dim plane = x.dim(2) * x.dim(3);
  const Array starts = Array(b, iota(b, x.dim(0), DType::int64)) * Array(b, plane, DType::int64);
  const Array first = starts.like(gather(b, starts, images, 0)).reshaped({count, 1, 1, 1, 1, 1});
  const Value pixels =
      b.add(ir::Reshape{{x.dim(0) * plane, x.dim(1)}}, b.add(ir::Transpose{{0, 2, 3, 1}}, x));

  // From how far across their boxes the samples lie, as [R or 1, bins * samples], to [R, rows,
  // columns, C]. Between the two, taps are [R, rows, samples, columns, samples, taps].
  const auto pool = [&](const Array& down, const Array& across, std::int64_t samples) {
    const auto taps_along = [&](std::int64_t axis, const Array& fraction, const ir::Shape& shape) {
      const Array extent(b, x.dim(axis), dtype);
      const Array position =
          (pick(b, corners, 3 - axis) + length_along(axis) * fraction).reshaped(shape);
      const Taps taps = taps_at(b, position.at_least(0).at_most(extent - 1), extent,
                                Interpolation::linear, GridPadding::border, false);
      return Taps{taps.indices,
                  taps.weights.where(position.at_least(-1).at_most(extent).equals(position), 0)};
    };
    const Taps rows = taps_along(2, down, {count, options.rows, samples, 1, 1, 1});
    const Taps taps =
        cross(b, rows, taps_along(3, across, {count, 1, 1, options.columns, samples, 1}), x.dim(3));
    const Array weighted = Array(b, read_positions(b, pixels, taps.indices + first, 0)).as(dtype) *
                           unsqueeze(b, taps.weights, {-1});
    return weighted.like(reduce(b, weighted,
                                options.takes_max ? ir::Reduction::max : ir::Reduction::sum,
                                {2, 4, 5}, false));
  };
  const auto finish = [&](const Array& pooled, const Array& samples) {
    const Value result = options.takes_max ? pooled : pooled / samples;
    return cast(b, b.add(ir::Transpose{{0, 3, 1, 2}}, result), x.dtype());
  };
  if (options.samples > 0) {
    const auto fractions = [&](std::int64_t bins) {
      const ir::Dim samples = ir::Dim(bins) * options.samples;
      return (Array(b, iota(b, samples, dtype)) + 0.5) / Array(b, samples, dtype);
    };
    const Array down = fractions(options.rows);
    const Array pooled = pool(down, fractions(options.columns), options.samples);
    return finish(pooled, Array(b, ir::Dim(options.samples) * options.samples, dtype));
  }

  // Each box has its own grid, so a loop takes one sample of every bin at a time.
  const auto grid_along = [&](std::int64_t axis, std::int64_t bins) {
    constexpr double most_samples = 4096;
    const Array samples = -(-length_along(axis) / static_cast<double>(bins)).floor();
    const Array is_sound = samples.at_least(0) <= most_samples;
    return samples.like(
        fail_if(b, samples.at_least(0), is_sound.equals(0),
                fmt::format("a box's bins are NaN, or over {} pixels wide", most_samples)));
  };
  const Array height = grid_along(2, options.rows), width = grid_along(3, options.columns);
  const Array samples = (height * width).reshaped({count, 1, 1, 1});
  const auto add_sample = [&](Value index, std::span<const Value> so_far) -> Iteration {
    const Array number = Array(b, index).as(dtype), row = (number / width.at_least(1)).floor();
    const auto fractions = [&](const Array& place, const Array& side, std::int64_t bins) {
      return ((place + 0.5) / side.at_least(1) + iota(b, bins, dtype)) / static_cast<double>(bins);
    };
    const Array down = fractions(row, height, options.rows);
    const Array one = pool(down, fractions(number - row * width, width, options.columns), 1);
    const Array all =
        options.takes_max ? one.where(number.equals(0), one.at_least(so_far[0])) : one + so_far[0];
    return {.states = {all.where(number < samples, so_far[0])}};
  };
  const Value most = reduce(b, samples.as(DType::int64), ir::Reduction::max, {0, 1, 2, 3}, false);
  KnownValues known;
  const Value none = zeros(b, dtype, {count, options.rows, options.columns, x.dim(1)});
  return finish({b, repeat(b, known, most, std::nullopt, {none}, add_sample)[0]},
                samples.at_least(1));
}

}  // namespace ferrule::ops
