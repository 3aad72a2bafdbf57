// How PyTorch lays tensors out in their storage.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "compiler/import/pt2/archive.h"
#include "runtime/tensor.h"

namespace ferrule::pt2 {

/// In elements.
struct Strides {
  Extents sizes;
  Extents steps;
  std::int64_t offset = 0;

  /// Whether the elements are adjacent, in row-major order.
  bool is_contiguous() const;
  /// The axes from the longest step to the shortest, if in that order they are contiguous.
  std::optional<Extents> dense_order() const;
  /// With axes of 1 dropped and neighbours joined where they can be. Two tensors have the same if
  /// their elements, in row-major order, lie in the same places.
  Strides merged() const;
  /// Of a complex tensor's real and imaginary parts, as a last axis.
  Strides of_parts() const;
  /// The elements that the storage must have. Refuses negative members.
  std::int64_t reach() const;

  auto operator<=>(const Strides&) const = default;
};

/// A dense copy of a tensor whose storage is the archive's file `name`.
Tensor read_tensor(const Archive& archive, const std::string& name, DType dtype,
                   const Strides& strides);

}  // namespace ferrule::pt2
