// TFLite's operators. Each only decodes options and calls the operator library.
#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "compiler/import/tflite/call.h"

namespace ferrule::tflite {

/// An operator's outputs.
struct Results : std::vector<Value> {
  Results() = default;
  Results(Value one) : vector{one} {}
  Results(const Array& one) : vector{Value(one)} {}
  Results(std::vector<Value> several) : vector(std::move(several)) {}
};

enum class OnComplex {
  refuses,
  knows,     ///< It takes or gives complex tensors, as ops/fourier.h has them.
  by_parts,  ///< It only moves elements, and runs once on each part.
};

struct Operator {
  std::string_view name;
  Results (*import)(Builder& b, Call& c);
  OnComplex on_complex = OnComplex::refuses;
};

std::span<const Operator> arithmetic_operators();
std::span<const Operator> control_operators();
std::span<const Operator> detection_operators();
std::span<const Operator> indexing_operators();
std::span<const Operator> layer_operators();
std::span<const Operator> movement_operators();
std::span<const Operator> recurrent_operators();

/// By name.
std::map<std::string_view, const Operator*> all_operators();

/// The function that many operators end in.
Value activate(Builder& b, Value x, fb::Activation activation);

/// Between [N, spatial..., C] and [N, C, spatial...].
Value channels_first(Builder& b, Value x);
Value channels_last(Builder& b, Value x);

}  // namespace ferrule::tflite
