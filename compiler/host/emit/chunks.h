// The loops around a kernel's tiles, shared among threads.
#pragma once

#include <span>

#include "compiler/host/cpu_model.h"
#include "compiler/host/emit/builder.h"
#include "compiler/host/plan/plan.h"

namespace ferrule::host {

/// Adds a function of (const HostCall*, void* const* regions, const int64_t* places) that runs
/// one of the plan's kernels. Each of its arrays has two numbers in `places`: which region it is
/// in, and how many bytes into it. All of its work is in the function `chunks_name(number)`.
llvm::Function* emit_kernel(llvm::Module& module, const Plan& plan, std::size_t number,
                            const CpuModel& cpu);

std::string chunks_name(std::size_t number);

}  // namespace ferrule::host
