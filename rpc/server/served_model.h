// One loaded bundle on the server: its worker, and its share of the device.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "rpc/protocol/channel.h"
#include "rpc/server/services.h"

namespace ferrule::rpc {

/// The thread that owns this runs its jobs, so its memory is never freed under one. Losing the
/// client cancels whatever it waits for, short of a job that has started.
class ServedModel {
 public:
  /// Returns once the worker has loaded the bundle, and throws what the worker did if it couldn't.
  /// `log_failed_job` is given the cause of each hang or fault, even if the client has gone.
  ServedModel(Services& services, Channel& client, const StoredBundle& bundle, wire::LoadT request,
              std::function<void(std::string_view)> log_failed_job);
  ServedModel(const ServedModel&) = delete;
  ServedModel& operator=(const ServedModel&) = delete;

  /// Passes the request and its payload to the worker, and the answer to the client. Throws if the
  /// worker dies.
  void relay(Message request);

  bool alive() const { return process_.alive(); }

 private:
  /// Read whole, so that a worker that dies while it answers doesn't cut off the client's frame.
  struct Answer {
    Message message;
    Bytes payload;
  };

  class Process {
   public:
    Process(Launcher& launcher, const StoredBundle& bundle);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();

    Descriptor take_socket() { return std::move(socket_); }
    bool alive() const { return id_ != 0; }
    std::string end();

   private:
    Launcher& launcher_;
    Descriptor socket_;
    pid_t id_ = 0;
  };

  /// Sends the worker a request, and does as it asks until it answers.
  Answer ask(Message request);

  /// False if the message is no request for the device.
  bool serve_device(Message& message);
  void open(const wire::OpenT& request);
  void allocate(const wire::AllocateT& request);
  void run_job(const wire::JobT& request);
  std::span<std::byte> aperture_range(std::int64_t offset, std::int64_t size_bytes);

  Services& services_;
  Channel& client_;
  std::function<void(std::string_view)> log_failed_job_;
  Digest digest_;
  Process process_;
  Channel worker_;
  std::shared_ptr<Accelerator> accelerator_;
  std::optional<SharedAperture::Tenant> tenant_;
};

}  // namespace ferrule::rpc
