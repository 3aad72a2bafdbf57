// Primitives that divide each row by a number that is found at run time, as hw/isa/row.h does.
#pragma once

#include "compiler/ir/primitives/elementwise.h"

namespace ferrule::ir {

/// Plain int64 totals to their factors, as plain int16, by `isa::inverse_of`.
struct Inverse {
  static constexpr std::string_view name = "inverse";
  static constexpr Arity arity{1};

  bool takes_root = false;

  static constexpr auto attributes() { return std::tuple{Attribute{"root", &Inverse::takes_root}}; }
  Computation define(Definition& d, Operands in) const;
};

/// (x, factors): as a `Requantize` of x, whose real values are first multiplied by factors from
/// `Inverse`, which broadcast to it. A total below `least_total` gives a meaningless result.
struct ScaleRows {
  static constexpr std::string_view name = "scale_rows";
  static constexpr Arity arity{2};

  Quantization quantization;
  std::optional<std::int32_t> min, max;
  std::optional<DType> dtype;

  Requantize rounding() const { return {quantization, min, max, dtype}; }

  /// As a `Requantize`'s, but one of 256 or more has a negative shift, which wraps.
  std::vector<isa::Rescale> rescales(const Quantization& operand) const;

  /// The least total whose factor's exponent makes up for every negative shift.
  std::int64_t least_total(const Quantization& operand, bool takes_root) const;

  static constexpr auto attributes() {
    return std::tuple{Attribute{"quantization", &ScaleRows::quantization},
                      Attribute{"min", &ScaleRows::min}, Attribute{"max", &ScaleRows::max},
                      Attribute{"dtype", &ScaleRows::dtype}};
  }
  Computation define(Definition& d, Operands in) const;
};

}  // namespace ferrule::ir
