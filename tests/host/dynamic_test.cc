#include "compiler/ir/interpret.h"
#include "tests/host/harness.h"
#include "tests/support/errors.h"

namespace ferrule::host {
namespace {

using testing::Refuses;

class Dynamic : public HostTest {
 protected:
  /// Runs with ports that allow any shape, so that the generated code makes the checks.
  static void run_unchecked(const ir::Graph& graph, const std::vector<Extents>& shapes) {
    Bundle bundle = make_bundle(graph);
    std::vector<Tensor> inputs;
    for (Port& port : bundle.inputs) {
      for (std::size_t axis = 0; axis < port.shape.size(); ++axis) {
        port.shape[axis] = {fmt::format("{}.{}", port.name, axis), 0, ir::Range::unbounded};
      }
      inputs.emplace_back(port.dtype, shapes[inputs.size()]);
    }
    load(bundle)->run(inputs);
  }

  const ir::Dim n = ir::Dim(ir::Symbol{"n"});
  const ir::Dim s = ir::Dim(ir::Symbol{"s", {2, 40}});
};

TEST_F(Dynamic, OneBundleServesEveryBatchAndImageSize) {
  const ir::Value x = relu(conv(input({n, 3, s, s + 1}), 20, {{3, 2, 1, 1, 1}, {3, 2, 1, 1, 1}}));
  const ir::Value mean = add(ir::Reduce{ir::Reduction::mean, {2, 3}}, x);
  check({add(ir::MatMul{}, add(ir::Reshape{{n, 20}}, mean), weights({20, 10})), x}, close,
        {{1, 2}, {5, 17}, {2, 40}, {1, 3}});
}

TEST_F(Dynamic, SizesMayBeZero) {
  const ir::Dim k(ir::Symbol{"k", {0, ir::Range::unbounded}});
  const ir::Dim one(ir::Symbol{"one", {0, 1}});
  const ir::Value a = input({one, k});
  check({add(ir::MatMul{}, relu(a), input({k, k})), add(ir::Concat{1}, a, input({one, 3})),
         add(ir::Reduce{ir::Reduction::max, {0, 1}}, a)},
        close, {{1, 0}, {0, 5}, {1, 1}, {1, 70}});
}

TEST_F(Dynamic, SizesAreValues) {
  input({n, s});
  check({add(ir::Sizes{{n * s, (s - 7) / 3, (n - 4) % s, min(n, s), 9}})}, exact,
        {{1, 2}, {50, 31}});
}

TEST_F(Dynamic, RangesAreChecked) {
  const ir::Graph graph = finish({relu(input({n, s}))});
  EXPECT_THAT([&] { run_unchecked(graph, {{1, 41}}); },
              Refuses("dimension 1 of input 'x0', s,", "from 2 to 40"));
  EXPECT_THAT([&] { run_unchecked(graph, {{1, 1}}); }, Refuses(" s,", "from 2 to 40"));
  EXPECT_THAT([&] { run_unchecked(graph, {{0, 2}}); }, Refuses(" n,", "at least 1"));
}

TEST_F(Dynamic, DerivedAndRepeatedDimensionsAreChecked) {
  const ir::Value doubled = input({2 * s});
  const ir::Graph graph = finish({doubled, input({s, s})});
  EXPECT_NO_THROW(run_unchecked(graph, {{6}, {3, 3}}));
  EXPECT_THAT([&] { run_unchecked(graph, {{7}, {3, 3}}); },
              Refuses("dimension 0 of input 'x0' must equal 2 * s"));
  EXPECT_THAT([&] { run_unchecked(graph, {{6}, {3, 4}}); },
              Refuses("dimension 1 of input 'x1' must equal s"));
}

TEST_F(Dynamic, AFailedGuardNamesItsNodeAndLeavesTheSessionUsable) {
  const ir::Value x = input({1, 2, s});
  set_location("wide conv");
  const ir::Graph graph = finish({conv(x, 4, {{5}})});
  const std::unique_ptr<Session> session = load(make_bundle(graph));
  EXPECT_THAT([&] { session->run(random_inputs(graph, {4})); },
              Refuses("wide conv", "a window of 5 exceeds", "[1, 2, s]"));
  const std::vector<Tensor> inputs = random_inputs(graph, {5});
  expect_close(session->run(inputs)[0], ir::interpret(graph, inputs)[0], close);
}

TEST_F(Dynamic, SizesThatOverflowAreRefused) {
  input({0, n});
  const ir::Value huge = add(ir::Broadcast{{n, n, n, n}}, weights({}));
  const ir::Value sum = add(ir::Reduce{ir::Reduction::sum, {0, 1, 2, 3}}, huge);
  const ir::Value largest = add(ir::Reduce{ir::Reduction::max, {0, 1, 2, 3}}, huge);
  const ir::Graph graph = finish({sum, largest});
  EXPECT_THAT([&] { run_unchecked(graph, {{0, 1 << 16}}); }, Refuses("memory"));
}

TEST_F(Dynamic, SizesThatOverflowAreRefusedEvenIfNothingOfThatSizeIsStored) {
  const ir::Dim huge = n * n * n * n;
  const auto running = [&](ir::Value output, std::int64_t size) {
    return [graph = finish({output}), size] { run_unchecked(graph, {{size}}); };
  };
  // The fourth power of the first wraps to zero, and that of the second to a negative number.
  constexpr std::int64_t to_zero = 1 << 16, to_negative = 60'000;
  input({n});
  EXPECT_THAT(running(add(ir::Reduce{ir::Reduction::sum, {0}}, add(ir::Iota{huge})), to_zero),
              Refuses("iota", "more than 281474976710656 elements"));
  input({n});
  EXPECT_THAT(running(add(ir::Sizes{{n / huge}}), to_zero), Refuses("sizes", "overflows 64 bits"));
  const ir::Value x = input({n});
  EXPECT_THAT(running(add(ir::Slice{0, n * n * n / (huge + n * huge), 1}, x), to_zero),
              Refuses("slice"));
  input({n});
  EXPECT_THAT(running(add(ir::Slice{0, min(huge, 2), 1}, weights({4})), to_negative),
              Refuses("slice", "overflows 64 bits"));
}

TEST_F(Dynamic, ASymbolThatNoInputGivesIsRefused) {
  const ir::Graph graph = finish({relu(input({2 * n}))});
  EXPECT_THAT([&] { make_bundle(graph); }, Refuses("size n", "--shape"));
}

TEST_F(Dynamic, SymbolsPassFromStepToStep) {
  const ir::Graph first = finish({add(ir::Reshape{{n * s}}, input({n, s}))});
  const ir::Graph second = finish({add(ir::Reshape{{s, n}}, input({n * s}))});
  const Compiled compiled = compile(std::vector{first, second}, std::vector{native_cpu()});
  EXPECT_EQ(compiled.symbol_count, 2);

  Bundle bundle{.inputs = input_ports(first),
                .outputs = output_ports(second),
                .hosts = compiled.hosts,
                .host_constants = compiled.constants,
                .symbol_count = compiled.symbol_count};
  for (Slot slot = 0; HostStep step : compiled.steps) {
    step.inputs = {slot};
    step.outputs = {++slot};
    bundle.steps.emplace_back(step);
  }
  bundle.outputs[0].slot = 2;
  const std::vector<Tensor> inputs = random_inputs(first, {3, 7});
  expect_close(load(bundle)->run(inputs)[0], inputs[0].reshaped({7, 3}), exact);
}

}  // namespace
}  // namespace ferrule::host
