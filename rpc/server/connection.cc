#include "rpc/server/connection.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "hw/isa/table.h"
#include "rpc/protocol/limits.h"
#include "rpc/server/served_model.h"
#include "runtime/bundle_file.h"
#include "runtime/cpu.h"

namespace ferrule::rpc {
namespace {

class Connection {
 public:
  Connection(Services& services, Channel& client, std::function<void(std::string_view)> log)
      : services_(services), client_(client), log_(std::move(log)) {}

  void answer_one() {
    Message request = client_.receive();
    try {
      dispatch(request);
    } catch (const Disconnected&) {
      throw;
    } catch (const std::exception& error) {
      // This throws instead if the error came of losing the client.
      client_.send(make_message(encode_failure(error)));
      log_(error.what());
    }
  }

 private:
  void dispatch(Message& request) {
    switch (request.type) {
      case wire::Body::Hello: return welcome();
      case wire::Body::Load: return load(*request.AsLoad());
      case wire::Body::Run: return relay(request.AsRun()->session, request);
      case wire::Body::Exchange: return relay(request.AsExchange()->session, request);
      case wire::Body::Reset: return relay(request.AsReset()->session, request);
      case wire::Body::Unload: return unload(*request.AsUnload());
      case wire::Body::Program: return program(*request.AsProgram());
      case wire::Body::Diagnose: return diagnose(*request.AsDiagnose());
      case wire::Body::NONE:
        fail_device("the server doesn't know that request; upgrade its Ferrule");
      default: fail_protocol(fmt::format("an unexpected {}", wire::EnumNameBody(request.type)));
    }
  }

  void welcome() {
    Cpu cpu = this_cpu();
    Fpga* fpga = services_.backend.fpga.get();
    client_.send(make_message(wire::WelcomeT{
        .bundle_format_version = bundle_format_version,
        .isa_version = isa::version,
        .timeout_milliseconds = static_cast<std::uint32_t>(services_.timeout.count()),
        .architecture = std::move(cpu.architecture),
        .cpu_features = std::move(cpu.features),
        .hardware = encode_hardware(fpga != nullptr ? fpga->hardware() : std::nullopt),
        .overlaps_runs = true}));
  }

  void load(const wire::LoadT& request) {
    Digest digest{};
    if (request.sha256.size() != digest.size()) fail_protocol("a hash of the wrong length");
    std::ranges::copy(request.sha256, digest.begin());

    const bool sent = client_.unread_bytes() > 0;
    const auto bundle = sent ? receive_bundle(client_, digest) : services_.cache.find(digest);
    if (!bundle) return client_.send(make_message(wire::MissingT{}));
    if (sent) services_.cache.keep(bundle);

    const std::string name = fmt::format("{:02x}", fmt::join(std::span(digest).first(4), ""));
    const auto log_failed_job = [this, name](std::string_view cause) {
      log_(fmt::format("a job of the bundle {} failed: {}", name, cause));
    };
    models_.try_emplace(++last_session_, services_, client_, *bundle, request, log_failed_job);
    log_(fmt::format("loaded the bundle {} ({} bytes, {})", name, bundle->size_bytes,
                     sent ? "sent" : "cached"));
    client_.send(make_message(wire::LoadedT{.session = last_session_}));
  }

  void relay(std::uint64_t session, Message& request) {
    const auto model = models_.find(session);
    if (model == models_.end()) return client_.send(make_message(wire::MissingT{}));
    try {
      model->second.relay(std::move(request));
    } catch (...) {
      if (!model->second.alive()) models_.erase(model);
      throw;
    }
  }

  void unload(const wire::UnloadT& request) {
    models_.erase(request.session);
    client_.send(make_message(wire::DoneT{}));
  }

  void program(const wire::ProgramT& request) {
    require(services_.backend.fpga != nullptr,
            "only an FPGA takes a bitstream, and this server has a simulator; start it with "
            "--device board");
    if (client_.unread_bytes() > max_bitstream_bytes) fail_protocol("too large a bitstream");
    const std::string summary = services_.backend.fpga->program(
        client_.read_rest(), decode_hardware(request.hardware), request.clock_mhz);
    log_(summary);
    client_.send(make_message(wire::ProgrammedT{.summary = summary}));
  }

  void diagnose(const wire::DiagnoseT& request) {
    wire::DiagnosisT answer;
    if (Fpga* fpga = services_.backend.fpga.get()) {
      const double limit = request.clock_limit_mhz;
      for (const Check& check : fpga->check(limit > 0 ? std::optional(limit) : std::nullopt)) {
        answer.checks.push_back(std::make_unique<wire::CheckT>(
            wire::CheckT{.name = check.name, .passed = check.passed, .detail = check.detail}));
      }
    }
    client_.send(make_message(std::move(answer)));
  }

  Services& services_;
  Channel& client_;
  std::function<void(std::string_view)> log_;
  std::map<std::uint64_t, ServedModel> models_;
  std::uint64_t last_session_ = 0;
};

}  // namespace

void converse(Services& services, Channel& client,
              const std::function<void(std::string_view)>& log) {
  Connection connection(services, client, log);
  while (true) connection.answer_one();
}

}  // namespace ferrule::rpc
