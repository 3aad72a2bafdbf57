// Python's arithmetic on sizes and other numbers, and the assertions about them.
#include "compiler/import/pt2/operators.h"
#include "compiler/import/pt2/symbols.h"
#include "compiler/ops/control.h"
#include "compiler/ops/elementwise.h"

namespace ferrule::pt2 {
namespace {

/// The arguments by position: all as floats if any is one, and else as integers.
std::vector<Array> python_operands(Builder& b, Call& c, std::size_t count) {
  const std::vector<Argument>& arguments = c.node().arguments;
  require(arguments.size() == count, "expected {} numbers, got {}", count, arguments.size());
  std::vector<Array> operands;
  DType dtype = DType::int64;
  for (const Argument& argument : arguments) {
    if (is_float(operands.emplace_back(b, c.value(argument.name))->dtype())) dtype = DType::float64;
  }
  for (Array& each : operands) each = each.as(dtype);
  return operands;
}

/// An integer as an expression in the sizes, if it is one.
std::optional<Dim> as_size(Call& c, Value number) {
  return is_float(number.dtype()) ? std::nullopt : c.context().known_integer(number);
}

template <Function function>
Value on_numbers(Builder& b, Call& c) {
  const std::vector<Array> x = python_operands(b, c, info(function).arity);
  return b.add(ir::Map{function}, std::vector<Value>(x.begin(), x.end()));
}

/// On bools, it gives a bool.
template <Function function>
Value on_bits(Builder& b, Call& c) {
  if (c.common_type({"a", "b"}) != DType::boolean) return on_numbers<function>(b, c);
  const Array left(b, c.value("a"));
  return left.apply(function, c.value("b"));
}

template <ops::Comparison comparison>
Value compare_numbers(Builder& b, Call& c) {
  const std::vector<Array> x = python_operands(b, c, 2);
  return ops::compare(b, comparison, x[0], x[1]);
}

/// Sizes stay sizes, so that the result can be part of a shape.
template <bool gives_remainder>
Value divide_numbers(Builder& b, Call& c) {
  const std::vector<Array> x = python_operands(b, c, 2);
  const std::optional<Dim> left = as_size(c, x[0]);
  const std::optional<Dim> right = as_size(c, x[1]);
  if (left && right) return ops::size_value(b, gives_remainder ? *left % *right : *left / *right);
  return gives_remainder ? ops::modulo(b, x[0], x[1]) : ops::floor_divide(b, x[0], x[1]);
}

Value raise_number(Builder& b, Call& c) {
  constexpr std::int64_t width = 64;
  const std::vector<Array> x = python_operands(b, c, 2);
  const std::optional<Dim> base = as_size(c, x[0]);
  const std::optional<Dim> exponent = as_size(c, x[1]);
  if (base && exponent && exponent->is_static() && exponent->value() < width) {
    if (exponent->value() < 0)
      return x[0].as(DType::float64).apply(Function::power, exponent->value());
    return ops::size_value(b, ir::product(Shape(exponent->value(), *base)));
  }
  return ops::power(b, x[0], x[1]);
}

template <bool is_left>
Value shift_number(Builder& b, Call& c) {
  constexpr std::int64_t largest_shift = 62;
  const std::vector<Array> x = python_operands(b, c, 2);
  const std::optional<Dim> size = as_size(c, x[0]);
  const std::optional<Dim> amount = as_size(c, x[1]);
  if (!size || !amount || !amount->is_static() ||
      !ir::Range{0, largest_shift}.contains(amount->value())) {
    return x[0].apply(is_left ? Function::shift_left : Function::shift_right, x[1]);
  }
  const Dim factor = std::int64_t{1} << amount->value();
  return ops::size_value(b, is_left ? *size * factor : *size / factor);
}

template <DType dtype>
Value convert_number(Builder& b, Call& c) {
  return ops::cast(b, c.self(), dtype);
}

/// A bounded integer becomes a new symbol, and so can be a size.
Value item(Builder& b, Call& c) {
  const Value element = ops::reshape(b, c.self(), {});
  const Value number = ops::cast(b, element, c.result().dtype);
  const std::optional<ir::Range> range = range_of_symbol(c.context().program, c.result().value);
  if (!range || range->min < 0 || range->min >= range->max || range->max > ir::max_tensor_bytes ||
      as_size(c, number)) {
    return number;
  }
  const Value rows = ops::zeros(b, DType::boolean, {range->max, 0});
  return ops::size_value(b, b.add(ir::Truncate{b.new_size(*range)}, rows, number).dim(0));
}

template <bool is_size>
Value constrain_range(Builder& b, Call& c) {
  const Array number(b, c.self());
  const Value low = ops::size_value(b, c.size("min", is_size ? 0 : -ir::Range::unbounded));
  const Value high = ops::size_value(b, c.size("max", ir::Range::unbounded));
  return (number.like(low) <= number).apply(Function::bit_and, number <= high);
}

Value conditional(Builder& b, Call& c) {
  const auto block = [&](std::size_t k) -> ops::Block {
    return [&c, k] { return c.context().add_branch(c.node().branches.at(k)); };
  };
  require(c.node().branches.size() == 2, "expected two branches");
  return c.set_outputs(ops::branch(b, c.context().known, ops::cast(b, c.self(), DType::boolean),
                                   block(0), block(1)));
}

constexpr Operator number_table[] = {
    {"higher_order.cond", conditional},
    {"sym_size",
     [](Builder& b, Call& c) {
       const Value x = c.self();
       return ops::size_value(b, x.dim(ops::resolve_axis(c.integer("dim"), x.rank())));
     }},
    {"sym_numel", [](Builder& b, Call& c) { return ops::size_value(b, c.self().type().size()); }},
    {"item _local_scalar_dense", item},

    {"_operator.add", on_numbers<Function::add>},
    {"_operator.sub", on_numbers<Function::subtract>},
    {"_operator.mul", on_numbers<Function::multiply>},
    {"_operator.neg", on_numbers<Function::negate>},
    {"_operator.abs", on_numbers<Function::abs>},
    {"_operator.pos", [](Builder&, Call& c) { return c.self(); }},
    {"_operator.floordiv", divide_numbers<false>},
    {"_operator.mod", divide_numbers<true>},
    {"_operator.truediv",
     [](Builder& b, Call& c) -> Value {
       const std::vector<Array> x = python_operands(b, c, 2);
       return x[0].as(DType::float64) / x[1].as(DType::float64);
     }},
    {"_operator.pow", raise_number},
    {"_operator.lshift", shift_number<true>},
    {"_operator.rshift", shift_number<false>},
    {"_operator.and_", on_bits<Function::bit_and>},
    {"_operator.or_", on_bits<Function::bit_or>},
    {"_operator.eq", compare_numbers<ops::Comparison::equal>},
    {"_operator.ne", compare_numbers<ops::Comparison::not_equal>},
    {"_operator.lt", compare_numbers<ops::Comparison::less>},
    {"_operator.le", compare_numbers<ops::Comparison::less_equal>},
    {"_operator.gt", compare_numbers<ops::Comparison::greater>},
    {"_operator.ge", compare_numbers<ops::Comparison::greater_equal>},
    {"torch.sym_min", on_numbers<Function::minimum>},
    {"torch.sym_max", on_numbers<Function::maximum>},
    {"torch.sym_not", [](Builder& b, Call& c) { return ops::logical_not(b, c.self()); }},
    {"torch.sym_ite",
     [](Builder& b, Call& c) -> Value {
       const Array if_true(b, c.value("t"));
       return if_true.where({b, c.self()}, c.value("f"));
     }},
    {"torch.sym_float", convert_number<DType::float64>},
    {"torch.sym_int math.trunc", convert_number<DType::int64>},
    {"math.floor",
     [](Builder& b, Call& c) { return ops::cast(b, ops::floor(b, c.self()), DType::int64); }},
    {"math.ceil",
     [](Builder& b, Call& c) { return ops::cast(b, ops::ceil(b, c.self()), DType::int64); }},
    {"torch._sym_sqrt",
     [](Builder& b, Call& c) {
       return ops::map(b, Function::sqrt, ops::cast(b, c.self(), DType::float64));
     }},

    {"_assert_scalar _assert_async", convert_number<DType::boolean>, Role::assertion},
    {"sym_constrain_range", constrain_range<false>, Role::assertion},
    {"sym_constrain_range_for_size", constrain_range<true>, Role::assertion},
    {"_assert_tensor_metadata",
     [](Builder& b, Call& c) {
       // The IR's types say as much.
       c.ignore({"self", "size", "stride", "dtype"});
       return ops::scalar(b, DType::boolean, 1);
     },
     Role::assertion},
};

}  // namespace

std::span<const Operator> number_operators() { return number_table; }

}  // namespace ferrule::pt2
