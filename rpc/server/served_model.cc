#include "rpc/server/served_model.h"

#include <sys/socket.h>

#include <utility>

#include "rpc/transport/sockets.h"

namespace ferrule::rpc {
namespace {

/// A `Disconnected` from here would pass for the client's.
std::unique_ptr<Stream> stream_to_worker(Descriptor socket) try {
  return make_socket_stream(std::move(socket));
} catch (const Disconnected& cause) {
  fail_device("the server cannot reach its worker: {}", cause.what());
}

}  // namespace

ServedModel::Process::Process(Launcher& launcher, const StoredBundle& bundle)
    : launcher_(launcher) {
  auto [ours, theirs] = make_socket_pair(SOCK_STREAM);
  id_ = launcher_.start(theirs, bundle.file);
  socket_ = std::move(ours);
}

ServedModel::Process::~Process() {
  if (alive()) end();
}

std::string ServedModel::Process::end() { return launcher_.end(std::exchange(id_, 0)); }

ServedModel::ServedModel(Services& services, Channel& client, const StoredBundle& bundle,
                         wire::LoadT request, std::function<void(std::string_view)> log_failed_job)
    : services_(services),
      client_(client),
      log_failed_job_(std::move(log_failed_job)),
      digest_(bundle.digest),
      process_(services.launcher, bundle),
      worker_(stream_to_worker(process_.take_socket()), services.timeout) {
  expect<wire::DoneT>(ask(make_message(std::move(request))).message);
}

void ServedModel::relay(Message request) {
  Answer answer = ask(std::move(request));
  client_.send(std::move(answer.message), {answer.payload});
}

ServedModel::Answer ServedModel::ask(Message request) {
  const std::stop_callback cancel(client_.lost(), [&] { worker_.abort("the client has gone"); });
  try {
    worker_.relay(std::move(request), client_);
    while (true) {
      Message message = worker_.receive_whenever();
      try {
        if (!serve_device(message)) return {std::move(message), worker_.read_rest()};
      } catch (const Disconnected&) {
        throw;
      } catch (const std::exception& error) {
        worker_.send(make_message(encode_failure(error)));
      }
    }
  } catch (const Disconnected& cause) {
    const std::string ending = process_.end();
    const bool died = std::string_view(cause.what()) == Disconnected::closed().what();
    fail_device("the process that ran the model's host code on the server {} ({})",
                died ? "died" : "was ended", died ? ending : cause.what());
  }
}

bool ServedModel::serve_device(Message& message) {
  if (const auto* opening = message.AsOpen()) {
    open(*opening);
  } else if (const auto* allocation = message.AsAllocate()) {
    allocate(*allocation);
  } else if (const auto* write = message.AsWriteAperture()) {
    const std::span<std::byte> range = aperture_range(write->offset, worker_.unread_bytes());
    const std::unique_lock turn = tenant_->take_turn();
    worker_.read(range);
    tenant_->memory().sync_to_device(write->offset, std::ssize(range));
    worker_.send(make_message(wire::DoneT{}));
  } else if (const auto* read = message.AsReadAperture()) {
    const std::span<std::byte> range = aperture_range(read->offset, read->size_bytes);
    const std::unique_lock turn = tenant_->take_turn();
    tenant_->memory().sync_to_host(read->offset, read->size_bytes);
    worker_.send(make_message(wire::DoneT{}), {range});
  } else if (const auto* job = message.AsJob()) {
    run_job(*job);
  } else {
    return false;
  }
  return true;
}

void ServedModel::open(const wire::OpenT& request) {
  if (accelerator_) fail_protocol("a second accelerator");
  accelerator_ = services_.backend.open(decode_hardware(request.hardware));
  worker_.send(make_message(wire::OpenT{.hardware = encode_hardware(accelerator_->hardware())}));
}

void ServedModel::allocate(const wire::AllocateT& request) {
  if (!accelerator_ || tenant_) fail_protocol("an allocation out of order");
  const auto make = [&] {
    return std::make_shared<SharedAperture>(accelerator_, request.size_bytes, request.shared_bytes);
  };
  const std::string key(reinterpret_cast<const char*>(digest_.data()), digest_.size());
  tenant_.emplace(request.shared_bytes > 0 ? services_.apertures.find_or_make(key, make) : make());
  worker_.send(make_message(wire::AllocateT{.size_bytes = std::ssize(tenant_->memory().bytes())}));
}

void ServedModel::run_job(const wire::JobT& request) {
  if (!tenant_) fail_protocol("a job without an aperture");
  StepTiming timing;
  {
    const std::unique_lock memory = tenant_->take_turn();
    const JobQueue::Turn turn(services_.queue, client_.lost());
    try {
      timing.counters =
          tenant_->accelerator().run(tenant_->memory(), {request.address, request.length});
    } catch (const std::exception& error) {
      log_failed_job_(error.what());
      throw;
    }
    if (request.time_instructions)
      timing.instructions = tenant_->accelerator().instruction_timings();
  }
  const Bytes profile = encode_profile({timing});
  worker_.send(make_message(wire::DoneT{}), {profile});
}

std::span<std::byte> ServedModel::aperture_range(std::int64_t offset, std::int64_t size_bytes) {
  if (!tenant_ || offset < 0 || size_bytes < 0 ||
      size_bytes > std::ssize(tenant_->memory().bytes()) - offset) {
    fail_protocol("a range outside its aperture");
  }
  return tenant_->memory().bytes().subspan(offset, size_bytes);
}

}  // namespace ferrule::rpc
