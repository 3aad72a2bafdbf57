// The last steps of detectors.
#include <flatbuffers/flexbuffers.h>

#include "compiler/import/tflite/operators.h"
#include "compiler/ops/arrange.h"
#include "compiler/ops/detections.h"
#include "compiler/ops/ordering.h"

namespace ferrule::tflite {
namespace {

/// Its options are a FlexBuffer.
Results post_process(Builder& b, Call& c) {
  const std::vector<std::uint8_t> bytes = c.custom_options();
  std::vector<std::uint8_t> verified;
  require(flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &verified),
          "its options are damaged");
  const flexbuffers::Map map = flexbuffers::GetRoot(bytes).AsMap();
  const auto number = [&](const char* name, std::optional<double> fallback = std::nullopt) {
    const flexbuffers::Reference found = map[name];
    require(found.IsNumeric() || found.IsBool() || fallback, "the option '{}' is missing", name);
    return found.IsNumeric() || found.IsBool() ? found.AsDouble() : *fallback;
  };
  const auto count = [&](const char* name, std::optional<double> fallback = std::nullopt) {
    const double value = number(name, fallback);
    require(value >= 1 && value < 0x1p31, "the option '{}' can't be {}", name, value);
    return static_cast<std::int64_t>(value);
  };
  require(count("max_classes_per_detection") == 1, "several classes for one box aren't supported");
  ops::DetectionOptions options{
      {number("y_scale"), number("x_scale"), number("h_scale"), number("w_scale")},
      number("nms_score_threshold"),
      number("nms_iou_threshold"),
      count("max_detections")};
  if (number("use_regular_nms", 0) != 0)
    options.count_for_each_class = count("detections_per_class", 100);

  // Key points may follow a box, and a background may come before the classes.
  const Value offsets = b.add(ir::Slice{1, 0, 4}, ops::squeeze(b, c.input(0), {0}));
  const Value all = ops::squeeze(b, c.input(1), {0});
  const std::int64_t classes = count("num_classes");
  const Value scores =
      b.add(ir::Slice{1, all.dim(ops::resolve_axis(1, all.rank())) - classes, classes}, all);
  const ops::Detections found = ops::detect(b, offsets, scores, c.input(2), options);
  const auto batched = [&](Value x) { return ops::unsqueeze(b, x, {0}); };
  return std::vector{batched(found.boxes), batched(found.classes), batched(found.scores),
                     found.count};
}

/// The indices that are kept, then in version 5 their scores, and then their count. Zeros fill the
/// first two.
template <bool gives_scores>
Results suppress(Builder& b, Call& c) {
  if (gives_scores) require(ir::scalar_of(c.input(5)) == 0, "soft suppression isn't supported");
  const Dim most = c.size(2);
  const Value boxes = ops::unsqueeze(b, c.input(0), {0}), scores = c.input(1);
  const ops::SuppressionOptions options{c.input(3), c.input(4), c.input(2)};
  const Value kept = ops::select(
      b, ops::non_max_suppression(b, boxes, ops::unsqueeze(b, scores, {0, 1}), options), 1, 2);
  const auto filled = [&](Value x) {
    return ops::pad(b, x, {0}, {most - kept.dim(0)}, ir::PadMode::constant);
  };
  Results results = filled(kept);
  if (gives_scores) results.push_back(filled(b.add(ir::Gather{}, scores, kept)));
  results.push_back(ops::size_value(b, kept.dim(0)));
  return results;
}

constexpr auto detection_table = std::to_array<Operator>({
    {"NON_MAX_SUPPRESSION_V4", suppress<false>},
    {"NON_MAX_SUPPRESSION_V5", suppress<true>},
    {"TFLite_Detection_PostProcess", post_process},
});

}  // namespace

std::span<const Operator> detection_operators() { return detection_table; }

}  // namespace ferrule::tflite
