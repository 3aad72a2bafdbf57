// Transcendental functions of float32, as straight-line code that vectorises.
#pragma once

#include "compiler/host/emit/builder.h"

namespace ferrule::host {

// Each takes a scalar or a vector, and treats infinities, zeros and NaN as libm does. docs/host.md
// states their errors.

/// Gives zero where the result would be subnormal.
llvm::Value* emit_exp(Builder& b, llvm::Value* x);
llvm::Value* emit_log(Builder& b, llvm::Value* x);
llvm::Value* emit_tanh(Builder& b, llvm::Value* x);
llvm::Value* emit_erf(Builder& b, llvm::Value* x);

}  // namespace ferrule::host
