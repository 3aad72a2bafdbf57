#include "tests/host/harness.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "compiler/ir/analysis.h"
#include "compiler/ir/interpret.h"
#include "runtime/bundle_file.h"
#include "runtime/cpu.h"
#include "runtime/executor.h"
#include "runtime/npy.h"
#include "tests/support/scratch.h"

namespace ferrule::host {
namespace {

std::vector<Tensor> to_vector(std::span<const Tensor> tensors) {
  return {tensors.begin(), tensors.end()};
}

/// Another machine's `ferrule` program.
struct Board {
  std::string cpu;
  std::string command;

  static std::optional<Board> from_environment() {
    const char* cpu = std::getenv("FERRULE_TEST_CPU");
    const char* command = std::getenv("FERRULE_TEST_COMMAND");
    if (cpu == nullptr && command == nullptr) return std::nullopt;
    require(cpu != nullptr && command != nullptr,
            "set both FERRULE_TEST_CPU and FERRULE_TEST_COMMAND");
    return Board{cpu, command};
  }

  std::vector<Tensor> run(const Bundle& bundle, const std::vector<Tensor>& inputs) const {
    const testing::ScratchFolder folder;
    const auto quoted = [&](const std::string& name) {
      return "'" + (folder / name).string() + "'";
    };
    save_bundle(folder / "model.frl", bundle);
    std::string line =
        fmt::format("{} run {} --output {}", command, quoted("model.frl"), quoted("out"));
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const std::string name = fmt::format("{}.npy", i);
      write_file(folder / name, encode_npy(inputs[i]));
      line += " --input " + quoted(name);
    }
    // NOLINTNEXTLINE(bugprone-command-processor): the command is a shell's, from the tester.
    require(std::system((line + " >/dev/null").c_str()) == 0, "{} failed", line);

    std::vector<Tensor> outputs;
    while (outputs.size() < bundle.outputs.size()) {
      outputs.push_back(read_npy(folder / fmt::format("out/output_{}.npy", outputs.size())));
    }
    return outputs;
  }
};

}  // namespace

std::vector<CpuModel> runnable_cpus() {
  std::vector<CpuModel> cpus = cpu_models();
  std::erase_if(cpus, [](const CpuModel& cpu) { return !can_run(this_cpu(), cpu.code({})); });
  return cpus;
}

std::unique_ptr<Session> load(Bundle bundle, int threads) {
  return make_local_device()->load(std::make_shared<Bundle>(std::move(bundle)), {threads});
}

void expect_close(const Tensor& actual, const Tensor& expected, double tolerance) {
  ASSERT_EQ(describe(actual.dtype(), actual.shape()), describe(expected.dtype(), expected.shape()));
  if (actual == expected) return;
  const Tensor wide_actual = ir::convert(DType::float64, actual);
  const Tensor wide_expected = ir::convert(DType::float64, expected);
  const std::span<const double> found = wide_actual.elements<double>();
  const std::span<const double> wanted = wide_expected.elements<double>();
  double largest = 0;
  for (const double value : wanted) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const bool same =
        (found[i] == wanted[i] && std::signbit(found[i]) == std::signbit(wanted[i])) ||
        (std::isnan(found[i]) && std::isnan(wanted[i]));
    const bool near = tolerance > 0 && std::abs(found[i] - wanted[i]) <= tolerance * largest;
    ASSERT_TRUE(same || near) << fmt::format("element {} is {}, not {}", i, found[i], wanted[i]);
  }
  EXPECT_TRUE(is_float(actual.dtype())) << "the integers differ";
}

HostTest::HostTest()
    : seed_(GTEST_FLAG_GET(random_seed)),
      trace_(__FILE__, __LINE__, fmt::format("--gtest_random_seed={}", seed_)),
      engine_(seed_) {}

std::int64_t HostTest::draw(std::int64_t min, std::int64_t max) {
  return std::uniform_int_distribution(min, max)(engine_);
}

Tensor HostTest::random(DType dtype, const Extents& shape) {
  if (is_float(dtype)) {
    Tensor values(DType::float64, shape);
    for (double& value : values.elements<double>()) {
      value = std::uniform_real_distribution(-2.0, 2.0)(engine_);
    }
    return ir::convert(dtype, values);
  }
  Tensor values(dtype, shape);
  for (std::byte& byte : values.bytes()) {
    byte = static_cast<std::byte>(draw(0, dtype == DType::boolean ? 1 : 255));
  }
  return values;
}

std::vector<float> HostTest::random_scales(std::int64_t count, float typical) {
  std::vector<float> scales(count);
  for (float& scale : scales) scale = typical * std::uniform_real_distribution(0.5F, 1.5F)(engine_);
  return scales;
}

ir::Value HostTest::input(ir::Shape shape, DType dtype,
                          std::optional<ir::Quantization> quantization) {
  return Builder::input(fmt::format("x{}", input_count_++),
                        {dtype, std::move(shape), std::move(quantization)});
}

ir::Value HostTest::relu(ir::Value x) {
  return map(ir::Function::maximum, {x, constant(Tensor(x.dtype(), {}))});
}

ir::Value HostTest::conv(ir::Value x, std::int64_t channels, const std::vector<ir::Window>& windows,
                         std::int64_t groups) {
  Extents shape = {channels, x.dim(1).value() / groups};
  for (const ir::Window& window : windows) shape.push_back(window.size);
  const ir::Conv op{windows, groups};
  if (!x.type().quantization) {
    const ir::Value taps = weights(shape);
    return add(op, x, taps, weights({channels}));
  }
  const ir::Quantization scales{random_scales(channels, 0.01F), 0, 0};
  const ir::Value taps = constant(random(DType::int8, shape), scales);
  return add(op, x, taps, constant(ir::convert(DType::int32, random(DType::int8, {channels}))));
}

ir::Graph HostTest::finish(const std::vector<ir::Value>& outputs) {
  std::vector<ir::Output> labelled;
  labelled.reserve(outputs.size());
  for (const ir::Value value : outputs)
    labelled.push_back({fmt::format("y{}", labelled.size()), value});
  input_count_ = 0;
  return Builder::finish(labelled);
}

std::vector<Tensor> HostTest::random_inputs(const ir::Graph& graph, const Extents& sizes) {
  const std::vector<ir::Symbol> symbols = ir::symbols_of(graph);
  const auto value_of = [&](const ir::Symbol& symbol) {
    return sizes.at(std::ranges::find(symbols, symbol) - symbols.begin());
  };
  std::vector<Tensor> inputs;
  for (const ir::Value value : graph.inputs()) {
    Extents shape;
    for (const ir::Dim& extent : value.shape()) shape.push_back(ir::evaluate(extent, value_of));
    inputs.push_back(random(value.dtype(), shape));
  }
  return inputs;
}

void HostTest::run_on(const ir::Graph& graph, const std::vector<std::vector<Tensor>>& runs,
                      const std::function<void(std::size_t, const std::vector<Tensor>&)>& take) {
  const std::optional<Board> board = Board::from_environment();
  const Bundle all = make_bundle(graph, board ? find_cpus({&board->cpu, 1}) : runnable_cpus());
  for (const HostCode& host : all.hosts) {
    Bundle bundle = all;
    bundle.hosts = {host};
    const std::unique_ptr<Session> session = board ? nullptr : load(bundle);
    for (std::size_t run = 0; run < runs.size(); ++run) {
      SCOPED_TRACE(fmt::format("{}, run {}", host.cpu, run));
      take(run, board ? board->run(bundle, runs[run]) : to_vector(session->run(runs[run])));
    }
  }
}

void HostTest::check_on(const ir::Graph& graph, const std::vector<std::vector<Tensor>>& runs,
                        double tolerance) {
  std::vector<std::vector<Tensor>> expected;
  expected.reserve(runs.size());
  for (const std::vector<Tensor>& inputs : runs) expected.push_back(ir::interpret(graph, inputs));
  run_on(graph, runs, [&](std::size_t run, const std::vector<Tensor>& outputs) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const ir::Value value = graph.outputs()[i].value;
      SCOPED_TRACE(fmt::format("output {}: {} {}", i, ir::describe(value), value.type()));
      expect_close(outputs[i], expected[run][i], tolerance);
    }
  });
}

void HostTest::check(const std::vector<ir::Value>& outputs, double tolerance,
                     const std::vector<Extents>& sizes) {
  const ir::Graph graph = finish(outputs);
  std::vector<std::vector<Tensor>> runs;
  runs.reserve(sizes.size());
  for (const Extents& values : sizes) runs.push_back(random_inputs(graph, values));
  check_on(graph, runs, tolerance);
}

}  // namespace ferrule::host
