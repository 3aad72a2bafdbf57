// Consecutive tasks that take turns, each on a few rows, so that the images between them need only
// a line buffer.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/accel/line_buffers.h"
#include "compiler/accel/network.h"
#include "compiler/accel/segment.h"
#include "hw/isa/hardware.h"

namespace ferrule::accel {

/// How one of a task's views passes through the chip.
struct Passage {
  std::size_t buffer = 0;  ///< An index into `Chain::buffers`.

  /// Whether it loads the operand, into a line buffer of its own; or stores the result as well.
  bool moves = false;

  /// The image's block that each pixel of a shared line buffer starts with.
  std::int64_t first_block = 0;
};

struct Link {
  Passage input;
  std::optional<Passage> output;  ///< Unless its sums leave unrounded, from the accumulators.
  std::optional<Passage> residual;

  /// Whether the task adds up its whole input, as a global average pool does. Its bands are then
  /// rows of that input, each of which is one part of the reduction.
  bool sums_rows = false;
};

/// One turn of a task: some rows of its output, at their full width.
struct Band {
  std::size_t task = 0;
  Segment rows;
};

/// A chain has the whole activation buffer, so what enters or leaves it is in memory.
struct Chain {
  Lifetime tasks;
  std::vector<Link> links;  ///< For each task.
  std::vector<LineBuffer> buffers;
  std::vector<Band> bands;  ///< In the order in which they run.

  const Link& link_of(std::size_t task) const { return links[task - tasks.first]; }
};

/// Refers to its arguments, which must outlive it.
class ChainPlanner {
 public:
  ChainPlanner(const Network& network, const isa::Hardware& hardware);

  /// Whether the task at `index` could be in any chain.
  bool can_join(std::size_t index) const;

  /// The links and buffers of tasks that `can_join`, still without bands. Nothing if a task reads a
  /// view that only partly comes from the chain's earlier tasks, or if the tasks can't share the
  /// accumulators.
  std::optional<Chain> link(Lifetime tasks) const;

  /// Gives a linked chain its bands, so that its inputs pass in this many `rounds`, and places its
  /// buffers. False if they don't fit.
  bool cut(Chain& chain, std::int64_t rounds) const;

  /// Whether no other task uses the image, so that it needs no memory.
  bool encloses(Lifetime tasks, ImageId image) const;

 private:
  /// The tasks that write any of the view's channels.
  std::vector<std::size_t> writers_of(const View& view) const;
  bool is_read_after(std::size_t task, const View& view) const;

  const Network& network_;
  const isa::Hardware& hardware_;
  std::vector<std::vector<std::size_t>> writers_, readers_;  ///< For each image, in order.
  std::vector<bool> is_output_;
};

}  // namespace ferrule::accel
