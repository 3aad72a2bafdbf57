// Softmax and the normalisations, each of which is a composite. All give the type of `x`, and all
// but `softmax` and the last two are computed in float32 or, for float64, in that.
#pragma once

#include <optional>

#include "compiler/ops/arithmetic.h"

namespace ferrule::ops {

/// Over all of `axes` together.
Value softmax(Builder& b, Value x, const Axes& axes);
Value log_softmax(Builder& b, Value x, const Axes& axes);
/// Over the last axis, and zeros for a row that is all minus infinity, where `softmax` gives NaN.
Value masked_softmax(Builder& b, Value x);

/// What a normalisation's result is multiplied by, and what is then added. Those that are given
/// follow `x` among the composite's inputs, and its parameter "inputs" names them.
struct Affine {
  std::optional<Value> scale, bias;
};

/// Those of a normalisation's composite. Any other node has neither.
Affine affine_of(Value norm);

struct Normalized {
  Value result;
  Value mean, inverse_deviation;  ///< In the type computed in, with the reduced axes kept.
};

/// Over `axes` together. The scale and bias broadcast to `x`.
Normalized layer_norm(Builder& b, Value x, const Axes& axes, const Affine& affine, double epsilon);
Value rms_norm(Builder& b, Value x, const Axes& axes, std::optional<Value> scale, double epsilon);

/// Of [N, C, ...]. The scale and bias have an element for each channel.
Value group_norm(Builder& b, Value x, std::int64_t groups, const Affine& affine, double epsilon);
Value instance_norm(Builder& b, Value x, const Affine& affine, double epsilon);

/// x / (bias + alpha * the mean of the squares of `size` neighbouring channels) ^ beta. An even
/// size has its extra channel after, as in ONNX.
Value local_response_norm(Builder& b, Value x, std::int64_t size, double alpha, double beta,
                          double bias);

/// `x` over its `vector_norm`, or over `floor` if that is larger. It is zero where both are.
Value lp_norm(Builder& b, Value x, double order, const Axes& axes, double floor = 0);
/// `x` less its mean, over the sum of its standard deviation and `epsilon`.
Value mean_variance_norm(Builder& b, Value x, const Axes& axes, double epsilon);

}  // namespace ferrule::ops
