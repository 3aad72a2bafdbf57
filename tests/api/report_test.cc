#include "toolkit/report/report.h"

#include <gmock/gmock.h>

#include <cmath>
#include <latch>

#include "base/text.h"
#include "runtime/listing.h"
#include "runtime/metrics/classes.h"
#include "runtime/metrics/doubles.h"
#include "runtime/vision/scores.h"
#include "tests/runtime/example_bundle.h"
#include "tests/support/errors.h"
#include "toolkit/evaluate/in_order.h"
#include "toolkit/figures/layer_profile.h"
#include "toolkit/report/json.h"

namespace ferrule::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

struct Stateless : Session {
  RunQueue& queue() override { internal_error("runs don't overlap"); }
  std::vector<Tensor> make_inputs() override { return {}; }
  void reset() override {}
  bool is_full() const override { return false; }
};

/// Adds `offset` to the first element of its input.
struct Shifter : Stateless {
  explicit Shifter(float by) : offset(by) {}
  std::span<const Tensor> run(std::span<const Tensor> inputs) override {
    output = inputs[0].clone();
    output.elements<float>()[0] += offset;
    return {&output, 1};
  }
  std::optional<isa::Counters> counters() const override { return isa::Counters{.cycles = 8000}; }
  Profile profile() const override { return {}; }

  float offset;
  Tensor output;
};

Samples two_batches() {
  return {2, [](std::int64_t i) {
            return std::vector{i == 0 ? Tensor::of<float>({2, 2}, {3, 4, 5, 0})
                                      : Tensor::of<float>({2, 2}, {1, 7, 0, 10})};
          }};
}

Evaluator shifting(float model, std::optional<float> reference,
                   std::optional<float> on_other_device = {}) {
  const auto open = [](std::optional<float> by) {
    return by ? std::make_unique<Shifter>(*by) : nullptr;
  };
  return {open(model), open(reference), open(on_other_device)};
}

Evaluation evaluated(const Evaluator& evaluator, const Truth& truth = {}) {
  return evaluate(example_bundle(), {&evaluator, 1}, two_batches(), truth);
}

TEST(Evaluate, CountsExamplesAndPoolsNoise) {
  const Evaluation result = evaluated(shifting(2, 0), {1, 0, 1, 0});
  EXPECT_EQ(result.samples, 4);
  EXPECT_EQ(result.top1, 0.5);
  EXPECT_EQ(result.reference_top1, 0.75);
  EXPECT_EQ(result.agreement, 0.75);
  EXPECT_EQ(result.cycles, 4000);
  EXPECT_DOUBLE_EQ(*result.sqnr_db, 10 * std::log10(200.0 / 8));
  EXPECT_THAT([&] { evaluated(shifting(2, {}), {1, 0, 1}); }, Refuses("4 samples", "labels for 3"));
}

TEST(Evaluate, SqnrIsAlwaysANumber) {
  EXPECT_EQ(evaluated(shifting(NAN, 0)).sqnr_db, -max_sqnr_db);
  EXPECT_EQ(evaluated(shifting(0, 0)).sqnr_db, max_sqnr_db);
}

TEST(Evaluate, ADropInTop1IsFromTheReference) {
  const Evaluation result{.top1 = 0.69, .reference_top1 = 0.7};
  EXPECT_TRUE(check({.max_top1_drop = 0.01}, example_bundle(), result).at(0).passed);
  EXPECT_FALSE(check({.max_top1_drop = 0.009}, example_bundle(), result).at(0).passed);
}

TEST(Evaluate, DevicesThatBothGiveNanAgree) {
  EXPECT_FALSE(evaluated(shifting(NAN, {}, -NAN)).mismatch);
  EXPECT_EQ(evaluated(shifting(NAN, {}, 0)).mismatch.value().count, 2);
}

/// Gives the same outputs for any input.
struct Constant : Shifter {
  explicit Constant(const std::vector<std::vector<float>>& all) : Shifter(0) {
    for (const auto& values : all) outputs.push_back(Tensor::of<float>({2, 2}, values));
  }
  std::span<const Tensor> run(std::span<const Tensor>) override { return outputs; }

  std::vector<Tensor> outputs;
};

TEST(Layers, TheFirstToDifferIsNamedRatherThanTheOutput) {
  const Bundle kept{.outputs = {{"logits"}, {"stem"}, {"body"}, {"head"}}};
  const Evaluator evaluator{.model = std::make_unique<Constant>(
                                Constant({{1, 1, 1, 1}, {2, 2, 2, 2}, {3, 3, 3, 3}, {1, 1, 1, 1}})),
                            .on_other_device = std::make_unique<Constant>(Constant(
                                {{0, 1, 1, 1}, {2, 2, 2, 2}, {3, 3, 4, 5}, {0, 1, 1, 1}}))};
  const Evaluation evaluation{
      .inferences = 9, .mismatch = {{4, 3, first_layer_to_differ(kept, 1, evaluator, {}).value()}}};
  EXPECT_EQ(check_devices(evaluation, "sim", "board").finding,
            "sim and board differ in 3 of 9 inferences. In inference 4, the first tensor to differ "
            "is 'body', in 2 of 4 elements: [1, 0] is 3 on sim and 4 on board");
}

TEST(ThreadsInOrder, CommitsInOrderUpToTheFirstFailure) {
  std::vector<std::int64_t> committed;
  std::latch overtaken(1);
  const auto work = [&](std::size_t, std::int64_t item) -> Commit {
    if (item == 0) overtaken.wait();
    if (item == 6) overtaken.count_down();
    require(item < 4, "item {} is bad", item);
    return [&, item] { committed.push_back(item); };
  };
  EXPECT_THAT([&] { run_in_order(1000, 3, work); }, Refuses("item 4 is"));
  EXPECT_THAT(committed, ElementsAre(0, 1, 2, 3));
}

TEST(Profiles, OneThatDoesNotFitItsBundleIsRefused) {
  const Bundle bundle = example_bundle();
  EXPECT_NO_THROW(verify({{0}, {1, 0, isa::Counters{}, {{}, {}}}}, bundle));
  for (const StepTiming& timing :
       {StepTiming{2}, StepTiming{0, -1}, StepTiming{1, 0, isa::Counters{.cycles = INT64_MAX}},
        StepTiming{0, 0, isa::Counters{}}, StepTiming{1, 0, isa::Counters{}, {{}}},
        StepTiming{1, 0, {}, {{}, {}}}}) {
    EXPECT_THROW(verify({timing}, bundle), Error);
  }
}

TEST(Scores, OnlyLogitsGoThroughASoftmax) {
  const auto top = top_classes(std::vector{1000.0, 1000 + std::log(3.0)}, 5);
  ASSERT_EQ(top.size(), 2);
  EXPECT_EQ(top[0].index, 1);
  EXPECT_NEAR(top[0].probability, 0.75, 1e-9);
  EXPECT_EQ(top_classes(std::vector{0.1, 0.9}, 1)[0].probability, 0.9);
  EXPECT_EQ(best_class(std::vector<double>{NAN, 1, 1}), 1);
}

TEST(Scores, HalfPrecisionIsWidened) {
  Tensor halves(DType::float16, {3});
  std::ranges::copy(Tensor::of<std::uint16_t>({3}, {0xc100, 0x0001, 0x7c00}).bytes(),
                    halves.bytes().begin());
  EXPECT_THAT(to_doubles(halves), ElementsAre(-2.5, 0x1p-24, INFINITY));
}

TEST(Reports, CallEstimatesEstimates) {
  EXPECT_THAT(
      summary_report(example_bundle()),
      AllOf(HasSubstr("2 layers, 256,000 MACs, in 1 job"),
            HasSubstr("estimated      2,000 cycles, 0.020 ms at 100 MHz, 50.0% utilisation")));
  EXPECT_THAT(list_instructions(example_bundle()), HasSubstr("; put (store)\n     1  store"));
}

TEST(Reports, CountCyclesAtBatchOne) {
  Shifter session(0);
  const Bundle bundle = example_bundle();
  const Measurement measurement = measure(bundle, session, two_batches(), {.repeat = 3});
  EXPECT_EQ(measurement.runs, 6);
  EXPECT_EQ(measurement.outputs[0].shape(), (Extents{4, 2}));
  EXPECT_THAT(run_json(bundle, measurement, {}), HasSubstr(R"("cycles":4000,"utilisation":0.25)"));
}

TEST(Reports, KeepNamesAsText) {
  EXPECT_EQ(printable("é\x1b[2J\n\u009b\xff\xe2\x82"), R"(é\x1b[2J\x0a\xc2\x9b\xff\xe2\x82)");
  Bundle bundle = example_bundle();
  bundle.target = bundle.inputs[0].name = bundle.layers[1].name = bundle.layers[0].reason =
      bundle.hosts[0].cpu = "\x1b\"\xff";
  EXPECT_THAT(bundle_report(bundle) + list_instructions(bundle), Not(HasSubstr("\x1b")));
  EXPECT_THAT(bundle_json(bundle, {}), HasSubstr(R"("target":"\u001b\"\ufffd")"));
}

}  // namespace
}  // namespace ferrule::testing
