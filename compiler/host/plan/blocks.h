// Passes over the same rows, taken a block of rows at a time.
#pragma once

#include "compiler/host/plan/fuse.h"

namespace ferrule::host {

/// A softmax or a norm is several assignments that each read every row. If the rows don't fit a
/// cache, this makes all of those finish one block before the next, and shrinks the buffers between
/// them to a block.
void split_into_blocks(FusedGraph& fused);

}  // namespace ferrule::host
