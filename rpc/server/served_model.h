// One loaded bundle on the server: its worker, and its share of the device.
#pragma once

#include <functional>
#include <string_view>

#include "rpc/protocol/channel.h"
#include "rpc/server/device_service.h"
#include "rpc/server/services.h"

namespace ferrule::rpc {

/// Losing the client cancels whatever this waits for, short of a job that has started.
class ServedModel {
 public:
  /// Returns once the worker has loaded the bundle, and throws what the worker did if it couldn't.
  /// `log_failed_job` is as for `DeviceService`.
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

    bool alive() const { return id_ != 0; }
    std::string end();

    Descriptor requests, device;  ///< The server's ends of its sockets.

   private:
    Launcher& launcher_;
    pid_t id_ = 0;
  };

  Answer ask(Message request);

  Channel& client_;
  Process process_;
  Channel worker_;
  DeviceService device_;
};

}  // namespace ferrule::rpc
