// Overlapped runs, by the same tests in this process and on a server.
#include <deque>
#include <thread>

#include "tests/rpc/rig.h"
#include "tests/runtime/device_failures.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"

namespace ferrule::testing {
namespace {

using namespace std::chrono_literals;

constexpr int most = max_pending_runs;

void submit(RunQueue& queue, float first) { queue.submit({inputs_from(first)}); }
float first_of(const RunResult& result) { return result.outputs.at(0).elements<float>()[0]; }

enum class Place { local, remote };

class Overlap : public ::testing::TestWithParam<Place> {
 protected:
  ~Overlap() override { rig.probe.held = false; }

  std::unique_ptr<Session> load(std::shared_ptr<Bundle> bundle,
                                const SessionOptions& options = {}) {
    return GetParam() == Place::local ? probed_device(rig.probe)->load(std::move(bundle), options)
                                      : rig.connect()->load(std::move(bundle), options);
  }

  auto waiting() {
    return [this] { queue.wait(); };
  }

  /// Host code finds the marker's path after the factor.
  std::shared_ptr<Bundle> announcing_bundle() const {
    const std::shared_ptr<Bundle> bundle = scaling_bundle(2);
    Tensor constants(DType::uint8, {std::ssize(marker) + 5});
    std::ranges::copy(
        std::as_bytes(std::span(marker)),
        std::ranges::copy(bundle->host_constants.bytes(), constants.bytes().begin()).out);
    bundle->host_constants = constants;
    return bundle;
  }

  Rig rig;
  const ScratchFolder folder;
  const std::string marker = folder / "marker";
  std::unique_ptr<Session> session = load(announcing_bundle());
  RunQueue& queue = session->queue();
};

TEST_P(Overlap, ResultsKeepTheirOrderWhileAnotherThreadSubmits) {
  constexpr int count = 300;
  const std::jthread submitter([&] {
    for (int i = 0; i < count; ++i) {
      while (queue.pending() == most) std::this_thread::yield();
      submit(queue, static_cast<float>(i));
    }
  });
  for (int i = 0; i < count; ++i) {
    while (queue.pending() == 0) std::this_thread::yield();
    const RunResult result = queue.wait();
    EXPECT_EQ(result.outputs.at(0),
              Tensor::of<float>({2, 4}, {2 * static_cast<float>(i), 4, 6, 8, 10, 12, 14, 16}));
    EXPECT_EQ(result.counters->cycles, 200);
  }
  expect_scales(*session, 2);
}

TEST_P(Overlap, HostCodeRunsDuringAnotherRunsJob) {
  rig.probe.held = true;
  submit(queue, 1);
  ASSERT_TRUE(eventually([&] { return rig.probe.jobs_started == 1; }));
  submit(queue, announce);
  EXPECT_TRUE(eventually([&] { return std::filesystem::exists(marker); }));
  EXPECT_FALSE(queue.is_ready(1ms));
  rig.probe.held = false;
  EXPECT_EQ(first_of(queue.wait()), 2);
  EXPECT_EQ(first_of(queue.wait()), 2 * announce);
}

TEST_P(Overlap, TheQueueIsBoundedAndExcludesOtherUses) {
  EXPECT_THAT(waiting(), Refuses("no run is pending"));
  for (int i = 0; i < most; ++i) submit(queue, 1);
  EXPECT_THAT([&] { submit(queue, 1); }, Refuses("16 runs are pending"));
  EXPECT_THAT([&] { session->run(inputs_from(1)); }, Refuses("cannot run with 16 runs pending"));
  EXPECT_THAT([&] { session->reset(); }, Refuses("cannot reset"));
  for (int i = 0; i < most; ++i) EXPECT_EQ(first_of(queue.wait()), 2);
}

TEST_P(Overlap, BadInputFailsItsOwnRunAlone) {
  EXPECT_THAT([&] { queue.submit({{Tensor(DType::int8, {2, 4})}}); }, Refuses("found int8"));
  for (const float first : {1.0F, fail_check, 3.0F}) submit(queue, first);
  EXPECT_EQ(first_of(queue.wait()), 2);
  EXPECT_THAT(waiting(), Refuses("second"));
  EXPECT_EQ(first_of(queue.wait()), 6);
}

TEST_P(Overlap, AHangEndsEveryRunUntilItIsReported) {
  submit(queue, 1);
  ASSERT_TRUE(queue.is_ready(60s));
  rig.probe.hangs = true;
  for (int i = 0; i < 8; ++i) submit(queue, 2);
  EXPECT_EQ(first_of(queue.wait()), 2);
  ASSERT_TRUE(queue.is_ready(60s));
  rig.probe.hangs = false;
  submit(queue, 3);
  EXPECT_THAT(waiting(), FailsWith(DeviceFailure::hang));
  submit(queue, 4);
  for (int i = 0; i < 8; ++i) EXPECT_THAT(waiting(), FailsWith(DeviceFailure::hang));
  EXPECT_EQ(first_of(queue.wait()), 8);
}

TEST_P(Overlap, CancellingEndsEveryPendingRun) {
  rig.probe.held = true;
  for (int i = 0; i < 8; ++i) submit(queue, 1);
  ASSERT_TRUE(eventually([&] { return rig.probe.jobs_started == 1; }));
  queue.cancel();
  submit(queue, 5);
  rig.probe.held = false;
  for (int i = 0; i < 8; ++i) EXPECT_THAT(waiting(), Refuses("closed"));
  EXPECT_EQ(first_of(queue.wait()), 10);
}

TEST_P(Overlap, ClosingWaitsForTheJobThatIsUsingTheMemory) {
  rig.probe.held = true;
  for (int i = 0; i < most; ++i) submit(queue, 1);
  ASSERT_TRUE(eventually([&] { return rig.probe.jobs_started == 1; }));
  std::jthread closer([&] { session.reset(); });
  std::this_thread::sleep_for(50ms);
  EXPECT_EQ(rig.probe.apertures, 1);
  rig.probe.held = false;
  closer.join();
  EXPECT_EQ(rig.probe.apertures, 0);
}

TEST_P(Overlap, EachRunHasItsOwnProfile) {
  const auto profiled = load(scaling_bundle(2), {.profile = true});
  profiled->queue().submit({{Tensor(DType::float32, {1, 4})}});
  profiled->queue().submit({{Tensor(DType::float32, {3, 4})}});
  EXPECT_EQ(profiled->queue().wait().profile.size(), 2U);
  EXPECT_EQ(profiled->queue().wait().profile.size(), 4U);
}

INSTANTIATE_TEST_SUITE_P(, Overlap, ::testing::Values(Place::local, Place::remote));

TEST(RemoteOverlap, ACrashOfHostCodeEndsAllAndTheNextRunLoadsAgain) {
  const Rig rig;
  const auto session = rig.connect()->load(scaling_bundle(2), {});
  RunQueue& queue = session->queue();
  for (const float first : {never_return, crash, 1.0F}) submit(queue, first);
  for (int i = 0; i < 3; ++i) EXPECT_THAT([&] { queue.wait(); }, Refuses("died"));
  submit(queue, 4);
  EXPECT_EQ(first_of(queue.wait()), 8);
}

TEST(RemoteOverlap, ASessionClosesThoughItsHostCodeNeverReturns) {
  const Rig rig;
  const auto client = rig.connect();
  auto session = client->load(scaling_bundle(2), {});
  submit(session->queue(), never_return);
  EXPECT_FALSE(session->queue().is_ready(50ms));
  session.reset();
  EXPECT_EQ(rig.workers(), 0);
}

/// Each run gives its right result or a lost connection, and none follows one that is lost.
bool stream_through(const Rig& rig, Fuse* on_client) {
  std::unique_ptr<Session> session;
  try {
    session = rig.connect(on_client)->load(scaling_bundle(2), {});
  } catch (const Error&) {
    return false;
  }
  bool is_whole = true;
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < 4; ++i) submit(session->queue(), static_cast<float>(i));
    for (int i = 0; i < 4; ++i) {
      try {
        EXPECT_EQ(first_of(session->queue().wait()), 2 * i);
        EXPECT_TRUE(is_whole);
      } catch (const Error& error) {
        EXPECT_EQ(error.device_failure(), DeviceFailure::lost_connection) << error.what();
        is_whole = false;
      }
    }
  }
  return is_whole;
}

TEST(RemoteOverlap, EitherEndMayDieAtAnyReadOrWrite) {
  std::deque<Fuse> fuses;
  Rig rig;
  for (const bool is_server : {false, true}) {
    for (int operations = 0;; ++operations) {
      Fuse& fuse = fuses.emplace_back();
      fuse.operations_left = operations;
      if (is_server) rig.server_fuse = &fuse;
      if (stream_through(rig, is_server ? nullptr : &fuse)) break;
      ASSERT_LT(operations, 10'000);
    }
  }
  EXPECT_TRUE(eventually([&] { return rig.probe.apertures == 0 && rig.workers() == 0; }));
  rig.expect_serves();
}

}  // namespace
}  // namespace ferrule::testing
