// A host step for the example bundle that can be told to go wrong.
#include "tests/rpc/host_code.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

#include "runtime/host_abi.h"

/// float32[n, m] times the first constant.
extern "C" __attribute__((visibility("default"))) std::int32_t scale(
    const ferrule::HostCall* call) {
  using namespace ferrule::testing;
  const std::int64_t* shape = call->inputs[0].shape;
  const auto* in = static_cast<const float*>(call->inputs[0].data);
  if (in[0] == crash) std::abort();
  if (in[0] == fail_check) return 2;
  if (in[0] == announce)
    mkdir(reinterpret_cast<const char*>(call->constants) + sizeof(float), S_IRWXU);
  while (in[0] == never_return) pause();

  auto* out = static_cast<float*>(call->allocate_output(call, 0, shape, 2));
  const float factor = *reinterpret_cast<const float*>(call->constants);
  for (std::int64_t i = 0; i < shape[0] * shape[1]; ++i) out[i] = in[i] * factor;
  return 0;
}
