// One worker's share of the server's device.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <thread>

#include "rpc/protocol/channel.h"
#include "rpc/server/services.h"

namespace ferrule::rpc {

/// Answers the worker's requests for memory and jobs on a thread of its own, since overlapped runs
/// make them at any time. The memory is freed only after that thread has ended, and so never under
/// a job.
class DeviceService {
 public:
  /// `log_failed_job` is given the cause of each hang or fault, even if the client has gone.
  DeviceService(Services& services, std::unique_ptr<Stream> worker, const Digest& bundle,
                std::function<void(std::string_view)> log_failed_job);
  DeviceService(const DeviceService&) = delete;
  DeviceService& operator=(const DeviceService&) = delete;

  /// Cancels a job that is waiting for its turn, and waits for one that has started.
  ~DeviceService() { worker_.abort("the model was unloaded"); }

 private:
  void serve();
  void answer(const Message& message);
  void open(const wire::OpenT& request);
  void allocate(const wire::AllocateT& request);
  void run_job(const wire::JobT& request);
  std::span<std::byte> aperture_range(std::int64_t offset, std::int64_t size_bytes);

  Services& services_;
  Channel worker_;
  Digest digest_;
  std::function<void(std::string_view)> log_failed_job_;
  std::shared_ptr<Accelerator> accelerator_;
  std::optional<SharedAperture::Tenant> tenant_;
  std::jthread thread_;
};

}  // namespace ferrule::rpc
