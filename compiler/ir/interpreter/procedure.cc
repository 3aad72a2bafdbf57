// Runs statements one element at a time. Each value is a tensor of one element.
#include "compiler/ir/interpreter/procedure.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/overloaded.h"
#include "compiler/ir/interpret.h"
#include "compiler/ir/interpreter/elements.h"

namespace ferrule::ir::interpreter {
namespace {

class Machine {
 public:
  Machine(std::span<const Tensor> operands, SymbolValues symbols, Tensor& result)
      : operands_(operands), symbols_(std::move(symbols)), result_(result) {}

  void run(std::span<const Axis> axes, const Expr& statement) {
    if (axes.empty()) return execute(statement);
    const std::int64_t extent = evaluate(axes[0].extent, symbols_);
    for (std::int64_t i = 0; i < extent; ++i) {
      symbols_[axes[0].variable] = i;
      run(axes.subspan(1), statement);
    }
  }

 private:
  void execute(const Expr& expression) {
    const auto& [kind, parts] = *expression.as<expr::Statement>();
    switch (kind) {
      case expr::Statement::Kind::assign: return assign(parts[0], value_of(parts[1]));
      case expr::Statement::Kind::repeat:
        while (value_of(parts[0]).elements<bool>()[0]) execute(parts[1]);
        return;
      case expr::Statement::Kind::block:
        for (const Expr& part : parts) execute(part);
        return;
    }
  }

  void assign(const Expr& target, const Tensor& value) {
    if (const auto* variable = target.as<expr::Variable>()) {
      variables_[variable->number] = value;
    } else if (const std::optional<std::int64_t> offset = locate(target, result_)) {
      std::ranges::copy(value.bytes(), result_.bytes().begin() + *offset * value.size_bytes());
    }
  }

  /// The offset in `array` of a load or pick, if that is within bounds.
  std::optional<std::int64_t> locate(const Expr& access, const Tensor& array) {
    const auto* pick = access.as<expr::Pick>();
    const Indices& indices = pick ? pick->indices : access.as<expr::Load>()->indices;
    std::int64_t offset = 0;
    for (std::int64_t axis = 0; axis < std::ssize(indices); ++axis) {
      const std::int64_t index = pick && axis == pick->axis
                                     ? value_of(pick->position).elements<std::int64_t>()[0]
                                     : evaluate(indices[axis], symbols_);
      if (index < 0 || index >= array.shape()[axis]) return std::nullopt;
      offset = offset * array.shape()[axis] + index;
    }
    return offset;
  }

  Tensor read(const Expr& access, std::int64_t operand, const std::optional<Expr>& fallback) {
    const Tensor& array = operand == Procedure::result ? result_ : operands_[operand];
    Tensor element(array.dtype(), {1});
    const std::optional<std::int64_t> offset = locate(access, array);
    if (!offset) return fallback ? value_of(*fallback) : element;
    std::ranges::copy(array.bytes().subspan(*offset * element.size_bytes(), element.size_bytes()),
                      element.bytes().begin());
    return element;
  }

  Tensor value_of(const Expr& expression) {
    return std::visit(
        Overloaded{
            [&](const expr::Literal& literal) { return to_tensor(expression.dtype(), literal); },
            [&](const expr::IndexValue& value) {
              return Tensor::of<std::int64_t>({1}, {evaluate(value.index, symbols_)});
            },
            [&](const expr::Variable& variable) { return variables_.at(variable.number); },
            [&](const expr::Load& load) { return read(expression, load.operand, load.fallback); },
            [&](const expr::Pick& pick) { return read(expression, pick.operand, std::nullopt); },
            [&](const expr::Convert& conversion) {
              return convert(expression.dtype(), value_of(conversion.value));
            },
            [&](const expr::Apply& apply) {
              std::vector<Tensor> arguments;
              arguments.reserve(apply.arguments.size());
              for (const Expr& argument : apply.arguments) arguments.push_back(value_of(argument));
              return map_elements(apply.function, arguments);
            },
            [](const auto&) -> Tensor {
              internal_error("a procedure's values hold no fold or lookup");
            },
        },
        expression.node().form);
  }

  std::span<const Tensor> operands_;
  SymbolValues symbols_;
  Tensor& result_;
  std::map<std::int64_t, Tensor> variables_;
};

}  // namespace

void run(const Procedure& procedure, std::span<const Tensor> operands, SymbolValues symbols,
         Tensor& result) {
  // Beside an empty axis, the others may be of any length.
  const auto is_empty = [&](const Axis& axis) { return evaluate(axis.extent, symbols) == 0; };
  if (result.size() == 0 || std::ranges::any_of(procedure.axes, is_empty)) return;
  Machine(operands, std::move(symbols), result).run(procedure.axes, procedure.statement);
}

}  // namespace ferrule::ir::interpreter
