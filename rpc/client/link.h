// A client's connection to a server, which threads take turns to use.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "rpc/protocol/channel.h"
#include "rpc/transport/key.h"

namespace ferrule::rpc {

class Link {
 public:
  Link(std::unique_ptr<Stream> transport, const Key& key, std::string name);

  /// Lends the channel to `exchange`, which leaves the turn with this end.
  template <typename Exchange>
  auto call(Exchange exchange) {
    const std::scoped_lock lock(mutex_);
    const Drain drain{channel_};
    try {
      return exchange(channel_);
    } catch (const Disconnected& cause) {
      channel_.abort(cause.what());
      fail_device(DeviceFailure::lost_connection, "lost the server {}: {}", name_, cause.what());
    }
  }

 private:
  /// The turn comes back, and with it the pings, only once an answer has been read to its end.
  struct Drain {
    Channel& channel;

    ~Drain() {
      try {
        channel.discard_rest();
      } catch (const std::exception& error) {
        channel.abort(error.what());
      }
    }
  };

  std::string name_;
  std::mutex mutex_;
  Channel channel_;
};

wire::WelcomeT say_hello(Channel& channel);

/// Refuses hardware that is newer than the server, which would take it for the kind that it knows.
void require_known(const isa::Hardware& hardware, const wire::WelcomeT& server);

}  // namespace ferrule::rpc
