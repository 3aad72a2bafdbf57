#include "compiler/ir/op.h"

#include <vector>

namespace ferrule::ir {

std::string_view name_of(const Op& op) {
  if (const auto* map = std::get_if<Map>(&op)) return info(map->function).name;
  if (const auto* composite = std::get_if<Composite>(&op)) return composite->kind;
  return std::visit([](const auto& primitive) { return primitive.name; }, op);
}

const Body* body_of(const Op& op) {
  return std::visit(
      []<typename T>(const T& node) -> const Body* {
        if constexpr (HasBody<T>) return &node.body;
        return nullptr;
      },
      op);
}

std::int64_t result_of(const Op& op) {
  return std::visit(
      []<typename T>(const T& node) -> std::int64_t {
        if constexpr (HasBody<T>) return node.result;
        internal_error("only a node with a body has several results");
      },
      op);
}

Computation define(const Op& op, std::span<const Type> inputs) {
  const Arity arity = std::visit([](const auto& primitive) { return primitive.arity; }, op);
  const std::int64_t count = std::ssize(inputs);
  if (count < arity.min || count > arity.max) {
    fail("expected {}{} inputs, got {}", arity.min,
         arity.max > arity.min ? fmt::format(" to {}", arity.max) : "", count);
  }
  Definition d;
  std::vector<Operand> operands;
  operands.reserve(inputs.size());
  for (const Type& type : inputs) operands.emplace_back(d, std::ssize(operands), type);
  Computation computation =
      std::visit([&](const auto& primitive) { return primitive.define(d, operands); }, op);
  check(computation.type);
  return computation;
}

}  // namespace ferrule::ir
