// What a node can be: a primitive, a composite or a loop.
#pragma once

#include <span>
#include <string_view>
#include <variant>

#include "compiler/ir/nested.h"
#include "compiler/ir/primitives/elementwise.h"
#include "compiler/ir/primitives/indexing.h"
#include "compiler/ir/primitives/movement.h"
#include "compiler/ir/primitives/reduction.h"
#include "compiler/ir/primitives/resample.h"
#include "compiler/ir/primitives/rows.h"
#include "compiler/ir/primitives/sequential.h"
#include "compiler/ir/primitives/source.h"

namespace ferrule::ir {

/// The only list. Each is a `Record` with a `name`, an `arity` and a `define`.
using Op =
    std::variant<Input, Constant, Sizes, Map, Cast, Bitcast, Quantize, Dequantize, Requantize,
                 Reshape, Transpose, Slice, Broadcast, Pad, Concat, Reduce, MatMul, Conv, Pool,
                 ConvTranspose, Table, Curve, Multiply, Resample, Iota, Gather, Scatter, Truncate,
                 Check, Scan, Sort, Suppress, Inverse, ScaleRows, Composite, Loop, While>;

template <typename T>
concept HasBody = requires(const T& op) { op.body.graph(); };

/// Its name; but for a `Map` its function's, and for a `Composite` its kind.
std::string_view name_of(const Op& op);

/// That of a composite or loop, or null.
const Body* body_of(const Op& op);
/// The `result` of a composite or loop.
std::int64_t result_of(const Op& op);

/// Checks `op` on inputs of these types, and gives its result's type and formula.
Computation define(const Op& op, std::span<const Type> inputs);

}  // namespace ferrule::ir
