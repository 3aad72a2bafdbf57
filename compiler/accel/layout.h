// How a graph's values become samples of channels-last images.
#pragma once

#include <cstdint>
#include <optional>

#include "compiler/accel/network.h"
#include "compiler/ir/graph.h"

namespace ferrule::accel {

/// Each cell of `rows` × `cols` pixels becomes one pixel, with channels [row, col, channel].
/// Cells at the far edges are filled up with the zero point.
struct Cell {
  std::int64_t rows = 1, cols = 1;

  auto operator<=>(const Cell&) const = default;
};

/// What a value's axes stand for. A job runs once for each index of the batch axes.
enum class Layout {
  image,     ///< [batch, channels, rows, cols]
  vectors,   ///< [batch, channels]
  matrices,  ///< [batch..., cols, channels]
  columns,   ///< [batch..., channels, cols]: a 1-D image, or the right side of a matmul
};

enum class Role { batch, rows, cols, channels };

bool fits(const ir::Type& type, Layout layout);
Role role_of(std::int64_t axis, const ir::Type& type, Layout layout);
ir::Dim batch_of(const ir::Type& type, Layout layout);

/// One sample, with each open dimension at its largest; nothing if one has no bound.
std::optional<Image> image_of(const ir::Type& type, Layout layout);

/// A sample's columns, if their number is open. Jobs take and give them padded to their largest.
std::optional<ir::Dim> length_of(const ir::Type& type, Layout layout);

/// The layout in which a reshape's or transpose's result is the very bytes that its operand is in
/// `given`, if there is one. Its pixels may be in rows of another length.
std::optional<Layout> alias_layout(ir::Value movement, Layout given);

/// The shape of one sample as a job takes or gives it. An int16 one is int8, with an axis for its
/// two planes after the batch.
Extents sample_shape(const Image& image, Layout layout);

/// Host nodes that lay out a value as a job takes it.
ir::Value to_job(ir::Builder& b, ir::Value value, Layout layout, Cell cell);

/// A new input for a value of `type` as a job gives it, and the host nodes that turn it back.
ir::Value from_job(ir::Builder& b, std::string label, const ir::Type& type, Layout layout);

}  // namespace ferrule::accel
