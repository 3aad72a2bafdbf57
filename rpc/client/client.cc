#include "rpc/client/client.h"

#include "rpc/client/link.h"
#include "rpc/client/remote_session.h"
#include "rpc/protocol/limits.h"
#include "rpc/transport/sockets.h"
#include "rpc/transport/usb_host.h"

namespace ferrule::rpc {
namespace {

[[noreturn]] void fail_to_connect(std::string_view name, const Disconnected& cause) {
  throw cause.reworded(fmt::format("cannot connect to {}: {}", name, cause.what()));
}

std::unique_ptr<Stream> open_transport(const Address& address) {
  try {
    if (const auto* tcp = std::get_if<TcpAddress>(&address)) {
      return connect_tcp(*tcp, Clock::now() + default_timeout);
    }
    return connect_usb(std::get<UsbAddress>(address));
  } catch (const Disconnected& cause) {
    fail_to_connect(to_string(address), cause);
  }
}

}  // namespace

Client::Client(const Address& address, const Key& key)
    : Client(open_transport(address), key, to_string(address)) {}

Client::Client(std::unique_ptr<Stream> transport, const Key& key, const std::string& name) {
  try {
    link_ = std::make_shared<Link>(std::move(transport), key, name);
  } catch (const Disconnected& cause) {
    fail_to_connect(name, cause);
  }
}

std::unique_ptr<Session> Client::load(std::shared_ptr<const Bundle> bundle,
                                      const SessionOptions& options) {
  return load_remotely(link_, std::move(bundle), options);
}

std::optional<isa::Hardware> Client::hardware() {
  return link_->call([](Channel& channel) {
    const Words words = say_hello(channel).hardware;
    return words.empty() ? std::nullopt : std::optional(decode_hardware(words));
  });
}

std::vector<Check> Client::check(std::optional<double> clock_limit_mhz) {
  return link_->call([&](Channel& channel) {
    channel.send(make_message(wire::DiagnoseT{.clock_limit_mhz = clock_limit_mhz.value_or(0)}));
    const auto diagnosis = expect<wire::DiagnosisT>(channel.receive());
    std::vector<Check> checks;
    checks.reserve(diagnosis.checks.size());
    for (const auto& check : diagnosis.checks) {
      checks.push_back({check->name, check->passed, check->detail});
    }
    return checks;
  });
}

std::string Client::program(std::span<const std::byte> bitstream_file,
                            const isa::Hardware& hardware, double clock_mhz) {
  require(std::ssize(bitstream_file) <= max_bitstream_bytes,
          "a bitstream has at most {} bytes, and this file has {}", max_bitstream_bytes,
          bitstream_file.size());
  return link_->call([&](Channel& channel) {
    if (hardware.isa > 1) require_known(hardware, say_hello(channel));
    const wire::ProgramT request{.hardware = encode_hardware(hardware), .clock_mhz = clock_mhz};
    channel.send(make_message(request), {bitstream_file});
    return expect<wire::ProgrammedT>(channel.receive()).summary;
  });
}

}  // namespace ferrule::rpc
