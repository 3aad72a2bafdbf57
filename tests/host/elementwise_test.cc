#include <cmath>
#include <limits>
#include <numeric>

#include "compiler/ir/interpret.h"
#include "tests/host/harness.h"

namespace ferrule::host {
namespace {

/// approximations_test.cc has these.
bool is_approximated(ir::Function function) {
  using enum ir::Function;
  return function == exp || function == log || function == tanh || function == erf;
}

class Elementwise : public HostTest {
 protected:
  /// The values at which types and roundings change their behaviour, and some ordinary ones.
  static Tensor awkward(DType dtype) {
    std::vector<double> values = {std::numeric_limits<double>::quiet_NaN()};
    for (const double magnitude :
         {0.0,     0x1p-149,     0x1p-25,
          0x3p-25, 0x1p-14,      0.3,
          0.5,     1.0,          1.5,
          2.5,     7.0,          127.5,
          128.0,   255.5,        257.0,
          2049.0,  32768.0,      65519.0,
          65520.0, 8388607.5,    0x1p31,
          0x1p32,  0x1p52 - 0.5, 0x1p63,
          0x1p64,  1e300,        std::numeric_limits<double>::infinity()}) {
      values.insert(values.end(), {magnitude, -magnitude});
    }
    return ir::convert(dtype, Tensor::of<double>({std::ssize(values)}, values));
  }

  /// Each function of each pair of awkward values.
  void check_functions(DType dtype) {
    const Tensor values = awkward(dtype);
    const ir::Value x = input({values.size()}, dtype);
    const ir::Value y = input({values.size(), 1}, dtype);
    const ir::Value condition = constant(random(DType::boolean, {values.size()}));
    std::vector<ir::Value> outputs;
    for (const ir::FunctionInfo& function : ir::functions) {
      if (!ir::contains(function.domain, dtype)) continue;
      if (dtype != DType::float64 && is_approximated(function.function)) continue;
      const std::vector<std::vector<ir::Value>> by_arity = {{x}, {x, y}, {condition, x, y}};
      outputs.push_back(map(function.function, by_arity[function.arity - 1]));
    }
    check_on(finish(outputs), {{values, values.reshaped({values.size(), 1})}}, exact);
  }

  void check_casts(DType from) {
    const Tensor values = awkward(from);
    const ir::Value x = input({values.size()}, from);
    std::vector<ir::Value> outputs;
    outputs.reserve(dtypes.size());
    for (const DTypeInfo& to : dtypes) outputs.push_back(add(ir::Cast{to.dtype}, x));
    check_on(finish(outputs), {{values}, {random(from, values.shape())}}, exact);
  }
};

using SlowElementwise = Elementwise;

TEST_F(Elementwise, FunctionsOfCommonTypesMatchBitForBit) {
  for (const DType dtype : {DType::float32, DType::int32, DType::uint8}) check_functions(dtype);
}

TEST_F(Elementwise, CastsFromFloatMatchBitForBit) { check_casts(DType::float32); }

TEST_F(SlowElementwise, FunctionsAndCastsOfEveryTypeMatchBitForBit) {
  for (const DTypeInfo& type : dtypes) {
    SCOPED_TRACE(type.name);
    check_functions(type.dtype);
    check_casts(type.dtype);
  }
}

TEST_F(Elementwise, EveryShortFloatWidensAndRoundsBack) {
  constexpr std::int64_t count = 1 << 16;
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    Tensor all(dtype, {count});
    auto* bits = reinterpret_cast<std::uint16_t*>(all.bytes().data());
    std::iota(bits, bits + count, 0);
    const ir::Value wide = add(ir::Cast{DType::float32}, input({count}, dtype));
    // Half of these products are ties.
    const ir::Value scaled =
        map(ir::Function::multiply, {wide, constant(Tensor::of<float>({}, {1.5F}))});
    check_on(finish({wide, add(ir::Cast{dtype}, scaled)}), {{all}}, exact);
  }
}

TEST_F(Elementwise, QuantizeRoundsTiesAndExtremesAsTheInterpreterDoes) {
  const Tensor values = awkward(DType::float32);
  const ir::Value x = input({values.size()});
  std::vector<ir::Value> outputs;
  for (const ir::Quantization& quantization :
       {ir::Quantization{{1}, 0}, ir::Quantization{{0.2F}, -7},
        ir::Quantization{random_scales(values.size(), 0.03F), 0, 0}}) {
    outputs.push_back(add(ir::Quantize{quantization}, x));
    outputs.push_back(add(ir::Dequantize{}, outputs.back()));
  }
  check_on(finish(outputs), {{values}, {random(DType::float32, values.shape())}}, exact);
}

TEST_F(Elementwise, QuantizeRoundsTheNeighboursOfEveryTieAsTheInterpreterDoes) {
  for (const float scale : random_scales(4, 0.03F)) {
    std::vector<float> values;
    for (int level = -130; level < 130; ++level) {
      float value = (static_cast<float>(level) + 0.5F) * scale * (1 - 0x1p-19F);
      for (int i = 0; i < 64; ++i) values.push_back(value = std::nextafter(value, 2 * value));
    }
    const Extents shape = {std::ssize(values)};
    check_on(finish({add(ir::Quantize{{{scale}, 0}}, input({shape[0]}))}),
             {{Tensor::of(shape, values)}}, exact);
  }
}

TEST_F(Elementwise, QuantizedPixelsMatchBitForBit) {
  int in_integers = 0;
  for (int round = 0; round < 8; ++round) {
    const std::int64_t channels = round == 0 ? 1 : 3;
    ir::Value x = add(ir::Cast{DType::float32}, input({1, 64, 64, channels}, DType::uint8));
    for (const auto& [function, typical] :
         {std::pair{ir::Function::subtract, 120.0F}, {ir::Function::divide, 60.0F}})
      x = map(function, {x, constant(Tensor::of({channels}, random_scales(channels, typical)))});
    // The smaller scale saturates.
    const ir::Quantization format{random_scales(1, round % 2 == 0 ? 0.06F : 0.015F),
                                  static_cast<int>(draw(-20, 20))};
    const ir::Graph graph =
        finish({add(ir::Quantize{format}, add(ir::Transpose{{0, 3, 1, 2}}, x))});
    check_on(graph, {random_inputs(graph)}, exact);
    in_integers +=
        assembly(graph, cpu_models().front()).find("vdivps") == std::string::npos ? 1 : 0;
  }
  EXPECT_GE(in_integers, 7);
}

TEST_F(Elementwise, MultiplyThenAddIsNotContracted) {
  const ir::Value x =
      add(ir::Dequantize{}, input({1000}, DType::int8, ir::Quantization{{0.0123F}, 3}));
  check({map(ir::Function::add, {x, input({1000})})}, exact);
}

TEST_F(Elementwise, RequantizeMatchesBitForBit) {
  const ir::Value sums =
      input({2, 19, 21}, DType::int32, ir::Quantization{random_scales(19, 4e-9F), 0, 1});
  const ir::Value other = input({2, 19, 21}, DType::int8, ir::Quantization{{0.04F}, -20});
  const ir::Quantization result{{0.1F}, 5};
  check({add(ir::Requantize{result}, sums), add(ir::Requantize{result, 5, 100}, sums, other),
         add(ir::Requantize{result}, other, other)},
        exact);
}

TEST_F(Elementwise, ScalarsAndEmptyTensorsWork) {
  const ir::Value scalar = input({});
  const ir::Value empty = input({3, 0, 2});
  check({relu(scalar), map(ir::Function::add, {empty, scalar}),
         add(ir::Reduce{ir::Reduction::sum, {1}}, relu(empty)),
         add(ir::Pad{{0, 1, 0}, {0, 2, 0}}, relu(empty), scalar)},
        exact);
}

TEST_F(Elementwise, InputsConstantsAndRepeatsCanBeOutputs) {
  const ir::Value x = input({5, 7});
  const ir::Value y = relu(x);
  input({2});
  check({x, weights({9}), y, y, map(ir::Function::add, {y, y})}, exact);
}

}  // namespace
}  // namespace ferrule::host
