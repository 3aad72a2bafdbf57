#include "api/scores.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/error.h"
#include "runtime/ports.h"

namespace ferrule {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

double from_float16(std::uint16_t bits) {
  const int exponent = bits >> 10 & 0x1f;
  const int fraction = bits & 0x3ff;
  const double magnitude = exponent == 0x1f ? (fraction == 0 ? infinity : std::nan(""))
                           : exponent == 0  ? std::ldexp(fraction, -24)
                                            : std::ldexp(fraction + 0x400, exponent - 25);
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

double from_bfloat16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

template <typename Stored>
std::vector<double> convert(
    const Tensor& tensor,
    double (*to_double)(Stored) = [](Stored value) { return static_cast<double>(value); }) {
  std::vector<double> values(tensor.size());
  const auto* stored = reinterpret_cast<const Stored*>(tensor.bytes().data());
  std::transform(stored, stored + tensor.size(), values.begin(), to_double);
  return values;
}

double rank_of(double score) { return std::isnan(score) ? -infinity : score; }

/// A quantized softmax sums to 1 only roughly.
bool are_probabilities(std::span<const double> scores) {
  constexpr double tolerance = 0.02;
  return std::ranges::all_of(scores, [](double score) { return score >= 0 && score <= 1; }) &&
         std::abs(std::reduce(scores.begin(), scores.end()) - 1) < tolerance;
}

}  // namespace

std::vector<double> to_doubles(const Tensor& tensor) {
  switch (tensor.dtype()) {
    case DType::int8: return convert<std::int8_t>(tensor);
    case DType::int16: return convert<std::int16_t>(tensor);
    case DType::int32: return convert<std::int32_t>(tensor);
    case DType::int64: return convert<std::int64_t>(tensor);
    case DType::boolean:
    case DType::uint8: return convert<std::uint8_t>(tensor);
    case DType::uint16: return convert<std::uint16_t>(tensor);
    case DType::uint32: return convert<std::uint32_t>(tensor);
    case DType::uint64: return convert<std::uint64_t>(tensor);
    case DType::float16: return convert(tensor, from_float16);
    case DType::bfloat16: return convert(tensor, from_bfloat16);
    case DType::float32: return convert<float>(tensor);
    case DType::float64: return convert<double>(tensor);
  }
  internal_error("a tensor has a known type");
}

bool holds_classes(DType dtype) { return !is_float(dtype) && size_bytes(dtype) > 1; }

std::optional<std::int64_t> class_count(const Bundle& bundle) {
  if (bundle.outputs.empty() || bundle.outputs.front().shape.empty()) return {};
  if (holds_classes(bundle.outputs.front().dtype)) return {};
  const std::span<const PortDimension> shape = bundle.outputs.front().shape;
  const std::size_t axis = shape.size() == 1 ? 0 : 1;
  const bool flat = std::ranges::all_of(shape.subspan(axis + 1),
                                        [](const PortDimension& rest) { return rest.max == 1; });
  if (!flat || !is_static(shape[axis]) || shape[axis].min < 2) return {};
  return shape[axis].min;
}

void check_labels(const Bundle& bundle) {
  const std::optional<std::int64_t> classes = class_count(bundle);
  if (bundle.labels.empty() || !classes) return;
  require(std::ssize(bundle.labels) == *classes,
          "--labels names {} classes, but output '{}' scores {}; write one name a line for each, "
          "with no header",
          bundle.labels.size(), bundle.outputs.front().name, *classes);
}

std::int64_t best_class(std::span<const double> scores) {
  return std::ranges::max_element(scores, {}, rank_of) - scores.begin();
}

std::vector<Prediction> top_classes(std::span<const double> scores, std::int64_t count) {
  std::vector<Prediction> top(scores.size());
  for (std::int64_t i = 0; i < std::ssize(scores); ++i) top[i] = {i, scores[i]};
  std::ranges::sort(top, {}, [](const Prediction& entry) {
    return std::pair(-rank_of(entry.probability), entry.index);
  });
  if (!top.empty() && !are_probabilities(scores)) {
    const double highest = top.front().probability;
    double sum = 0;
    for (Prediction& entry : top) sum += entry.probability = std::exp(entry.probability - highest);
    for (Prediction& entry : top) entry.probability /= sum;
  }
  return {top.begin(), top.begin() + std::min<std::int64_t>(count, std::ssize(top))};
}

}  // namespace ferrule
