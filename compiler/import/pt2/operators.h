// The tables of PyTorch's operators.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/import/pt2/call.h"

namespace ferrule::pt2 {

/// How results relate to the first argument, which matters once either is changed in place.
enum class Role {
  copy,
  view,
  reshape,       ///< A view if the strides allow.
  conversion,    ///< The same tensor, if it has the right type and strides already.
  storage_view,  ///< A view of the whole storage that the argument lies in.
  assertion,     ///< Gives no result. The function gives a bool that must hold.
};

/// An entry serves all overloads of its operators, and their in-place forms.
struct Operator {
  std::string_view names;  ///< Separated by spaces. The namespace is "aten" unless one is given.
  Value (*import)(Builder& b, Call& call);
  Role role = Role::copy;
  bool knows_complex = false;  ///< Whether it takes or gives complex tensors itself.
};

std::span<const Operator> activation_operators();
std::span<const Operator> arithmetic_operators();
std::span<const Operator> arrangement_operators();
std::span<const Operator> complex_operators();
std::span<const Operator> factory_operators();
std::span<const Operator> fourier_operators();
std::span<const Operator> indexing_operators();
std::span<const Operator> layer_operators();
std::span<const Operator> loss_operators();
std::span<const Operator> number_operators();
std::span<const Operator> quantized_operators();
std::span<const Operator> recurrent_operators();
std::span<const Operator> reduction_operators();
std::span<const Operator> spatial_operators();
std::span<const Operator> view_operators();

// Overloads that do the work of an operator in another table.
Value minimum(Builder& b, Call& call);
Value maximum(Builder& b, Call& call);
Value true_indices(Builder& b, Call& call);

/// An entry's names, such as "aten.add".
std::vector<std::string> names_of(const Operator& entry);

/// By those names.
std::map<std::string, const Operator*> all_operators();

}  // namespace ferrule::pt2
