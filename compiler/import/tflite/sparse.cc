// Sparse weights. Their elements are stored in the order of nested loops: one over each axis, in
// blocks, and then one within the block for each axis that has blocks.
#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"
#include "compiler/import/tflite/file.h"

namespace ferrule::tflite {
namespace {

using Numbers = std::vector<std::int64_t>;

Numbers numbers_of(File& file, const fb::Int32s* wide, const fb::Uint16s* narrow,
                   const fb::Uint8s* bytes) {
  if (wide) return file.copy<std::int64_t>(wide->values());
  if (narrow) return file.copy<std::int64_t>(narrow->values());
  return file.copy<std::int64_t>(bytes ? bytes->values() : nullptr);
}

struct Level {
  std::int64_t size = 0;
  std::int64_t stride = 0;  ///< In the dense tensor's elements.
  bool is_sparse = false;
  Numbers segments, indices;
};

void require_sound(bool holds) {
  require(holds, "its sparse layout doesn't suit its shape and elements");
}

std::vector<Level> read_levels(File& file, const fb::Sparsity& sparsity, const Extents& shape) {
  const Numbers order = file.copy<std::int64_t>(sparsity.order());
  const Numbers blocked = file.copy<std::int64_t>(sparsity.blocked_axes());
  require_sound(blocked.size() <= shape.size() && std::ssize(order) == size_of(sparsity.levels()));
  Numbers all(shape.size() + blocked.size());
  std::iota(all.begin(), all.end(), 0);
  require_sound(order.size() == all.size() && std::ranges::is_permutation(order, all));

  // By the numbers that `order` uses.
  std::vector<Level> loops(all.size());
  for (std::size_t k = 0; k < order.size(); ++k) {
    const fb::Level& level = *sparsity.levels()->Get(k);
    loops[order[k]] = {level.size(), 0, level.is_sparse(),
                       numbers_of(file, level.segments_as_Int32s(), level.segments_as_Uint16s(),
                                  level.segments_as_Uint8s()),
                       numbers_of(file, level.indices_as_Int32s(), level.indices_as_Uint16s(),
                                  level.indices_as_Uint8s())};
  }
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    loops[axis].size = shape[axis];
    loops[axis].stride = checked_product(std::span(shape).subspan(axis + 1));
  }
  for (std::size_t k = shape.size(); const std::int64_t axis : blocked) {
    Level& inner = loops[k++];
    require_sound(axis >= 0 && axis < std::ssize(shape) && inner.size > 0 &&
                  loops[axis].size % inner.size == 0);
    inner.stride = loops[axis].stride;
    loops[axis].size /= inner.size;
    loops[axis].stride = checked_multiply(loops[axis].stride, inner.size);
  }
  std::vector<Level> levels;
  for (const std::int64_t k : order) levels.push_back(std::move(loops[k]));
  return levels;
}

struct Scatterer {
  File& file;
  std::span<const std::byte> values;
  Tensor& dense;

  /// `position` counts the steps that the loop outside has taken in all.
  void walk(std::span<const Level> levels, std::int64_t position, std::int64_t offset) const {
    file.spend(1);
    if (levels.empty()) {
      const std::int64_t width = size_bytes(dense.dtype());
      require_sound(position < std::ssize(values) / width);
      std::ranges::copy(values.subspan(position * width, width), &dense.bytes()[offset * width]);
      return;
    }
    const Level& level = levels.front();
    require_sound(!level.is_sparse || position + 1 < std::ssize(level.segments));
    const std::int64_t first =
        level.is_sparse ? level.segments[position] : checked_multiply(position, level.size);
    const std::int64_t end =
        level.is_sparse ? level.segments[position + 1] : checked_add(first, level.size);
    require_sound(!level.is_sparse || (first >= 0 && end <= std::ssize(level.indices)));
    for (std::int64_t step = first; step < end; ++step) {
      const std::int64_t index = level.is_sparse ? level.indices[step] : step - first;
      require_sound(index >= 0 && index < level.size);
      walk(levels.subspan(1), step, offset + index * level.stride);
    }
  }
};

}  // namespace

Tensor densify(File& file, const fb::Sparsity& sparsity, std::span<const std::byte> values,
               DType dtype, const Extents& shape) {
  const std::vector<Level> levels = read_levels(file, sparsity, shape);
  Tensor dense(dtype, shape);
  Scatterer{file, values, dense}.walk(levels, 0, 0);
  return dense;
}

}  // namespace ferrule::tflite
