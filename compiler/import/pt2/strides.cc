#include "compiler/import/pt2/strides.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

#include "base/arithmetic.h"

namespace ferrule::pt2 {

bool Strides::is_contiguous() const {
  std::int64_t expected = 1;
  for (std::size_t axis = sizes.size(); axis-- > 0;) {
    if (sizes[axis] != 1 && steps[axis] != expected) return checked_product(sizes) == 0;
    expected = checked_multiply(expected, sizes[axis]);
  }
  return true;
}

std::optional<Extents> Strides::dense_order() const {
  Extents order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  if (is_contiguous()) return order;
  std::ranges::sort(order, std::greater(), [&](std::int64_t axis) { return steps[axis]; });
  Strides sorted;
  for (const std::int64_t axis : order) {
    sorted.sizes.push_back(sizes[axis]);
    sorted.steps.push_back(steps[axis]);
  }
  return sorted.is_contiguous() ? std::optional(order) : std::nullopt;
}

Strides Strides::merged() const {
  Strides result{.offset = offset};
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == 1) continue;
    if (!result.steps.empty() &&
        result.steps.back() == checked_multiply(sizes[axis], steps[axis])) {
      result.sizes.back() = checked_multiply(result.sizes.back(), sizes[axis]);
      result.steps.back() = steps[axis];
    } else {
      result.sizes.push_back(sizes[axis]);
      result.steps.push_back(steps[axis]);
    }
  }
  return result;
}

Strides Strides::of_parts() const {
  Strides parts{sizes, {}, checked_multiply(offset, 2)};
  for (const std::int64_t step : steps) parts.steps.push_back(checked_multiply(step, 2));
  parts.sizes.push_back(2);
  parts.steps.push_back(1);
  return parts;
}

std::int64_t Strides::reach() const {
  if (checked_product(sizes) == 0) return 0;
  require(offset >= 0, "a tensor can't start at {} in its storage", offset);
  std::int64_t end = checked_add(offset, 1);
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    require(sizes[axis] > 0 && steps[axis] >= 0, "a tensor can't have the size {} and stride {}",
            sizes[axis], steps[axis]);
    end = checked_add(end, checked_multiply(sizes[axis] - 1, steps[axis]));
  }
  return end;
}

Tensor read_tensor(const Archive& archive, const std::string& name, DType dtype,
                   const Strides& strides) {
  const std::int64_t width = size_bytes(dtype);
  const std::int64_t needed = checked_multiply(strides.reach(), width);
  const std::int64_t stored = archive.size_bytes(name);
  require(stored > 0 || needed == 0, "it has no data; export the model with real weights");
  require(needed <= stored, "it needs {} bytes, but {} has {}; export the model again", needed,
          name, stored);
  // With strides of 0, a few bytes could ask for any amount of memory.
  constexpr std::int64_t max_expanded_bytes = 256 << 20;
  require(checked_product(strides.sizes) <= std::max(stored, max_expanded_bytes) / width,
          "it repeats its elements to fill {}, which is more than {} MiB; expand it in forward()",
          describe(dtype, strides.sizes), max_expanded_bytes >> 20);

  Tensor tensor(dtype, strides.sizes);
  if (needed == 0) return tensor;
  if (strides.offset == 0 && strides.is_contiguous()) {
    archive.read(name, tensor.bytes());
    return tensor;
  }
  std::vector<std::byte> storage(needed);
  archive.read(name, storage);
  Extents index(strides.sizes.size());
  std::int64_t source = strides.offset;
  for (std::int64_t element = 0; element < tensor.size(); ++element) {
    std::memcpy(&tensor.bytes()[element * width], &storage[source * width], width);
    for (std::size_t axis = index.size(); axis-- > 0;) {
      if (++index[axis] < strides.sizes[axis]) {
        source += strides.steps[axis];
        break;
      }
      source -= (strides.sizes[axis] - 1) * strides.steps[axis];
      index[axis] = 0;
    }
  }
  return tensor;
}

}  // namespace ferrule::pt2
