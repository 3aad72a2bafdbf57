// A server in the test's own process, with a device and wires that a test can watch and break.
#pragma once

#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "rpc/client/client.h"
#include "rpc/protocol/channel.h"
#include "rpc/server/server.h"
#include "tests/rpc/host_code.h"

namespace ferrule::testing {

/// Short, so that tests needn't wait long for it to pass.
inline constexpr std::chrono::milliseconds timeout{1000};

/// Polls, and gives up only after far longer than any limit under test.
bool eventually(const std::function<bool()>& condition);

/// The example bundle, which multiplies by `factor`, made `padding_bytes` larger.
std::shared_ptr<Bundle> scaling_bundle(float factor, std::size_t padding_bytes = 0);

/// A batch of two that starts with `first`.
std::vector<Tensor> inputs_from(float first);

/// Runs once, and expects the input times `factor`.
void expect_scales(Session& session, float factor, float first = 1);

/// Stands for a process that is killed or frozen after a number of reads and writes.
struct Fuse {
  enum class Fate { killed, frozen };

  std::unique_ptr<rpc::Stream> guard(std::unique_ptr<rpc::Stream> stream);

  Fate fate = Fate::killed;
  std::atomic<int> operations_left = INT_MAX;
  std::atomic<bool> blown = false;
  std::atomic<bool> thawed = false;  ///< A frozen call then fails.
  std::atomic<std::int64_t> written_bytes = 0;
};

/// What the device has seen.
struct Probe {
  std::atomic<int> apertures = 0;
  std::atomic<int> allocations_left = INT_MAX;
  std::atomic<int> jobs_started = 0;
  std::atomic<int> jobs_running = 0;
  std::atomic<bool> held = false;   ///< No job ends while this is set.
  std::atomic<bool> hangs = false;  ///< Jobs end as the driver ends one that has hung.
};

/// In this process, with the accelerator that a `Rig` serves.
std::unique_ptr<Device> probed_device(Probe& probe);

class Rig {
 public:
  explicit Rig(std::int64_t cache_bytes = 1 << 20,
               std::chrono::milliseconds limit = rpc::default_timeout);
  ~Rig();

  std::unique_ptr<rpc::Stream> dial() const;
  std::unique_ptr<rpc::Client> connect(Fuse* fuse = nullptr) const;

  /// Authenticated, with nothing said yet.
  std::unique_ptr<rpc::Stream> secure_stream() const;

  /// Expects that a new client gets a right answer.
  void expect_serves() const;

  /// How many lines of the log contain `text`.
  int logged(std::string_view text) const;

  /// The launcher's children.
  int workers() const;

  const rpc::Key key{{1, 2, 3}};
  Probe probe;
  std::atomic<Fuse*> server_fuse = nullptr;  ///< For the next connection.
  rpc::TcpAddress address;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> log_;
  rpc::Launcher launcher_;

 public:
  std::optional<rpc::Server> server;
};

}  // namespace ferrule::testing
