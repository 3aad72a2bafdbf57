// Functions that treat each element of one tensor alike, as activation functions do.
#pragma once

#include <vector>

#include "compiler/ir/graph.h"

namespace ferrule::ir {

/// Whether each element of the result follows from the inputs' elements at its place, whatever
/// that place is. That holds for a map, a cast, and a composite of those on one input and numbers.
bool is_pointwise(Value value);

/// A pointwise node, at its own location, on operands of another shape.
Value copy_pointwise(Builder& b, Value value, std::vector<Value> inputs);

/// The float32 `result` at each of `points`. It must follow from `argument` and numbers alone, by
/// pointwise nodes.
std::vector<float> evaluate_at(Value result, Value argument, const std::vector<float>& points);

}  // namespace ferrule::ir
