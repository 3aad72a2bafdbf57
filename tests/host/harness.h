// Runs graphs as compiled code, beside the interpreter.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <random>
#include <vector>

#include "compiler/host/host.h"
#include "runtime/device.h"

namespace ferrule::host {

/// The CPUs whose code this machine can run.
std::vector<CpuModel> runnable_cpus();

std::unique_ptr<Session> load(Bundle bundle, int threads = 1);

/// Floats may differ by `tolerance` times the largest finite magnitude expected; with none, they
/// must have the same bits or both be NaN. Other types must be equal.
void expect_close(const Tensor& actual, const Tensor& expected, double tolerance);

/// A graph under construction, with random constants and inputs.
class HostTest : public ::testing::Test, protected ir::Builder {
 protected:
  static constexpr double exact = 0;
  /// For float32 sums, whose order is open.
  static constexpr double close = 1e-5;

  /// Seeded by `--gtest_random_seed`, which is 0 unless given.
  HostTest();

  /// From `min` to `max` inclusive.
  std::int64_t draw(std::int64_t min, std::int64_t max);
  template <typename T>
  T pick(const std::vector<T>& choices) {
    return choices[draw(0, std::ssize(choices) - 1)];
  }

  /// Floats lie in [-2, 2]; integers take their whole range.
  Tensor random(DType dtype, const Extents& shape);
  std::vector<float> random_scales(std::int64_t count, float typical);

  /// Named "x0", "x1" and so on.
  ir::Value input(ir::Shape shape, DType dtype = DType::float32,
                  std::optional<ir::Quantization> quantization = std::nullopt);
  ir::Value weights(const Extents& shape) { return constant(random(DType::float32, shape)); }
  ir::Value map(ir::Function function, std::vector<ir::Value> arguments) {
    return add(ir::Map{function}, std::move(arguments));
  }
  ir::Value relu(ir::Value x);
  ir::Value conv(ir::Value x, std::int64_t channels, const std::vector<ir::Window>& windows,
                 std::int64_t groups = 1);

  ir::Graph finish(const std::vector<ir::Value>& outputs);

  /// With `sizes` for the graph's symbols, in order of appearance.
  std::vector<Tensor> random_inputs(const ir::Graph& graph, const Extents& sizes = {});

  /// Gives `take` the outputs for each list of inputs, on every CPU that can run here. If
  /// FERRULE_TEST_CPU names one, on that instead, through the `ferrule` program that
  /// FERRULE_TEST_COMMAND starts.
  static void run_on(const ir::Graph& graph, const std::vector<std::vector<Tensor>>& runs,
                     const std::function<void(std::size_t run, const std::vector<Tensor>&)>& take);

  /// Likewise, and compares them with the interpreter's.
  void check_on(const ir::Graph& graph, const std::vector<std::vector<Tensor>>& runs,
                double tolerance);

  /// The same on random inputs, for each list of sizes.
  void check(const std::vector<ir::Value>& outputs, double tolerance,
             const std::vector<Extents>& sizes = {{}});

 private:
  int seed_;
  ::testing::ScopedTrace trace_;
  std::mt19937_64 engine_;
  int input_count_ = 0;
};

}  // namespace ferrule::host
