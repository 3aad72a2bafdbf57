// The errors that docs/host.md states, against libm in float64.
#include <bit>
#include <cmath>
#include <limits>

#include "tests/host/harness.h"

namespace ferrule::host {
namespace {

using Floats = std::numeric_limits<float>;

struct Approximation {
  ir::Function function;
  double (*exact)(double);
  double most_last_places;
};

const std::array<Approximation, 4> approximations = {{{ir::Function::exp, std::exp, 2},
                                                      {ir::Function::log, std::log, 2},
                                                      {ir::Function::tanh, std::tanh, 8},
                                                      {ir::Function::erf, std::erf, 8}}};

bool is_subnormal(double value) { return value != 0 && std::abs(value) < Floats::min(); }

double last_places_between(float found, double exact) {
  const auto rounded = static_cast<float>(exact);
  if (std::isnan(exact)) return std::isnan(found) ? 0 : INFINITY;
  if (found == rounded) return std::signbit(found) == std::signbit(rounded) ? 0 : INFINITY;
  if (is_subnormal(exact) && found == 0) return 0;
  if (!std::isfinite(rounded) || std::isnan(found) || exact == 0) return INFINITY;
  return std::abs(found - exact) /
         std::ldexp(1, std::max(std::ilogb(exact) - 23, Floats::min_exponent - Floats::digits));
}

class Approximations : public HostTest {
 protected:
  /// At every float32 whose bits are a multiple of `step`, and at the edges of each function.
  void check_errors(std::uint32_t step) {
    std::vector<float> values;
    for (std::uint64_t bits = 0; bits < std::uint64_t{1} << 32; bits += step)
      values.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    for (const float edge :
         {0.0F, 1.0F, 3.92F, 9.0F, 87.33654F, 88.72283F, Floats::min(), Floats::max()}) {
      for (const float value : {std::nextafter(edge, 0.0F), edge, std::nextafter(edge, INFINITY)})
        values.insert(values.end(), {value, -value});
    }
    // ARMv7 takes a subnormal argument for zero.
    if (std::getenv("FERRULE_TEST_CPU") != nullptr) std::erase_if(values, is_subnormal);

    const ir::Value x = input({std::ssize(values)});
    std::vector<ir::Value> results;
    results.reserve(approximations.size());
    for (const Approximation& each : approximations) results.push_back(map(each.function, {x}));
    run_on(finish(results), {{Tensor::of({std::ssize(values)}, values)}},
           [&](std::size_t, const std::vector<Tensor>& outputs) {
             for (std::size_t k = 0; k < outputs.size(); ++k)
               expect_within(approximations[k], values, outputs[k]);
           });
  }

  static void expect_within(const Approximation& approximation, std::span<const float> values,
                            const Tensor& output) {
    const std::span<const float> found = output.elements<float>();
    std::pair<double, float> worst;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double error = last_places_between(found[i], approximation.exact(values[i]));
      if (error > worst.first) worst = {error, values[i]};
    }
    EXPECT_LE(worst.first, approximation.most_last_places)
        << info(approximation.function).name << " of " << worst.second;
  }
};

using SlowApproximations = Approximations;

TEST_F(Approximations, KeepToTheirStatedErrors) { check_errors(65'521); }
TEST_F(SlowApproximations, KeepToTheirStatedErrors) { check_errors(1021); }

TEST_F(Approximations, SaturateAtExactlyOne) {
  const ir::Value x = input({4});
  check_on(finish({map(ir::Function::tanh, {x}), map(ir::Function::erf, {x})}),
           {{Tensor::of<float>({4}, {10, -10, 1e30F, -INFINITY})}}, exact);
}

TEST_F(Approximations, ServeTheShortFloatsToo) {
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    const ir::Value x = input({100}, dtype);
    std::vector<ir::Value> results;
    results.reserve(approximations.size());
    for (const Approximation& each : approximations) results.push_back(map(each.function, {x}));
    check(results, dtype == DType::float16 ? 0x1p-10 : 0x1p-7);
  }
}

}  // namespace
}  // namespace ferrule::host
