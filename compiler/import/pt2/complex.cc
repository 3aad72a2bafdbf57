#include "compiler/import/pt2/complex.h"

#include <algorithm>

#include "compiler/ops/elementwise.h"
#include "compiler/ops/fourier.h"
#include "compiler/ops/layers.h"

namespace ferrule::pt2 {
namespace {

Value polar(Builder& b, const Array& radius, const Array& angle) {
  const Value real = radius * angle.apply(Function::cos);
  return ops::complex(b, real, radius * angle.apply(Function::sin));
}

Value angle(Builder& b, Call& c) {
  const Value z = c.complex("self");
  const Value imaginary = ops::imaginary_part(b, z);
  return ops::arctangent(b, imaginary, ops::real_part(b, z));
}

template <Function function>
Value add_or_subtract(Builder& b, Call& c) {
  const Array left(b, c.complex("self")), right(b, c.complex("other"));
  return left.apply(function, c.has("alpha") ? right * c.number("alpha") : right);
}

Value product(Builder& b, Value left, Call& c, std::string_view right) {
  if (c.is_complex(right)) return ops::complex_multiply(b, left, c.complex(right));
  return Array(b, left) * ops::unsqueeze(b, ops::cast(b, c.value(right), left.dtype()), {-1});
}

Value multiply(Builder& b, Call& c) {
  return c.is_complex("self") ? product(b, c.complex("self"), c, "other")
                              : product(b, c.complex("other"), c, "self");
}

Value divide(Builder& b, Call& c) {
  const Array left(b, c.complex("self"));
  if (!c.is_complex("other"))
    return left / ops::unsqueeze(b, ops::cast(b, c.value("other"), left->dtype()), {-1});
  const Value right = c.complex("other");
  const Array turned(b, ops::complex_multiply(b, left, ops::conjugate(b, right)));
  return turned / ops::unsqueeze(b, ops::squared_magnitude(b, right), {-1});
}

/// Its arguments' names differ from one operator to the next.
Value matrix_product(Builder& b, Call& c) {
  const Value left = c.complex("self"), right = c.complex(c.node().arguments.back().name);
  const auto product = [&](auto of_left, auto of_right) {
    return Array(b, ops::matmul(b, of_left(b, left), of_right(b, right)));
  };
  using ops::real_part, ops::imaginary_part;
  const Value real = product(real_part, real_part) - product(imaginary_part, imaginary_part);
  return ops::complex(b, real,
                      product(real_part, imaginary_part) + product(imaginary_part, real_part));
}

Value power(Builder& b, Call& c) {
  require(!c.is_complex("exponent"), "a complex exponent isn't supported");
  const double exponent = c.number("exponent");
  const Value z = c.complex("self");
  if (exponent == 2) return ops::complex_multiply(b, z, z);
  const Array radius = Array(b, ops::magnitude(b, z)).apply(Function::power, exponent);
  return polar(b, radius, Array(b, angle(b, c)) * exponent);
}

Value exponential(Builder& b, Call& c) {
  const Array radius = Array(b, ops::real_part(b, c.self())).apply(Function::exp);
  return polar(b, radius, {b, ops::imaginary_part(b, c.self())});
}

Value convert(Builder& b, Call& c) {
  c.ignore({"dtype", "other", "copy"});
  return c.result().is_complex ? c.complex("self") : ops::real_part(b, c.self());
}

Value same(Builder&, Call& c) { return c.self(); }

constexpr Operator complex_forms[] = {
    {"abs", [](Builder& b, Call& c) { return ops::magnitude(b, c.self()); }},
    {"add", add_or_subtract<Function::add>},
    {"sub subtract", add_or_subtract<Function::subtract>},
    {"mul multiply", multiply},
    {"div divide true_divide", divide},
    {"matmul mm bmm mv dot", matrix_product},
    {"pow", power},
    {"square", [](Builder& b, Call& c) { return ops::complex_multiply(b, c.self(), c.self()); }},
    {"exp", exponential},
    {"to type_as _to_copy", convert},
};

/// These are linear in their tensors and have real coefficients, so each part takes them alone.
constexpr Operator by_parts = {
    "alias cat chunk clone concat concatenate constant_pad_nd contiguous detach expand flatten "
    "flip index index_select mean mT narrow neg pad permute repeat reshape roll select slice split "
    "split_with_sizes squeeze stack sum sym_size t transpose unbind unflatten unsqueeze view "
    "_unsafe_view zeros zeros_like"};

bool lists(const Operator& entry, const Call& call) {
  return std::ranges::count(names_of(entry), call.node().target) > 0;
}

void import_by_parts(Builder& b, Call& call, const Operator& entry) {
  Context& context = call.context();
  const std::vector<Argument>& arguments = call.node().arguments;
  const auto is_complex = [&](const Item& item) { return context.is_complex(item); };
  require((!call.has("tensors") || std::ranges::all_of(arguments[0].items, is_complex)) &&
              (!call.has("value") || call.number("value") == 0),
          "it mixes complex tensors with real numbers; convert those first");
  std::array<std::vector<Value>, 2> parts;
  for (const std::int64_t part : {0, 1}) {
    context.part = part;
    try {
      call.set_output(0, entry.import(b, call));
    } catch (const Error&) {
      context.part.reset();
      throw;
    }
    while (const auto result = call.output(parts[part].size())) parts[part].push_back(*result);
  }
  context.part.reset();
  for (std::size_t k = 0; k < parts[0].size() && call.result().is_complex; ++k)
    call.set_output(k, ops::complex(b, parts[0][k], parts[1][k]));
}

constexpr bool knows_complex = true;

constexpr Operator complex_table[] = {
    {"angle", angle, Role::copy, knows_complex},
    {"complex",
     [](Builder& b, Call& c) { return ops::complex(b, c.value("real"), c.value("imag")); },
     Role::copy, knows_complex},
    {"polar",
     [](Builder& b, Call& c) { return polar(b, {b, c.value("abs")}, {b, c.value("angle")}); },
     Role::copy, knows_complex},
    {"real",
     [](Builder& b, Call& c) {
       return c.is_complex("self") ? ops::real_part(b, c.self()) : c.self();
     },
     Role::view, knows_complex},
    {"imag", [](Builder& b, Call& c) { return ops::imaginary_part(b, c.self()); }, Role::view,
     knows_complex},
    {"conj _conj conj_physical _conj_physical",
     [](Builder& b, Call& c) {
       return c.is_complex("self") ? ops::conjugate(b, c.self()) : c.self();
     },
     Role::view, knows_complex},
    {"view_as_real view_as_complex resolve_conj resolve_neg", same, Role::view, knows_complex},
};

}  // namespace

bool has_complex_tensors(const Call& call) {
  const auto is_complex = [&](const Item& item) { return call.context().is_complex(item); };
  const Node& node = call.node();
  return (!node.outputs.empty() && node.outputs[0] && is_complex(*node.outputs[0])) ||
         std::ranges::any_of(node.arguments, [&](const Argument& argument) {
           return std::ranges::any_of(argument.items, is_complex);
         });
}

void import_complex(Builder& b, Call& call, const Operator& entry) {
  if (entry.knows_complex) return call.set_output(0, entry.import(b, call));
  for (const Operator& form : complex_forms) {
    if (lists(form, call)) return call.set_output(0, form.import(b, call));
  }
  require(lists(by_parts, call),
          "it isn't supported on complex tensors; apply it to their real and imaginary parts");
  import_by_parts(b, call, entry);
}

std::vector<std::string> operators_with_complex_forms() {
  std::vector<std::string> names = names_of(by_parts);
  for (const Operator& form : complex_forms)
    std::ranges::move(names_of(form), back_inserter(names));
  std::ranges::sort(names);
  return names;
}

std::span<const Operator> complex_operators() { return complex_table; }

}  // namespace ferrule::pt2
