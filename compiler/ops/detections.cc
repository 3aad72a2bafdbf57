#include "compiler/ops/detections.h"

#include "compiler/ops/arrange.h"
#include "compiler/ops/array.h"
#include "compiler/ops/composite.h"
#include "compiler/ops/ordering.h"
#include "compiler/ops/positions.h"

namespace ferrule::ops {
namespace {

Value decode_boxes(Builder& b, Value offsets, Value anchors,
                   const std::array<double, 4>& divisors) {
  const Tensor by = Tensor::of<double>({4}, {divisors.begin(), divisors.end()});
  const Value scaled = Array(b, offsets) / cast(b, b.constant(by), offsets.dtype());
  const auto half = [&](Value x, std::int64_t first) {
    return Array(b, b.add(ir::Slice{1, first, 2}, x));
  };
  const Array centre = half(scaled, 0) * half(anchors, 2) + half(anchors, 0);
  const Array reach = half(scaled, 2).apply(ir::Function::exp) * 0.5 * half(anchors, 2);
  return concat(b, {centre - reach, centre + reach}, 1);
}

std::vector<Value> select_boxes(Builder& b, Value boxes, Value scores,
                                const DetectionOptions& options) {
  // Each line of scores is suppressed by itself.
  const bool by_class = options.count_for_each_class.has_value();
  const Value lines =
      swap_axes(b, by_class ? scores : reduce(b, scores, ir::Reduction::max, {1}, true), 0, 1);
  const auto [sorted, order] = top_k(b, lines, scores.dim(0), 1, true);
  const Array ranked(b, sorted);
  const ir::Dim most = ir::min(
      std::min(options.count_for_each_class.value_or(options.count), options.count), scores.dim(0));
  const Array kept(b, b.add(ir::Suppress{}, read_positions(b, boxes, order, 0),
                            Value(ranked.like(options.least_score) <= ranked),
                            Value(ranked.like(options.most_overlap)), size_value(b, most)));

  // Only a line's survivors are ranked again. A scatter drops the others, at -1.
  const Value slots = (Array(b, cumulate(b, kept.as(DType::int64), 1)) - 1).where(kept, -1);
  const ir::Dim all = lines.dim(0) * most;
  const auto survivors = [&](Value x, double filler) {
    const Value empty = full(b, x.dtype(), {lines.dim(0), most}, filler);
    return b.add(ir::Reshape{{all}}, b.add(ir::Scatter{1}, empty, slots, x));
  };
  const Value padded = b.add(ir::Pad{{0}, {ir::max(options.count - all, 0)}},
                             survivors(sorted, -infinity), Value(ranked.like(-infinity)));
  const auto [best, places] = top_k(b, padded, options.count, 0, true);
  const Array is_found = Array(b, best) > -infinity;
  const Value anchor = read_positions(b, survivors(order, 0), places, 0);
  const Array classes = by_class
                            ? Array(b, places) / size_value(b, most)
                            : Array(b, find_extreme(b, read_positions(b, scores, anchor, 0), 1));
  return {
      Array(b, read_positions(b, boxes, anchor, 0)).where(is_found.reshaped({options.count, 1}), 0),
      classes.as(DType::float32).where(is_found, 0), Array(b, best).where(is_found, 0),
      is_found.as(DType::float32).sum({0}, true)};
}

}  // namespace

Detections detect(Builder& b, Value offsets, Value scores, Value anchors,
                  const DetectionOptions& options) {
  require(offsets.rank() == 2 && offsets.dim(1) == 4 && anchors.type() == offsets.type() &&
              scores.rank() == 2 && scores.dim(0) == offsets.dim(0) &&
              scores.dtype() == DType::float32,
          "expected offsets and anchors of [N, 4] and float32 scores of [N, classes], got {}, {} "
          "and {}",
          offsets.type(), anchors.type(), scores.type());
  require(options.count >= 1, "it can't give {} detections", options.count);
  const auto formula = [&](Builder& body, std::span<const Value> in) {
    return select_boxes(body, decode_boxes(body, in[0], in[2], options.divisors), in[1], options);
  };
  const std::vector<Value> found =
      composites(b, "detections", {}, {offsets, scores, anchors}, formula);
  return {found[0], found[1], found[2], found[3]};
}

}  // namespace ferrule::ops
