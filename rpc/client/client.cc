#include "rpc/client/client.h"

#include <mutex>

#include "hw/isa/table.h"
#include "rpc/protocol/channel.h"
#include "rpc/protocol/limits.h"
#include "rpc/transport/sockets.h"
#include "rpc/transport/tls.h"
#include "rpc/transport/usb_host.h"
#include "runtime/bundle_file.h"
#include "runtime/cpu.h"
#include "runtime/executor.h"
#include "runtime/ports.h"
#include "runtime/states.h"

namespace ferrule::rpc {
namespace {

Deadline default_deadline() { return Clock::now() + default_timeout; }

[[noreturn]] void fail_to_connect(std::string_view name, const Disconnected& cause) {
  throw cause.reworded(fmt::format("cannot connect to {}: {}", name, cause.what()));
}

std::unique_ptr<Stream> open_transport(const Address& address) {
  try {
    if (const auto* tcp = std::get_if<TcpAddress>(&address)) {
      return connect_tcp(*tcp, default_deadline());
    }
    return connect_usb(std::get<UsbAddress>(address));
  } catch (const Disconnected& cause) {
    fail_to_connect(to_string(address), cause);
  }
}

wire::WelcomeT say_hello(Channel& channel) {
  channel.send(make_message(wire::HelloT{}));
  return expect<wire::WelcomeT>(channel.receive());
}

/// An older server would take the hardware for the kind that it knows.
void require_known(const isa::Hardware& hardware, const wire::WelcomeT& server) {
  require(server.isa_version >= hardware.isa,
          "the target needs ISA version {}, and the server's Ferrule has version {}; upgrade the "
          "server, or use a target of that version, such as pynq-z2",
          hardware.isa, server.isa_version);
}

/// Refuses, before a byte of it is sent, a bundle that the server would.
void require_suitable(const Bundle& bundle, const wire::WelcomeT& server) {
  require(server.bundle_format_version >= format_version_of(bundle),
          "the bundle has format version {}, for its states or lengths, and the server's Ferrule "
          "reads version {}; upgrade the server",
          format_version_of(bundle), server.bundle_format_version);
  if (has_host_steps(bundle)) {
    choose_host(bundle.hosts, {server.architecture, server.cpu_features});
  }
  if (has_jobs(bundle)) require_known(bundle.accelerator->hardware, server);
  if (has_jobs(bundle) && !server.hardware.empty()) {
    isa::require_same(bundle.accelerator->hardware, decode_hardware(server.hardware));
  }
}

}  // namespace

class Client::Link {
 public:
  Link(std::unique_ptr<Stream> transport, const Key& key, std::string name)
      : name_(std::move(name)),
        channel_(secure(std::move(transport), key, Role::client, default_deadline()),
                 default_timeout) {
    channel_.agree_on_version();
    const wire::WelcomeT welcome = say_hello(channel_);
    const std::chrono::milliseconds timeout(welcome.timeout_milliseconds);
    if (timeout.count() == 0 || timeout > max_timeout) fail_protocol("an impossible timeout");
    channel_.keep_alive(timeout);
  }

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

class Client::RemoteSession final : public Session {
 public:
  RemoteSession(std::shared_ptr<Link> link, std::shared_ptr<const Bundle> bundle,
                const SessionOptions& options)
      : link_(std::move(link)), bundle_(std::move(bundle)), options_(options) {
    verify(*bundle_);
    link_->call([&](Channel& channel) { load(channel); });
  }

  ~RemoteSession() override {
    try {
      link_->call([&](Channel& channel) {
        channel.send(make_message(wire::UnloadT{.session = session_}));
        channel.receive();
      });
    } catch (const std::exception&) {
      return;  // The server frees all that a lost connection had loaded.
    }
  }

  std::span<const Tensor> run(std::span<const Tensor> inputs) override {
    check_inputs(bundle_->inputs, inputs);
    if (has_lost_state_) refuse_lost_state();
    try {
      link_->call([&](Channel& channel) { run(channel, inputs); });
    } catch (const Error& error) {
      has_lost_state_ = !bundle_->states.empty() && error.kind() == ErrorKind::device;
      throw;
    }
    return outputs_;
  }

  void reset() override {
    if (bundle_->states.empty()) return;
    link_->call([&](Channel& channel) {
      channel.send(make_message(wire::ResetT{.session = session_}));
      Message answer = channel.receive();
      if (answer.AsMissing() != nullptr) return load(channel);
      expect<wire::DoneT>(std::move(answer));
    });
    has_lost_state_ = is_full_ = false;
  }

  bool is_full() const override { return is_full_; }

  std::optional<isa::Counters> counters() const override { return counters_; }
  Profile profile() const override { return profile_; }

 private:
  void run(Channel& channel, std::span<const Tensor> inputs) {
    Message answer = request_run(channel, inputs);
    if (answer.AsMissing() != nullptr) {
      if (!bundle_->states.empty()) refuse_lost_state();
      load(channel);
      answer = request_run(channel, inputs);
    }
    const auto result = expect<wire::OutputsT>(std::move(answer));
    if (result.outputs.size() != bundle_->outputs.size()) fail_protocol("the wrong outputs");
    channel.read(result.outputs, outputs_);
    counters_ = decode_counters(result.counters);
    is_full_ = result.is_full;
    if (options_.profile) profile_ = decode_profile(channel.read_rest());
  }

  void load(Channel& channel) {
    require_suitable(*bundle_, say_hello(channel));
    const Bytes file = serialize_bundle(*bundle_);
    const Digest digest = Hasher().add(file).finish();
    const wire::LoadT request{.sha256 = {digest.begin(), digest.end()},
                              .threads = options_.threads,
                              .profile = options_.profile};
    channel.send(make_message(request));
    Message answer = channel.receive();
    if (answer.AsMissing() != nullptr) {
      channel.send(make_message(request), {file});
      answer = channel.receive();
    }
    session_ = expect<wire::LoadedT>(std::move(answer)).session;
  }

  Message request_run(Channel& channel, std::span<const Tensor> inputs) const {
    wire::RunT request;
    request.session = session_;
    request.inputs = encode_types(inputs);
    channel.send(make_message(std::move(request)), payload_of(inputs));
    return channel.receive();
  }

  std::shared_ptr<Link> link_;
  std::shared_ptr<const Bundle> bundle_;
  SessionOptions options_;
  std::uint64_t session_ = 0;
  bool has_lost_state_ = false, is_full_ = false;
  std::vector<Tensor> outputs_;
  std::optional<isa::Counters> counters_;
  Profile profile_;
};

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
  return std::make_unique<RemoteSession>(link_, std::move(bundle), options);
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
