#include "rpc/server/device_service.h"

#include <utility>

namespace ferrule::rpc {

DeviceService::DeviceService(Services& services, std::unique_ptr<Stream> worker,
                             const Digest& bundle,
                             std::function<void(std::string_view)> log_failed_job)
    : services_(services),
      worker_(std::move(worker), services.timeout),
      digest_(bundle),
      log_failed_job_(std::move(log_failed_job)),
      thread_([this] { serve(); }) {}

void DeviceService::serve() try {
  while (true) {
    const Message request = worker_.receive_whenever();
    try {
      answer(request);
    } catch (const Disconnected&) {
      throw;
    } catch (const std::exception& error) {
      worker_.send(make_message(encode_failure(error)));
    }
  }
} catch (const std::exception& error) {
  worker_.abort(error.what());
}

void DeviceService::answer(const Message& message) {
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
    fail_unexpected(message);
  }
}

void DeviceService::open(const wire::OpenT& request) {
  if (accelerator_) fail_protocol("a second accelerator");
  accelerator_ = services_.backend.open(decode_hardware(request.hardware));
  worker_.send(make_message(wire::OpenT{.hardware = encode_hardware(accelerator_->hardware())}));
}

void DeviceService::allocate(const wire::AllocateT& request) {
  if (!accelerator_ || tenant_) fail_protocol("an allocation out of order");
  const auto make = [&] {
    return std::make_shared<SharedAperture>(accelerator_, request.size_bytes, request.shared_bytes);
  };
  const std::string key(reinterpret_cast<const char*>(digest_.data()), digest_.size());
  tenant_.emplace(request.shared_bytes > 0 ? services_.apertures.find_or_make(key, make) : make());
  worker_.send(make_message(wire::AllocateT{.size_bytes = std::ssize(tenant_->memory().bytes())}));
}

void DeviceService::run_job(const wire::JobT& request) {
  if (!tenant_) fail_protocol("a job without an aperture");
  StepTiming timing;
  {
    const std::unique_lock memory = tenant_->take_turn();
    const JobQueue::Turn turn(services_.queue, worker_.lost());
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

std::span<std::byte> DeviceService::aperture_range(std::int64_t offset, std::int64_t size_bytes) {
  if (!tenant_ || offset < 0 || size_bytes < 0 ||
      size_bytes > std::ssize(tenant_->memory().bytes()) - offset) {
    fail_protocol("a range outside its aperture");
  }
  return tenant_->memory().bytes().subspan(offset, size_bytes);
}

}  // namespace ferrule::rpc
