// What audio models put around a Fourier transform: frames, windows and mel filters.
#pragma once

#include <array>

#include "compiler/ops/shapes.h"

namespace ferrule::ops {

/// The a, b and c of a - b cos(t) + c cos(2 t), in which t goes once round the circle.
using CosineTerms = std::array<double, 3>;
inline constexpr CosineTerms hann_terms = {0.5, 0.5, 0}, blackman_terms = {0.42, 0.5, 0.08};

/// A periodic window is a symmetric one of `size` + 1, without its last element.
Value cosine_window(Builder& b, const ir::Dim& size, const CosineTerms& terms, bool is_periodic,
                    DType dtype);

/// Replaces `axis` by [frames, length], for all the whole frames that start `step` apart.
Value frames(Builder& b, Value x, std::int64_t axis, std::int64_t length, std::int64_t step);

/// The reverse for [batch, frames, length], in which overlapping elements are added.
Value overlap_frames(Builder& b, Value x, std::int64_t step);

struct MelOptions {
  std::int64_t filters = 1;
  std::int64_t length = 1;  ///< Of the transform.
  double sample_rate = 1;
  double lowest_hertz = 0, highest_hertz = 0;
};

/// ONNX's triangular filters, whose corners lie on whole bins: float32 [length / 2 + 1, filters].
Tensor mel_filters(const MelOptions& options);

}  // namespace ferrule::ops
