// Primitives whose indices or sizes are data. Positions are int64 and count from the start;
// `ops/indexing.h` adds the checks and conventions of ONNX and PyTorch.
#pragma once

#include <optional>
#include <string>

#include "compiler/ir/definition.h"

namespace ferrule::ir {

/// (x, positions) of one rank gives x at those positions along `axis`, or a stored zero where they
/// are out of bounds. The other axes broadcast.
struct Gather {
  static constexpr std::string_view name = "gather";
  static constexpr Arity arity{2};

  std::int64_t axis = 0;

  static constexpr auto attributes() { return std::tuple{Attribute{"axis", &Gather::axis}}; }
  Computation define(Definition& d, Operands in) const;
};

/// (x, positions, updates) of one rank gives x with each update, in row-major order, put at its own
/// index but at its position along `axis`. One that is out of bounds is dropped. The positions
/// broadcast to the updates.
struct Scatter {
  static constexpr std::string_view name = "scatter";
  static constexpr Arity arity{3};

  std::int64_t axis = 0;
  /// Of the element and the update, which otherwise replaces it.
  std::optional<Function> combiner;

  static constexpr auto attributes() {
    return std::tuple{Attribute{"axis", &Scatter::axis}, Attribute{"combiner", &Scatter::combiner}};
  }
  Computation define(Definition& d, Operands in) const;
};

/// (x, int64 scalar) gives that many of x's first rows, and gives `count`, a new symbol, that
/// value.
struct Truncate {
  static constexpr std::string_view name = "truncate";
  static constexpr Arity arity{2};

  Dim count;

  static constexpr auto attributes() { return std::tuple{Attribute{"count", &Truncate::count}}; }
  Computation define(Definition& d, Operands in) const;
};

/// (x, int64 scalar) gives x if the scalar is zero, and otherwise fails the run with `message`.
struct Check {
  static constexpr std::string_view name = "check";
  static constexpr Arity arity{2};

  std::string message;

  static constexpr auto attributes() { return std::tuple{Attribute{"message", &Check::message}}; }
  Computation define(Definition& d, Operands in) const;
};

}  // namespace ferrule::ir
