// A record lists its members once, and equality, the printer and the parser follow that list.
#pragma once

#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

namespace ferrule::ir {

template <typename Owner, typename T>
struct Attribute {
  constexpr Attribute(std::string_view text, T Owner::* pointer) : name(text), member(pointer) {}

  std::string_view name;
  T Owner::* member;
};

/// A default-constructible struct whose static `attributes()` gives a tuple of `Attribute`s. An
/// attribute is a number, bool, string, `Dim`, `Type`, `Tensor`, record, a vector or optional of
/// these, or an enumeration for which `enumerators(E{})` gives the names in order.
template <typename T>
concept Record = requires { T::attributes(); };

template <typename T>
inline constexpr bool is_vector = false;
template <typename T>
inline constexpr bool is_vector<std::vector<T>> = true;

template <typename T>
inline constexpr bool is_optional = false;
template <typename T>
inline constexpr bool is_optional<std::optional<T>> = true;

/// Calls `visit(name, member pointer)` for each attribute of `T`.
template <Record T, typename Visit>
void for_each_attribute(Visit visit) {
  std::apply([&](auto... each) { (visit(each.name, each.member), ...); }, T::attributes());
}

template <Record T>
bool operator==(const T& a, const T& b) {
  return std::apply([&](auto... each) { return ((a.*each.member == b.*each.member) && ...); },
                    T::attributes());
}

}  // namespace ferrule::ir
