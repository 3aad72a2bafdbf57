// Code for the IR's scalar functions and conversions. Arguments may be scalars or vectors.
//
// But for the transcendental functions, every CPU gives the interpreter's bits.
#pragma once

#include "compiler/host/emit/builder.h"
#include "compiler/ir/expr.h"

namespace ferrule::host {

llvm::Constant* emit_literal(Builder& b, DType dtype, const ir::expr::Literal& literal);

/// `dtype` is that of the last argument.
llvm::Value* emit_function(Builder& b, ir::Function function, DType dtype, Values arguments);

llvm::Value* emit_conversion(Builder& b, DType from, DType to, llvm::Value* value);

}  // namespace ferrule::host
