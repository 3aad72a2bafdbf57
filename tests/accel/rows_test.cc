// Random transformer layers, at random lengths: the interpreter against both simulators.
#include "compiler/ops/rows.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <random>

#include "compiler/generate.h"
#include "compiler/ir/interpret.h"
#include "compiler/ops/array.h"
#include "compiler/quantize/quantize.h"
#include "compiler/states.h"
#include "runtime/executor.h"
#include "runtime/job_runner.h"
#include "runtime/states.h"
#include "sim/functional/functional.h"
#include "tests/accel/agreement.h"

namespace ferrule::testing {
namespace {

/// Norm, attention, residual, and a softmax between two matmuls. Its inputs are the tokens, a bias
/// if it has one, and for a decoder the past keys and values. A decoder gives the new ones too.
class RandomBlock {
 public:
  RandomBlock(std::uint32_t seed, bool is_decoder)
      : random_(seed),
        is_decoder_(is_decoder),
        channels_(between(9, 70)),
        features_(8 * between(1, 5)),
        key_heads_(between(1, 2)),
        heads_(key_heads_ * between(1, 2)),
        longest_(between(5, is_decoder ? 40 : 90)),
        has_bias_(!is_decoder && between(0, 1) == 1) {
    std::vector<std::vector<Tensor>> samples;
    for (const std::int64_t length : {longest_, longest_ / 2, longest_})
      samples.push_back(inputs(length));
    graph_ = quantize(build(), {std::ssize(samples), [&](std::int64_t i) { return samples[i]; }},
                      ignore_progress, {.wide = WideOptions{.estimator = no_cycles}})
                 .graph;
    if (is_decoder) states_ = {{1, 1}, {2, 2}};
    graph_ = hold_states_in_integers(*graph_, states_);
  }

  const ir::Graph& graph() const { return *graph_; }
  std::int64_t longest() const { return longest_; }
  std::int64_t any_length() { return between(1, longest_); }
  Tensor token() { return normal({1, 1, channels_}); }

  Bundle compile(const std::string& target) const {
    return generate(*graph_, find_target(target), std::array{host::native_cpu()},
                    {.states = states_});
  }

  std::vector<Tensor> inputs(std::int64_t length) {
    const Extents cache = {1, length, key_heads_ * features_};
    if (is_decoder_) return {token(), normal(cache), normal(cache)};
    std::vector<Tensor> all = {normal({1, length, channels_})};
    if (!has_bias_) return all;
    all.push_back(normal({1, 1, length, length}));
    for (float& bias : all.back().elements<float>()) {
      if (between(0, 3) == 0) bias = std::numeric_limits<float>::lowest();
    }
    return all;
  }

 private:
  static std::map<std::string, std::int64_t> no_cycles(const ir::Graph&) { return {}; }

  std::int64_t between(std::int64_t min, std::int64_t max) {
    return std::uniform_int_distribution(min, max)(random_);
  }

  Tensor normal(const Extents& shape, float deviation = 1) {
    Tensor tensor(DType::float32, shape);
    for (float& x : tensor.elements<float>()) x = std::normal_distribution(0.F, deviation)(random_);
    return tensor;
  }

  ir::Value dense(ir::Value x, std::int64_t channels) {
    const std::int64_t depth = x.dim(2).value();
    const ir::Value weights =
        b_.constant(normal({depth, channels}, 1 / std::sqrt(static_cast<float>(depth))));
    return b_.add(ir::MatMul{}, x, weights, b_.constant(normal({channels}, 0.1F)));
  }

  ir::Graph build() {
    const ir::Dim length = ir::Dim(ir::Symbol{"length", {is_decoder_ ? 0 : 1, longest_}});
    const ir::Value tokens =
        b_.input("x", {DType::float32, {1, is_decoder_ ? 1 : length, channels_}});
    std::optional<ir::Value> bias;
    if (has_bias_) bias = b_.input("bias", {DType::float32, {1, 1, length, length}});
    const ir::Value x = dense(tokens, channels_);
    const ir::Value gains = b_.constant(normal({channels_}));
    const ir::Value norm = ops::row_norm(b_, x, gains, {2, between(0, 1) == 1, 1e-5});

    std::vector<ir::Output> kept;
    for (const char* name : {"keys", "values"}) {
      ir::Value part = dense(norm, key_heads_ * features_);
      if (is_decoder_) {
        const ir::Value past = b_.input(name, {DType::float32, {1, length, part.dim(2)}});
        part = b_.add(ir::Concat{1}, past, part);
      }
      kept.push_back({fmt::format("all {}", name), part});
    }
    const ir::Shape each_key = {1, 1, 1, kept[0].value.dim(1)};
    if (!bias) bias = b_.add(ir::Broadcast{each_key}, ops::scalar(b_, DType::float32, 0));
    const ir::Value mixed =
        ops::packed_attention(b_, dense(norm, heads_ * features_), kept[0].value, kept[1].value,
                              bias, {heads_, key_heads_}, 0.25);
    const ir::Value sum = ops::Array(b_, dense(mixed, channels_)) + x;
    std::vector<ir::Output> outputs = {
        {"y", dense(ops::row_softmax(b_, dense(sum, between(2, 100))), 20)}};
    if (is_decoder_) outputs.insert(outputs.end(), kept.begin(), kept.end());
    return b_.finish(std::move(outputs));
  }

  std::mt19937 random_;
  bool is_decoder_;
  std::int64_t channels_, features_, key_heads_, heads_, longest_;
  bool has_bias_;
  ir::Builder b_;
  std::optional<ir::Graph> graph_;
  std::vector<StateLink> states_;
};

std::string preset_for(std::uint32_t seed) { return seed % 4 == 3 ? "kv260-plus" : "pynq-z2-plus"; }

void expect_encoders_agree(std::uint32_t first_seed, std::uint32_t count) {
  for (std::uint32_t seed = first_seed; seed < first_seed + count; ++seed) {
    RandomBlock block(seed, false);
    const Bundle bundle = block.compile(preset_for(seed));
    EXPECT_EQ(count_jobs(bundle), 1) << "seed " << seed;
    for (const std::int64_t length : {std::int64_t{1}, block.any_length(), block.longest()}) {
      EXPECT_TRUE(devices_agree(block.graph(), bundle, block.inputs(length),
                                Devices::functional_and_rtl, seed))
          << "seed " << seed << ", length " << length;
    }
  }
}

void expect_decoders_agree(std::uint32_t first_seed, std::uint32_t count) {
  for (std::uint32_t seed = first_seed; seed < first_seed + count; ++seed) {
    RandomBlock block(seed, true);
    const auto bundle = std::make_shared<const Bundle>(block.compile(preset_for(seed)));
    EXPECT_EQ(count_jobs(*bundle), 1) << "seed " << seed;
    EXPECT_EQ(bundle->states.at(0).input.shape.back().max, 0) << "the job should hold the cache";
    const auto session = make_local_device([&](const isa::Hardware& hardware) {
                           return sim::make_functional_model(hardware, {.contents_seed = seed});
                         })->load(bundle, {});
    std::vector<Tensor> inputs = {Tensor()};
    for (const ir::Value past : std::span(block.graph().inputs()).subspan(1))
      inputs.emplace_back(past.dtype(), Extents{1, 0, past.dim(2).value()});
    for (std::int64_t past = 0; past <= block.longest(); ++past) {
      inputs[0] = block.token();
      const Tensor found = session->run(std::span(inputs).first(1))[0];
      inputs = interpret(block.graph(), inputs);
      ASSERT_TRUE(found == inputs[0]) << "seed " << seed << ", after " << past << " tokens";
    }
    EXPECT_TRUE(session->is_full());
  }
}

TEST(RandomEncoders, AgreeAtAnyLength) { expect_encoders_agree(0, 4); }
TEST(SlowRandomEncoders, AgreeAtAnyLength) { expect_encoders_agree(4, 40); }
TEST(RandomDecoders, AgreeUntilTheirCachesAreFull) { expect_decoders_agree(0, 4); }
TEST(SlowRandomDecoders, AgreeUntilTheirCachesAreFull) { expect_decoders_agree(4, 40); }

// A job that left its aperture would fault.
TEST(Lengths, NoneLetsAJobLeaveItsApertureOrChangeItsWeights) {
  using Limits = std::numeric_limits<std::int64_t>;
  for (std::uint32_t seed = 0; seed < 4; ++seed) {
    RandomBlock block(seed, seed % 2 == 1);
    const Bundle bundle = block.compile(preset_for(seed));
    const auto& job = std::get<JobStep>(*std::ranges::find_if(
        bundle.steps, [](const Step& step) { return std::holds_alternative<JobStep>(step); }));
    ASSERT_TRUE(job.lengths);
    const auto aperture =
        load_weights(bundle, sim::make_functional_model(bundle.accelerator->hardware, {}));
    JobRunner runner(bundle, aperture);
    std::vector<Tensor> slots(slot_count(bundle));
    for (const JobPort& port : job.inputs) slots[port.slot] = Tensor(port.dtype, port.shape);

    const std::array extremes = {Limits::min(),   std::int64_t{-1},    std::int64_t{0},
                                 block.longest(), block.longest() + 2, std::int64_t{1} << 32,
                                 Limits::max()};
    std::mt19937 random(seed);
    Recorder recorder(false);
    for (int trial = 0; trial < 50; ++trial) {
      Tensor& lengths = slots[*job.lengths] = Tensor(DType::int64, {8});
      for (std::int64_t& each : lengths.elements<std::int64_t>())
        each = extremes.at(random() % extremes.size());
      ASSERT_NO_THROW(runner.run(job, slots, recorder)) << "seed " << seed;
    }
    EXPECT_TRUE(std::ranges::equal(
        SharedAperture::Tenant(aperture).memory().bytes().first(job.program.address),
        std::span(bundle.accelerator->image).first(job.program.address)));
  }
}

TEST(SessionsOfOneBundle, ShareItsWeightsButNotTheirCaches) {
  RandomBlock block(1, true);
  const auto bundle = std::make_shared<const Bundle>(block.compile("pynq-z2-plus"));
  int opened = 0;
  const auto device = make_local_device([&](const isa::Hardware& hardware) {
    ++opened;
    return sim::make_functional_model(hardware, {});
  });
  ApertureIndex index;
  std::array<std::unique_ptr<Session>, 2> sharing, alone;
  for (auto& session : sharing) session = device->load(bundle, {.apertures = &index});
  EXPECT_EQ(opened, 1);
  for (auto& session : alone) session = device->load(bundle, {});
  for (const std::size_t turn : {0, 0, 1, 0, 1, 1, 0, 1}) {
    const std::array token = {block.token()};
    EXPECT_TRUE(sharing.at(turn)->run(token)[0] == alone.at(turn)->run(token)[0]);
  }
}

}  // namespace
}  // namespace ferrule::testing
