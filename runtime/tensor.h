// Dense arrays in host memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "base/error.h"

namespace ferrule {

using Extents = std::vector<std::int64_t>;

inline constexpr std::int64_t max_rank = 32;

/// Refuses more than `max_rank` dimensions.
void check_rank(std::size_t rank);

/// A row-major array. Copies share their elements; `clone` doesn't.
class Tensor {
 public:
  static constexpr std::size_t alignment_bytes = 64;

  /// No elements: float32[0].
  Tensor() = default;

  /// Zeros. Refuses too high a rank, negative extents and sizes that overflow.
  Tensor(DType dtype, Extents shape);

  template <typename T>
  static Tensor of(Extents shape, const std::vector<T>& values) {
    Tensor tensor(dtype_of<T>(), std::move(shape));
    invariant(std::ssize(values) == tensor.size(), "there is one value for each element");
    std::ranges::copy(values, tensor.elements<T>().begin());
    return tensor;
  }

  /// No elements yet, but `reset` puts them in `memory` for as long as they fit. That must be
  /// aligned, and last until the last use of the elements.
  static Tensor over(std::span<std::byte> memory);

  DType dtype() const { return dtype_; }
  const Extents& shape() const { return shape_; }
  std::int64_t size() const { return size_; }
  std::int64_t size_bytes() const { return size_ * ferrule::size_bytes(dtype_); }

  std::span<std::byte> bytes() { return {data_.get(), static_cast<std::size_t>(size_bytes())}; }
  std::span<const std::byte> bytes() const {
    return {data_.get(), static_cast<std::size_t>(size_bytes())};
  }

  template <typename T>
  std::span<T> elements() {
    return view<T>();
  }
  template <typename T>
  std::span<const T> elements() const {
    return view<const T>();
  }

  Tensor clone() const;

  /// The same elements, shared, under another shape of the same size.
  Tensor reshaped(Extents shape) const;

  /// Takes a new type and shape with unspecified elements. Allocates only to grow, or if a copy
  /// shares the elements, which therefore never change under it.
  void reset(DType dtype, std::span<const std::int64_t> shape);

  /// Equal types, shapes and bytes.
  bool operator==(const Tensor& other) const;

 private:
  template <typename T>
  std::span<T> view() const {
    invariant(dtype_ == dtype_of<T>(), "elements are read as their own type");
    return {reinterpret_cast<T*>(data_.get()), static_cast<std::size_t>(size_)};
  }

  DType dtype_ = DType::float32;
  Extents shape_ = {0};
  std::int64_t size_ = 0;
  std::int64_t capacity_bytes_ = 0;
  std::shared_ptr<std::byte> data_;
};

/// Such as "float32[1, 3, 224, 224]".
std::string describe(DType dtype, std::span<const std::int64_t> shape);

}  // namespace ferrule
