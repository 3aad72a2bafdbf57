// The register tile: the one path by which every formula becomes code.
#pragma once

#include <span>

#include "compiler/host/cpu_model.h"
#include "compiler/host/emit/access.h"
#include "compiler/host/plan/formula.h"

namespace ferrule::host {

/// Computes and stores the kernel's elements at each of `rows` by `lanes`. A fold keeps one vector
/// of sums for each row in registers, and what the rows have in common is computed once.
void emit_tile(Builder& b, const CpuModel& cpu, const Kernel& kernel, const Longest& longest,
               const Values& arrays, std::span<const Scope> rows, const Lanes& lanes);

}  // namespace ferrule::host
