// How a task is cut into tiles, and the room that they need.
#pragma once

#include <cstdint>

#include "compiler/accel/network.h"
#include "compiler/accel/parts.h"
#include "compiler/accel/patch.h"

namespace ferrule::accel {

/// A task runs as: for each `rows` × `cols` of its pixels, for each `blocks` output blocks, for
/// each part of the reduction, one tile. A task that mixes channels has one input patch for all
/// its blocks. If its window is cut, the parts come before the blocks, which then have a tile each
/// and share their part's input.
struct Tiling {
  std::int64_t rows = 1, cols = 1, blocks = 1;

  /// The staging area is cut into this many equal sections, which tiles take in turn. Each has an
  /// input patch at its start and an output patch at its end; a lone section has two outputs.
  std::int64_t sections = 1;

  Patch largest_output() const { return {{0, rows}, {0, cols}, {0, blocks}}; }
};

/// What is loaded of the input for one part of a patch of the output. It serves the other parts
/// too, unless the window is cut. It has no pixels if they are all padding.
Patch input_patch(const Task& task, const WeightLayout& layout, const Part& part,
                  const Patch& output, std::int64_t lanes);

/// The largest such patch.
Patch largest_input(const Task& task, const WeightLayout& layout, const Tiling& tiling,
                    std::int64_t lanes);

/// The vectors from one pixel to the next of a patch that is loaded.
std::int64_t staged_pitch(const Task& task, const Patch& input, const isa::Hardware& hardware);

/// The vectors that `largest_input` takes in a section.
std::int64_t input_vectors(const Task& task, const WeightLayout& layout, const Tiling& tiling,
                           const isa::Hardware& hardware);

/// The staging, in vectors, that the smallest tiling needs.
std::int64_t least_staging(const Task& task, const isa::Hardware& hardware);

/// The most blocks that a tile should have if it loads its weights. It takes at most a quarter of
/// the weight buffer if it can, so that loads run well ahead.
std::int64_t most_blocks(const WeightLayout& layout, const isa::Hardware& hardware);

/// The most outputs that a tile may have along an axis, for an instruction to hold its stride and
/// padding.
std::int64_t most_outputs(const Window& window);

}  // namespace ferrule::accel
