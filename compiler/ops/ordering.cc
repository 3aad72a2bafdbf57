#include "compiler/ops/ordering.h"

#include <algorithm>

#include "compiler/ops/arrange.h"
#include "compiler/ops/indexing.h"
#include "compiler/ops/positions.h"

namespace ferrule::ops {
namespace {

using ir::Function;

/// Moved one place up `axis`, with the scalar `first` in the gap.
Value shifted(Builder& b, Value x, std::int64_t axis, Value first) {
  ir::Pad pad{ir::Shape(x.rank(), 0), ir::Shape(x.rank(), 0)};
  pad.before[axis] = 1;
  pad.after[axis] = -1;
  return b.add(pad, x, first);
}

/// For each element of a matrix, how many distinct smaller ones its column has.
Array rank_columns(Builder& b, Value keys) {
  const Value order = b.add(ir::Sort{}, keys);
  const Array sorted(b, b.add(ir::Gather{}, keys, order));
  const Array is_first = along(b, iota(b, keys.dim(0)), 0, 2).equals(0);
  const Array repeats = is_first | sorted.equals(shifted(b, sorted, 0, sorted.like(0)));
  const Value ranks = b.add(ir::Scan{}, Value(repeats.equals(0).as(DType::int64)));
  return {b, b.add(ir::Scatter{}, ranks, order, ranks)};
}

/// Likewise for whole rows, in dictionary order. Each round joins the ranks of two columns.
Array rank_rows(Builder& b, Value rows) {
  const ir::Dim& count = rows.dim(0);
  Array ranks = rank_columns(b, rows);
  while (ranks->dim(1) != 1) {
    const ir::Dim pairs = ir::max((ranks->dim(1) + 1) / 2, 1);
    const Value even = b.add(ir::Pad{{0, 0}, {0, pairs * 2 - ranks->dim(1)}}, Value(ranks));
    const auto half = [&](std::int64_t first) {
      return Array(b, b.add(ir::Slice{1, first, pairs, 2}, even));
    };
    ranks = rank_columns(b, half(0) * Array(b, count, DType::int64) + half(1));
  }
  return ranks.reshaped({count});
}

}  // namespace

Value cumulate(Builder& b, Value x, std::int64_t axis, const ScanOptions& options) {
  axis = resolve_axis(axis, x.rank());
  const DType dtype = x.dtype();
  if (is_float(dtype)) x = cast(b, x, working_float(dtype));
  if (options.is_reversed) x = flip(b, x, {axis});
  if (options.is_exclusive) {
    x = shifted(b, x, axis, scalar(b, x.dtype(), options.combiner == Function::multiply ? 1 : 0));
  }
  x = b.add(ir::Scan{options.combiner, axis}, x);
  return cast(b, options.is_reversed ? flip(b, x, {axis}) : x, dtype);
}

Value cumulate(Builder& b, Value x, Value axis, const ScanOptions& options) {
  const Array chosen = to_positions(b, axis, x.rank());
  Array result(b, x);
  for (const std::int64_t each : axes_from(0, x.rank())) {
    result = result.like(cumulate(b, x, each, options))
                 .where(chosen.equals(static_cast<double>(each)), result);
  }
  return result;
}

Value find_extreme(Builder& b, Value x, std::int64_t axis, const ExtremeOptions& options) {
  using ir::Reduction;
  axis = resolve_axis(axis, x.rank());
  const ir::Dim extent = x.dim(axis);
  const std::string is_empty =
      fmt::format("axis {} of {} has nothing to choose from", axis, x.type());
  require(extent != 0, "{}", is_empty);
  if (extent.range().contains(0))
    x = fail_if(b, x, Array(b, extent, DType::int64).equals(0), is_empty);

  const Array all(b, x);
  Array wins =
      all.equals(reduce(b, x, options.is_largest ? Reduction::max : Reduction::min, {axis}, true));
  if (is_float(x.dtype())) wins = wins | all.equals(all).equals(0);
  const Array position = along(b, iota(b, extent), axis, x.rank());
  const Array never(b, options.last_of_equals ? -1 : extent, DType::int64);
  return reduce(b, position.where(wins, never),
                options.last_of_equals ? Reduction::max : Reduction::min, {axis},
                options.keep_axis);
}

Ranking top_k(Builder& b, Value x, const ir::Dim& count, std::int64_t axis, bool is_largest) {
  axis = resolve_axis(axis, x.rank());
  const Value indices = b.add(ir::Slice{axis, 0, count}, b.add(ir::Sort{axis, is_largest}, x));
  return {b.add(ir::Gather{axis}, x, indices), indices};
}

Distinct unique(Builder& b, Value x, std::int64_t axis, bool is_sorted) {
  axis = resolve_axis(axis, x.rank());
  const ir::Dim count = x.dim(axis);
  const Value each = iota(b, count);
  if (count == 0) return {x, each, each, each};
  const ir::Dim width = ir::product(splice(x.shape(), axis, 1, {}));
  require(width.is_static(), "slices of {} elements can't be compared; fix their size with --shape",
          width);
  Axes order = axes_from(0, x.rank());
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  Value inverse = rank_rows(b, b.add(ir::Reshape{{count, width}}, b.add(ir::Transpose{order}, x)));

  // Ranks that no slice has keep an index past the end, and so sort last.
  const Array absent = Array(b, count, DType::int64).broadcast({count});
  Value firsts = b.add(ir::Scatter{0, Function::minimum}, Value(absent), inverse, each);
  if (!is_sorted) {
    const Value by_arrival = b.add(ir::Sort{}, firsts);
    firsts = b.add(ir::Gather{}, firsts, by_arrival);
    inverse = b.add(ir::Gather{}, b.add(ir::Scatter{}, each, by_arrival, each), inverse);
  }
  const Value found = (Array(b, firsts) < absent).as(DType::int64).sum({0});
  firsts = b.add(ir::Truncate{b.new_size({0, count.range().max})}, firsts, found);
  const Value ones = absent.like(1).broadcast({count});
  return {
      read_positions(b, x, firsts, axis), firsts, inverse,
      b.add(ir::Scatter{0, Function::add}, zeros(b, DType::int64, firsts.shape()), inverse, ones)};
}

Value non_max_suppression(Builder& b, Value boxes, Value scores,
                          const SuppressionOptions& options) {
  require(boxes.rank() == 3 && boxes.dim(2) == 4 && scores.rank() == 3,
          "expected boxes [images, N, 4] and scores [images, classes, N], got {} and {}",
          boxes.type(), scores.type());
  const ir::Dim& count = scores.dim(2);
  const auto as_scalar = [&](Value x, DType dtype) { return Array(b, x).as(dtype).reshaped({}); };
  const DType dtype = working_float(boxes.dtype());
  const Value corners = Array(b, boxes).as(dtype).reshaped({scores.dim(0), 1, count, 4});
  const Array front(b, b.add(ir::Slice{3, 0, 2}, corners));
  const Array back(b, b.add(ir::Slice{3, 2, 2}, corners));
  const Array first = options.are_centred ? front - back / 2 : front;
  const Value second = options.are_centred ? front + back / 2 : back;
  const Value upright = concat(b, {first.at_most(second), first.at_least(second)}, 3);

  const auto [best, order] = top_k(b, scores, count, 2, true);
  const Array candidates = options.score_threshold
                               ? as_scalar(*options.score_threshold, scores.dtype()) < best
                               : Array(b, best).equals(best);
  const Value limit =
      options.limit ? as_scalar(*options.limit, DType::int64) : Array(b, count, DType::int64);
  const Value kept =
      b.add(ir::Suppress{}, b.add(ir::Gather{2}, upright, unsqueeze(b, order, {3})),
            Value(candidates), Value(as_scalar(options.overlap_threshold, dtype)), limit);

  const ir::Reshape flatten{{scores.type().size()}};
  const Array chosen = along(b, true_positions(b, b.add(flatten, kept)), 0, 2);
  const Array line = chosen / Array(b, count, DType::int64);
  const Array classes(b, scores.dim(1), DType::int64);
  return concat(b,
                {line / classes, line.apply(Function::remainder, classes),
                 read_positions(b, b.add(flatten, order), chosen, 0)},
                1);
}

}  // namespace ferrule::ops
