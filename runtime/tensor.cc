#include "runtime/tensor.h"

#include <fmt/format.h>

#include <cstdlib>
#include <limits>

#include "base/arithmetic.h"

namespace ferrule {

void check_rank(std::size_t rank) {
  require(rank <= max_rank, "a tensor has at most {} dimensions, not {}", max_rank, rank);
}

Tensor::Tensor(DType dtype, Extents shape) : shape_(std::move(shape)) {
  reset(dtype, shape_);
  std::ranges::fill(bytes(), std::byte{0});
}

Tensor Tensor::over(std::span<std::byte> memory) {
  invariant(reinterpret_cast<std::uintptr_t>(memory.data()) % alignment_bytes == 0,
            "a tensor's memory is aligned");
  Tensor tensor;
  tensor.data_.reset(memory.data(), [](std::byte*) {});
  tensor.capacity_bytes_ = std::ssize(memory);
  return tensor;
}

void Tensor::reset(DType dtype, std::span<const std::int64_t> shape) {
  check_rank(shape.size());
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; })) {
    fail("{} has a negative dimension", describe(dtype, shape));
  }
  const std::int64_t size = checked_product(shape);
  const std::int64_t needed_bytes = checked_multiply(size, ferrule::size_bytes(dtype));
  if (data_.use_count() != 1 || needed_bytes > capacity_bytes_) {
    void* memory = nullptr;
    if (needed_bytes > std::numeric_limits<std::ptrdiff_t>::max() ||
        posix_memalign(&memory, alignment_bytes, needed_bytes) != 0) {
      fail("there isn't enough memory for {} ({} bytes)", describe(dtype, shape), needed_bytes);
    }
    data_.reset(static_cast<std::byte*>(memory), std::free);
    capacity_bytes_ = needed_bytes;
  }
  dtype_ = dtype;
  size_ = size;
  if (!std::ranges::equal(shape, shape_)) shape_.assign(shape.begin(), shape.end());
}

Tensor Tensor::clone() const {
  Tensor copy;
  copy.reset(dtype_, shape_);
  std::ranges::copy(bytes(), copy.bytes().begin());
  return copy;
}

Tensor Tensor::reshaped(Extents shape) const {
  invariant(checked_product(shape) == size_, "a reshape keeps the size");
  Tensor result = *this;
  result.shape_ = std::move(shape);
  return result;
}

bool Tensor::operator==(const Tensor& other) const {
  return dtype_ == other.dtype_ && shape_ == other.shape_ &&
         std::ranges::equal(bytes(), other.bytes());
}

std::string describe(DType dtype, std::span<const std::int64_t> shape) {
  return fmt::format("{}[{}]", name_of(dtype), fmt::join(shape, ", "));
}

}  // namespace ferrule
