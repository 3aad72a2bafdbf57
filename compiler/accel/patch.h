// Pieces of images, and how they move between memory and the chip.
#pragma once

#include <cstdint>

#include "compiler/accel/network.h"
#include "compiler/accel/segment.h"
#include "hw/isa/hardware.h"
#include "hw/isa/instruction.h"

namespace ferrule::accel {

/// Some blocks of a grid of a view's pixels.
struct Patch {
  Positions rows, cols;
  Segment blocks;

  std::int64_t pixels() const { return rows.count * cols.count; }
  /// If its values are narrow. It is also the number of its accumulators.
  std::int64_t vectors() const { return pixels() * blocks.size; }
};

/// What some consecutive outputs read on one axis, and the loop that reads just that.
struct Reach {
  Positions positions;
  isa::Axis axis;
};

Reach reach(const Window& window, const Positions& outputs, std::int64_t input_extent);

/// The most positions that any `outputs` consecutive outputs read.
Positions widest_reach(const Window& window, std::int64_t outputs, std::int64_t input_extent);

/// Whether a row's blocks are taken as a window's taps, which the array adds three at a time.
bool sums_row_by_taps(const Task& task, const isa::Hardware& hardware);

/// The vectors from one pixel to the next, on chip, that suit a task whose input pixels have
/// `vectors`. One spare vector spreads neighbouring pixels over the buffer's banks. Without it,
/// `depthwise` reads its taps one by one, the outputs of a pair take turns, and a pool keeps stores
/// from the bank that it reads.
std::int64_t input_pitch(const Task& task, std::int64_t vectors, const isa::Hardware& hardware);

/// A patch of a view on chip, its pixels `pitch` vectors apart.
isa::Walk packed(const View& view, const Patch& patch, std::int64_t address, std::int64_t pitch);

/// A patch of a view, inside its whole image on chip.
isa::Walk within(const isa::Walk& whole_image, const View& view, const Patch& patch,
                 std::int64_t lanes);

/// Moves a patch that isn't empty between a view of an image at `memory_address` and `chip`, in
/// rows as long as the two layouts allow. An int32 image pairs with the accumulators, a block at a
/// time. Of an int16 image it moves the low bytes, and `of_high_bytes` gives the other half.
isa::Transfer transfer(const Image& image, std::int64_t memory_address, const View& view,
                       const Patch& patch, const isa::Walk& chip, const isa::Hardware& hardware);

isa::Transfer of_high_bytes(isa::Transfer of_low_bytes, const Image& image,
                            const isa::Hardware& hardware);

}  // namespace ferrule::accel
