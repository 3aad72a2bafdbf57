// Uses of the C API from C. Each takes the example bundle's path, and gives the condition that
// failed, or null.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

const char* c_describe(const char* path);

/// *cycles is -1 if none were counted, and *allocated is the growth of `allocations` after the
/// first run.
const char* c_run(const char* path, const char* device, int64_t (*allocations)(void),
                  int64_t* cycles, int64_t* allocated);

const char* c_overlap(const char* path, const char* device);

const char* c_make_mistakes(const char* path);

#ifdef __cplusplus
}
#endif
