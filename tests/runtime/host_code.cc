// Host steps written by hand against host_abi.h, so that the executor is tested without LLVM.
#include <cstdint>

#include "runtime/host_abi.h"

using ferrule::HostCall;

#define STEP extern "C" __attribute__((visibility("default"))) std::int32_t

/// float32[n, m] times the first constant, by way of scratch memory and the thread pool.
STEP scale(const HostCall* call) {
  const std::int64_t* shape = call->inputs[0].shape;
  const std::int64_t size = shape[0] * shape[1];
  struct Closure {
    const float* in;
    float* scratch;
    float* out;
    float factor;
  } closure{static_cast<const float*>(call->inputs[0].data),
            static_cast<float*>(call->allocate_scratch(call, size * 4)),
            static_cast<float*>(call->allocate_output(call, 0, shape, 2)),
            *reinterpret_cast<const float*>(call->constants)};
  const auto body = [](void* pointer, std::int64_t begin, std::int64_t end) {
    const auto& [in, scratch, out, factor] = *static_cast<Closure*>(pointer);
    for (std::int64_t i = begin; i < end; ++i) scratch[i] = in[i] * factor;
    for (std::int64_t i = begin; i < end; ++i) out[i] = scratch[i];
  };
  call->parallel_for(call, body, &closure, size);
  return 0;
}

STEP scale_unless_negative(const HostCall* call) {
  scale(call);
  return *static_cast<const float*>(call->inputs[0].data) < 0 ? 1 : 0;
}

STEP second_failure(const HostCall*) { return 2; }

STEP exhaust_memory(const HostCall* call) {
  const std::int64_t shape[] = {std::int64_t{1} << 40, std::int64_t{1} << 40};
  return call->allocate_output(call, 0, shape, 2) == nullptr ? ferrule::host_out_of_memory : 0;
}
