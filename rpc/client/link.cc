#include "rpc/client/link.h"

#include <utility>

#include "rpc/protocol/limits.h"
#include "rpc/transport/tls.h"

namespace ferrule::rpc {

Link::Link(std::unique_ptr<Stream> transport, const Key& key, std::string name)
    : name_(std::move(name)),
      channel_(secure(std::move(transport), key, Role::client, Clock::now() + default_timeout),
               default_timeout) {
  channel_.agree_on_version();
  const wire::WelcomeT welcome = say_hello(channel_);
  const std::chrono::milliseconds timeout(welcome.timeout_milliseconds);
  if (timeout.count() == 0 || timeout > max_timeout) fail_protocol("an impossible timeout");
  channel_.keep_alive(timeout);
}

wire::WelcomeT say_hello(Channel& channel) {
  channel.send(make_message(wire::HelloT{}));
  return expect<wire::WelcomeT>(channel.receive());
}

void require_known(const isa::Hardware& hardware, const wire::WelcomeT& server) {
  require(server.isa_version >= hardware.isa,
          "the target needs ISA version {}, and the server's Ferrule has version {}; upgrade the "
          "server, or use a target of that version, such as pynq-z2",
          hardware.isa, server.isa_version);
}

}  // namespace ferrule::rpc
