#include "compiler/ops/known_values.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "compiler/ir/interpret.h"

namespace ferrule::ops {
namespace {

using ir::Value;

constexpr std::int64_t max_fold_bytes = std::int64_t{1} << 28;
/// A step is the interpreter's work on one element of an elementwise operator.
constexpr double max_fold_steps = 0x1p26;

/// An empty axis counts as 1, as the loops around it may still run.
double points_of(std::span<const ir::Axis> axes) {
  double points = 1;
  for (const ir::Axis& axis : axes)
    points *= std::max(static_cast<double>(axis.extent.range().max), 1.0);
  return points;
}

double terms_of(const ir::Expr& expression) {
  if (const auto* sum = expression.as<ir::expr::Fold>()) {
    return points_of(sum->axes) * terms_of(sum->body);
  }
  double terms = 1;
  for (const ir::Expr& child : children(expression)) terms = std::max(terms, terms_of(child));
  return terms;
}

/// Roughly, for a value of static shape. It may be infinite.
double steps_of(Value value) {
  constexpr double products_per_step = 16;
  constexpr double steps_per_statement = 16;
  if (ir::is<ir::While>(value)) return std::numeric_limits<double>::infinity();
  if (const ir::Body* nested = body_of(value.op())) {
    double steps = 0;
    for (const Value inner : nested->graph().values()) steps += steps_of(inner);
    const auto loop = ir::match<ir::Loop>(value);
    return loop ? steps * static_cast<double>(loop->op.iterations) : steps;
  }
  const ir::Computation& computation = value.computation();
  if (!computation.body) return 0;
  const double points = points_of(computation.axes);
  const double formulas = points * terms_of(*computation.body);
  if (ir::is<ir::MatMul>(value)) return std::max(points, formulas / products_per_step);
  if (!computation.procedure) return formulas;

  // These two run their statement once for each line, and loop within it.
  const double runs = points_of(computation.procedure->axes);
  const double line = points / runs;
  const double statements = ir::is<ir::Sort>(value)       ? points * std::log2(line)
                            : ir::is<ir::Suppress>(value) ? points * line
                                                          : runs;
  return std::max(formulas, statements * steps_per_statement);
}

/// A result may be as large as an operand, so that weights of any size can be rearranged.
bool is_affordable(Value value, std::span<const Tensor> operands) {
  std::int64_t most_elements = max_fold_bytes / size_bytes(value.dtype());
  double most_steps = max_fold_steps;
  for (const Tensor& operand : operands) {
    most_elements = std::max(most_elements, operand.size());
    most_steps = std::max(most_steps, static_cast<double>(operand.size()));
  }
  return value.type().size().value() <= most_elements && steps_of(value) <= most_steps;
}

/// The tensor of `type` with these elements, if none depends on a symbol.
std::optional<Tensor> to_tensor(const ir::Type& type, const Fractions& elements) {
  std::vector<std::int64_t> wholes;
  std::vector<double> reals;
  for (const auto& [numerator, denominator] : elements) {
    if (!numerator.is_static() || !denominator.is_static()) return std::nullopt;
    wholes.push_back(numerator.value());
    reals.push_back(static_cast<double>(numerator.value()) /
                    static_cast<double>(denominator.value()));
  }
  const Extents shape = ir::to_extents(type.shape);
  return ir::convert(type.dtype,
                     is_float(type.dtype) ? Tensor::of(shape, reals) : Tensor::of(shape, wholes));
}

}  // namespace

std::optional<Tensor> fold(Value value, std::span<const Tensor> operands) {
  if (const Tensor* constant = ir::constant_of(value)) return *constant;
  if (!ir::is_static(value.shape()) || !is_affordable(value, operands)) return std::nullopt;
  return ir::evaluate_node(value, operands);
}

std::optional<std::vector<ir::Dim>> KnownValues::integers(Value value) {
  require(value.type().size().range().min <= max_integers,
          "expected a list of at most {} integers, got {}", max_integers, value.type());
  const Knowledge& knowledge = learn(value);
  if (knowledge.tensor && !is_float(value.dtype())) {
    const Tensor wide = ir::convert(DType::int64, *knowledge.tensor);
    return ir::to_shape(wide.elements<std::int64_t>());
  }
  const std::optional<Fractions> fractions = knowledge.fractions();
  if (!fractions) return std::nullopt;
  std::vector<ir::Dim> wholes;
  for (const Fraction& fraction : *fractions) {
    if (fraction.denominator != 1) return std::nullopt;
    wholes.push_back(fraction.numerator);
  }
  return wholes;
}

std::optional<Tensor> KnownValues::tensor(Value value) { return learn(value).tensor; }

const KnownValues::Knowledge& KnownValues::learn(Value root) {
  const auto stops = [&](Value input) {
    const auto found = known_.find(input);
    return found == known_.end() || found->second.is_unknown();
  };
  // Inputs are learnt one at a time, as none matters after one that is unknown.
  for (std::vector<Value> pending{root}; !known_.contains(root);) {
    const Value value = pending.back();
    const std::span<const Value> inputs = value.inputs();
    const auto next = std::ranges::find_if(inputs, stops);
    if (ir::is_static(value.shape()) && value.type().size() == 0) {
      known_[value].tensor = Tensor(value.dtype(), ir::to_extents(value.shape()));
    } else if (next == inputs.end()) {
      known_.emplace(value, derive(value));
    } else if (known_.contains(*next)) {
      known_.emplace(value, known_.at(*next));
    } else {
      pending.push_back(*next);
      continue;
    }
    pending.pop_back();
  }
  return known_.at(root);
}

KnownValues::Knowledge KnownValues::derive(Value value) {
  constexpr double free_steps = ir::Sizes::max_count;
  constexpr double passes_over_a_constant = 16;
  if (const Tensor* constant = ir::constant_of(value)) {
    largest_constant_ = std::max(largest_constant_, constant->size());
    return {*constant};
  }
  if (ir::is<ir::Input>(value) || ir::is<ir::While>(value) || !ir::is_static(value.shape()))
    return {};

  std::vector<Tensor> tensors;
  for (const Value input : value.inputs()) {
    if (const std::optional<Tensor>& known = known_.at(input).tensor) tensors.push_back(*known);
  }
  if (tensors.size() == value.inputs().size()) {
    const double steps = steps_of(value);
    const double allowed =
        max_fold_steps + passes_over_a_constant * static_cast<double>(largest_constant_);
    if (!is_affordable(value, tensors) || (steps > free_steps && steps_taken_ + steps > allowed)) {
      return {.is_too_costly = true};
    }
    steps_taken_ += steps;
    if (std::optional<Tensor> result = ir::evaluate_node(value, tensors))
      return {std::move(result)};
  }

  std::vector<Fractions> operands;
  for (const Value input : value.inputs()) {
    std::optional<Fractions> elements = known_.at(input).fractions();
    if (!elements) return {};
    operands.push_back(std::move(*elements));
  }
  std::optional<Fractions> elements = evaluate_symbolically(value, operands);
  if (!elements) return {};
  if (std::optional<Tensor> result = to_tensor(value.type(), *elements)) return {std::move(result)};
  return {.symbolic = std::move(elements)};
}

}  // namespace ferrule::ops
