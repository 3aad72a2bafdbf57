// How many bytes a kernel moves between the CPU and its memory.
#pragma once

#include "compiler/host/plan/formula.h"
#include "compiler/host/plan/kernel.h"

namespace ferrule::host {

/// Each element that it reads or writes counts once, as if caches served every later use.
double count_traffic_bytes(const Kernel& kernel, const Longest& longest);

}  // namespace ferrule::host
