// All that the host will do, decided once for every CPU and without LLVM.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "compiler/host/plan/formula.h"
#include "compiler/host/plan/fuse.h"
#include "compiler/host/plan/kernel.h"
#include "compiler/ir/graph.h"

namespace ferrule::host {

/// Where one of a kernel's arrays starts.
struct Argument {
  Storage storage = Storage::scratch;
  std::int64_t position = 0;      ///< Which input, output or cell.
  std::int64_t offset_bytes = 0;  ///< May be negative, if the kernel reads nothing there.
};

struct Launch {
  std::size_t kernel = 0;
  std::vector<Argument> arguments;
};

/// Gives a symbol the value of one of an input's dimensions.
struct Measurement {
  ir::Symbol symbol;
  std::int64_t input = 0;
  std::int64_t axis = 0;
};

/// A run of launches in which no new symbol becomes known. It does these things in this order.
struct Phase {
  /// From one that starts a loop to just before the one that follows it, phases repeat for as long
  /// as the bool at the first's `probed` is true. Loops nest.
  enum class Kind { plain, starts_loop, follows_loop };
  Kind kind = Kind::plain;

  /// These take the value of the int64 at `probed`.
  std::vector<ir::Symbol> symbols;
  Argument probed;

  /// Those of all phases are numbered from 1 up, and the first that fails gives the status.
  std::vector<ir::Guard> guards;

  /// Scratch grows to hold this many of the step's cells, unless it already does.
  std::size_t cell_count = 0;

  std::vector<Launch> launches;
};

/// One host function.
struct StepPlan {
  std::string name;
  std::int64_t input_count = 0;
  std::vector<Measurement>
      measurements;           ///< Some only serve a guard, and aren't in `Plan::symbols`.
  std::vector<Phase> phases;  ///< Only the last writes the outputs.
  std::vector<ir::Type> outputs;
  std::vector<std::set<ir::Dim>> cells;  ///< As `Arena::cells`.
};

struct Plan {
  std::vector<ir::Symbol> symbols;  ///< In the order of `HostCall::symbols`.
  std::vector<Kernel> kernels;
  std::vector<StepPlan> steps;
  Tensor constants;
  Longest longest;  ///< For estimates, and for telling LLVM which loops are long.
};

/// Takes graphs as `compile` does.
Plan make_plan(std::span<const ir::Graph> graphs);

}  // namespace ferrule::host
