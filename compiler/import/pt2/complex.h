// Nodes that take or give complex tensors.
#pragma once

#include "compiler/import/pt2/operators.h"

namespace ferrule::pt2 {

bool has_complex_tensors(const Call& call);

/// Sets the node's outputs. `entry` is that of its operator for real tensors.
void import_complex(Builder& b, Call& call, const Operator& entry);

/// The operators for real tensors that take complex ones too.
std::vector<std::string> operators_with_complex_forms();

}  // namespace ferrule::pt2
