#include "compiler/import/tflite/operators.h"

#include <algorithm>

#include "compiler/import/tflite.h"
#include "compiler/ops/arrange.h"

namespace ferrule::tflite {

std::map<std::string_view, const Operator*> all_operators() {
  std::map<std::string_view, const Operator*> operators;
  for (const auto table :
       {arithmetic_operators(), control_operators(), detection_operators(), indexing_operators(),
        layer_operators(), movement_operators(), recurrent_operators()}) {
    for (const Operator& each : table)
      invariant(operators.emplace(each.name, &each).second, "an operator is listed once");
  }
  return operators;
}

Value activate(Builder& b, Value x, fb::Activation activation) {
  switch (activation) {
    case fb::Activation::NONE: return x;
    case fb::Activation::RELU: return ops::relu(b, x);
    case fb::Activation::RELU_N1_TO_1: return Array(b, x).at_least(-1).at_most(1);
    case fb::Activation::RELU6: return Array(b, x).at_least(0).at_most(6);
    case fb::Activation::TANH: return ops::map(b, Function::tanh, x);
  }
  fail("the fused activation function {} isn't supported", static_cast<int>(activation));
}

Value channels_first(Builder& b, Value x) {
  require(x.rank() >= 3, "expected a batch, spatial axes and channels, got {}", x.type());
  ops::Axes order = ops::axes_from(0, x.rank());
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return ops::permute(b, x, order);
}

Value channels_last(Builder& b, Value x) {
  ops::Axes order = ops::axes_from(0, x.rank());
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return ops::permute(b, x, order);
}

}  // namespace ferrule::tflite

std::vector<std::string> ferrule::tflite_operators() {
  std::vector<std::string> names;
  for (const auto& each : tflite::all_operators()) names.emplace_back(each.first);
  return names;
}
