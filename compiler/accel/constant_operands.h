// Operands that are the same in every run, such as position embeddings.
#pragma once

#include <optional>

#include "compiler/accel/fusion.h"
#include "runtime/tensor.h"

namespace ferrule::accel {

/// Whether a value is a constant that has only been rounded, repeated or rearranged.
bool is_rounded_constant(ir::Value value);

/// One sample of such an operand, as a job takes it; or nothing if its samples differ.
std::optional<Tensor> constant_sample(const Operand& operand);

}  // namespace ferrule::accel
