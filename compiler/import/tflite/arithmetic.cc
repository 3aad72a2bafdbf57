// Elementwise operators, reductions and spectra.
#include <algorithm>

#include "compiler/import/tflite/operators.h"
#include "compiler/ops/activations.h"
#include "compiler/ops/elementwise.h"
#include "compiler/ops/fourier.h"
#include "compiler/ops/normalisations.h"
#include "compiler/ops/ordering.h"
#include "compiler/ops/statistics.h"

namespace ferrule::tflite {
namespace {

using ir::Reduction;
using ops::Comparison;

template <Function function>
Results unary(Builder& b, Call& c) {
  return ops::map(b, function, c.input(0));
}

template <Value (*function)(Builder&, Value)>
Results unary_of(Builder& b, Call& c) {
  return function(b, c.input(0));
}

template <Value (*function)(Builder&, Value, Value)>
Results binary_of(Builder& b, Call& c) {
  const Value left = c.input(0);
  return function(b, left, c.input(1));
}

template <Function function>
Results binary(Builder& b, Call& c) {
  const Value left = c.input(0);
  return ops::map(b, function, left, c.input(1));
}

template <Function function, typename Options>
Results fused(Builder& b, Call& c) {
  return activate(b, binary<function>(b, c).front(), c.options<Options>().activation());
}

template <fb::Activation activation>
Results clamp(Builder& b, Call& c) {
  return activate(b, c.input(0), activation);
}

template <Comparison comparison>
Results compare(Builder& b, Call& c) {
  const Value left = c.input(0);
  return ops::compare(b, comparison, left, c.input(1));
}

/// The importer converts it to the output's type.
Results convert(Builder&, Call& c) { return c.input(0); }

Results square(Builder& b, Call& c) { return Array(b, c.input(0)) * c.input(0); }

Results squared_difference(Builder& b, Call& c) {
  const Array difference(b, binary<Function::subtract>(b, c).front());
  return difference * difference;
}

Results add_all(Builder& b, Call& c) {
  Array sum(b, c.input(0));
  for (std::size_t k = 1; k < c.input_count(); ++k) sum = sum + c.input(k);
  return sum;
}

/// In the first version, a vector of conditions runs along the first axis.
template <bool broadcasts>
Results choose(Builder& b, Call& c) {
  const std::vector<Value> in = {c.input(0), c.input(1), c.input(2)};
  const bool picks_rows = !broadcasts && in[0].rank() == 1 && in[1].rank() > 1;
  return ops::where(b,
                    picks_rows ? ops::unsqueeze(b, in[0], ops::axes_from(1, in[1].rank())) : in[0],
                    in[1], in[2]);
}

Results softmax(Builder& b, Call& c) {
  const Array x(b, c.input(0));
  const float beta = c.options<fb::Softmax>().beta();
  return ops::softmax(b, beta == 1 ? x : x * beta, {-1});
}

/// An axis may be named twice.
ops::Axes reduced_axes(Call& c) {
  ops::Axes axes = c.integers(1);
  if (c.input(0).rank() == 0) return {};
  for (std::int64_t& axis : axes) axis = ops::resolve_axis(axis, c.input(0).rank());
  std::ranges::sort(axes);
  axes.erase(std::ranges::unique(axes).begin(), axes.end());
  return axes;
}

template <Reduction kind>
Results reduce(Builder& b, Call& c) {
  const ops::Axes axes = reduced_axes(c);
  return ops::reduce(b, c.input(0), kind, axes, c.options<fb::Reducer>().keeps_axes());
}

template <Value (*function)(Builder&, Value, const ops::Axes&, bool)>
Results reduce_by(Builder& b, Call& c) {
  const ops::Axes axes = reduced_axes(c);
  return function(b, c.input(0), axes, c.options<fb::Reducer>().keeps_axes());
}

template <bool is_largest>
Results find_extreme(Builder& b, Call& c) {
  const std::int64_t axis = c.integer(1);
  return ops::find_extreme(b, c.input(0), axis, {is_largest});
}

Results top_k(Builder& b, Call& c) {
  const Dim count = c.size(1);
  const auto [values, indices] = ops::top_k(b, c.input(0), count, -1, true);
  return std::vector{values, indices};
}

Results cumulate(Builder& b, Call& c) {
  const auto& options = c.options<fb::Cumsum>();
  const std::int64_t axis = c.integer(1);
  return ops::cumulate(b, c.input(0), axis,
                       {Function::add, options.is_exclusive(), options.is_reversed()});
}

Results real_fourier(Builder& b, Call& c) {
  const Integers lengths = c.integers(1);
  require(lengths.size() == 2, "expected two lengths, got {}", lengths.size());
  const Value rows = ops::fourier(b, ops::unsqueeze(b, c.input(0), {-1}), -2,
                                  {.length = lengths[1], .is_one_sided = true});
  return lengths[0] == 1 && rows.rank() > 2 && rows.dim(-3) == 1
             ? rows
             : ops::fourier(b, rows, -3, {lengths[0]});
}

constexpr auto arithmetic_table = std::to_array<Operator>({
    {"ABS", unary<Function::abs>},
    {"ADD", fused<Function::add, fb::Add>},
    {"ADD_N", add_all},
    {"ARG_MAX", find_extreme<true>},
    {"ARG_MIN", find_extreme<false>},
    {"ATAN2", binary_of<ops::arctangent>},
    {"CAST",
     [](Builder& b, Call& c) -> Results { return ops::cast(b, c.stored(0), c.result_type()); }},
    {"CEIL", unary_of<ops::ceil>},
    {"COMPLEX_ABS", unary_of<ops::magnitude>, OnComplex::knows},
    {"COS", unary<Function::cos>},
    {"CUMSUM", cumulate},
    {"DENSIFY", [](Builder&, Call& c) -> Results { return c.stored(0); }},
    {"DEQUANTIZE", convert},
    {"DIV", fused<Function::divide, fb::Divide>},
    {"ELU", [](Builder& b, Call& c) -> Results { return ops::elu(b, c.input(0), 1); }},
    {"EQUAL", compare<Comparison::equal>},
    {"EXP", unary<Function::exp>},
    {"FLOOR", unary_of<ops::floor>},
    {"FLOOR_DIV", binary_of<ops::floor_divide>},
    {"FLOOR_MOD", binary_of<ops::modulo>},
    {"GELU",
     [](Builder& b, Call& c) -> Results {
       return ops::gelu(b, c.input(0), c.options<fb::Gelu>().is_approximate());
     }},
    {"GREATER", compare<Comparison::greater>},
    {"GREATER_EQUAL", compare<Comparison::greater_equal>},
    {"HARD_SWISH", unary_of<ops::hard_swish>},
    {"IMAG", unary_of<ops::imaginary_part>, OnComplex::knows},
    {"LEAKY_RELU",
     [](Builder& b, Call& c) -> Results {
       return ops::leaky_relu(b, c.input(0), c.options<fb::LeakyRelu>().alpha());
     }},
    {"LESS", compare<Comparison::less>},
    {"LESS_EQUAL", compare<Comparison::less_equal>},
    {"LOG", unary<Function::log>},
    {"LOGICAL_AND", binary_of<ops::logical_and>},
    {"LOGICAL_NOT", unary_of<ops::logical_not>},
    {"LOGICAL_OR", binary_of<ops::logical_or>},
    {"LOGISTIC", unary_of<ops::sigmoid>},
    {"LOG_SOFTMAX",
     [](Builder& b, Call& c) -> Results { return ops::log_softmax(b, c.input(0), {-1}); }},
    {"MAXIMUM", binary<Function::maximum>},
    {"MEAN", reduce<Reduction::mean>},
    {"MINIMUM", binary<Function::minimum>},
    {"MUL", fused<Function::multiply, fb::Multiply>},
    {"NEG", unary<Function::negate>},
    {"NOT_EQUAL", compare<Comparison::not_equal>},
    {"POW", binary_of<ops::power>},
    {"PRELU", binary_of<ops::prelu>},
    {"QUANTIZE", convert},
    {"REAL", unary_of<ops::real_part>, OnComplex::knows},
    {"REDUCE_ALL", reduce_by<ops::all>},
    {"REDUCE_ANY", reduce_by<ops::any>},
    {"REDUCE_MAX", reduce<Reduction::max>},
    {"REDUCE_MIN", reduce<Reduction::min>},
    {"REDUCE_PROD", reduce<Reduction::product>},
    {"RELU", clamp<fb::Activation::RELU>},
    {"RELU6", clamp<fb::Activation::RELU6>},
    {"RELU_0_TO_1",
     [](Builder& b, Call& c) -> Results { return Array(b, c.input(0)).at_least(0).at_most(1); }},
    {"RELU_N1_TO_1", clamp<fb::Activation::RELU_N1_TO_1>},
    {"RFFT2D", real_fourier},
    {"ROUND", unary<Function::round>},
    {"RSQRT", unary_of<ops::reciprocal_sqrt>},
    {"SELECT", choose<false>},
    {"SELECT_V2", choose<true>},
    {"SIGN", unary_of<ops::sign>},
    {"SIN", unary<Function::sin>},
    {"SOFTMAX", softmax},
    {"SQRT", unary<Function::sqrt>},
    {"SQUARE", square},
    {"SQUARED_DIFFERENCE", squared_difference},
    {"SUB", fused<Function::subtract, fb::Subtract>},
    {"SUM", reduce<Reduction::sum>},
    {"TANH", unary<Function::tanh>},
    {"TOPK_V2", top_k},
});

}  // namespace

std::span<const Operator> arithmetic_operators() { return arithmetic_table; }

}  // namespace ferrule::tflite
