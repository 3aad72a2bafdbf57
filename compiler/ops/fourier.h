// Discrete Fourier transforms. A complex tensor is a real one whose last axis is (real, imaginary).
//
// They are computed in float64, since a spectrum's logarithm shows bins that are a millionth of its
// largest. That also keeps them from the quantizer.
#pragma once

#include <cstdint>

#include "compiler/ops/shapes.h"

namespace ferrule::ops {

struct FourierOptions {
  std::int64_t length = 1;  ///< Of the signal. The input is cropped or padded with zeros to suit.
  bool is_inverse = false;
  /// The spectrum has only its first length / 2 + 1 bins. An inverse transform is then real.
  bool is_one_sided = false;
  double factor = 1;  ///< What the sums are multiplied by.
};

/// A composite, along `axis` of `x`. The last axis has 2 elements, or 1 if the tensor is real.
Value fourier(Builder& b, Value x, std::int64_t axis, const FourierOptions& options);

/// Whether it is that composite, or a node that opening it has left.
bool is_fourier(Value value);

/// The size of an axis that is transformed, which must be static.
std::int64_t fourier_length(const ir::Dim& size);

/// The two broadcast together.
Value complex(Builder& b, Value real, Value imaginary);
Value real_part(Builder& b, Value z);
Value imaginary_part(Builder& b, Value z);
Value conjugate(Builder& b, Value z);
Value complex_multiply(Builder& b, Value left, Value right);
Value squared_magnitude(Builder& b, Value z);
Value magnitude(Builder& b, Value z);

}  // namespace ferrule::ops
