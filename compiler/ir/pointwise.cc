#include "compiler/ir/pointwise.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "compiler/ir/interpret.h"
#include "compiler/ir/rewrite.h"

namespace ferrule::ir {
namespace {

/// A composite's body is made for one shape, so its nodes are added instead.
Value copy_for_any_shape(Builder& b, Value value, std::vector<Value> inputs) {
  const auto composite = match<Composite>(value);
  if (!composite) return b.copy(value, std::move(inputs));
  return copy_onto(composite->op.body.graph(), inputs,
                   std::bind_front(copy_for_any_shape, std::ref(b)))
      .at(composite->op.result);
}

}  // namespace

bool is_pointwise(Value value) {
  const auto composite = match<Composite>(value);
  if (!composite) return is<Map>(value) || is<Cast>(value);
  return value.inputs().size() == 1 && value.shape() == value.input(0).shape() &&
         std::ranges::all_of(composite->op.body.graph().values(), [](Value inner) {
           return is<Input>(inner) || scalar_of(inner) || is_pointwise(inner);
         });
}

Value copy_pointwise(Builder& b, Value value, std::vector<Value> inputs) {
  const auto composite = match<Composite>(value);
  if (!composite) return b.copy(value, std::move(inputs));
  Builder body;
  const Value result = copy_for_any_shape(body, value, {body.input("", inputs.front().type())});
  b.set_location(value.location());
  return b.add(
      Composite{composite->op.kind, composite->op.parameters, Body(body.finish({{"", result}}))},
      std::move(inputs));
}

std::vector<float> evaluate_at(Value result, Value argument, const std::vector<float>& points) {
  const Output wanted{"y", result};
  Builder b;
  const Value x = b.constant(Tensor::of({std::ssize(points)}, points));
  const Value y = copy_onto(extract({&argument, 1}, {&wanted, 1}), {&x, 1},
                            std::bind_front(copy_for_any_shape, std::ref(b)))
                      .front();
  const Tensor values = interpret(b.finish({{"y", y}}), {}).front();
  return {values.elements<float>().begin(), values.elements<float>().end()};
}

}  // namespace ferrule::ir
