// Rules that clear away what lies between a transformer's layers.
#pragma once

#include <vector>

#include "compiler/ir/rewrite.h"

namespace ferrule::quantizer {

/// - Movements that cancel are dropped, and reshapes that flatten tokens move towards the outputs.
/// - A bias for each channel moves forwards, until a matmul or a constant takes it in.
/// - A constant that is added to a concat is added to its parts, as position embeddings are to a
///   class token and the patches.
std::vector<ir::Rule> row_rules();

}  // namespace ferrule::quantizer
