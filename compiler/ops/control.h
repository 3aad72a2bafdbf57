// Branches and loops. What is known when compiling is resolved then, and the rest is a `While`.
//
// The functions that these take add a block's nodes to the same builder. They may be called several
// times, and may read any value from outside the block.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "compiler/ops/known_values.h"
#include "compiler/ops/shapes.h"

namespace ferrule::ops {

using Block = std::function<std::vector<Value>()>;

/// How the message of a `Check` starts, if it stands for a branch that was left out.
inline constexpr std::string_view lost_branch = "a run can't take the branch";

/// The results of one block, by the bool `condition` of one element. Only that block runs. Sizes in
/// which the two differ become new symbols.
///
/// A model may suit each branch to other shapes of its inputs. So if one block refuses, or sizes
/// alone choose between results of different ranks, that block or the one of higher rank is left
/// out, and a run that would take it fails.
std::vector<Value> branch(Builder& b, KnownValues& known, Value condition, const Block& if_true,
                          const Block& if_false);

struct Iteration {
  std::optional<Value> goes_on;  ///< A bool of one element. Without one, it does.
  std::vector<Value> states;
  std::vector<Value> elements;  ///< One for each sequence that the loop gives.
};

/// Is given the iteration's number, as an int64 scalar, and the states.
using LoopBody = std::function<Iteration(Value index, std::span<const Value> states)>;

/// Runs `body` at most `limit` times, and not at all unless `starts` holds. Gives the last states,
/// and then the sequences, as [iterations, ...].
///
/// With a count that is known it is a `Loop`, or is unrolled at once if its iterations differ in
/// their shapes. Otherwise each state and element must keep its shape.
std::vector<Value> repeat(Builder& b, KnownValues& known, std::optional<Value> limit,
                          std::optional<Value> starts, const std::vector<Value>& states,
                          const LoopBody& body);

/// The integer scalar `number`, which is at least 0, as a size: a new symbol unless it is known.
ir::Dim to_size(Builder& b, KnownValues& known, Value number);

}  // namespace ferrule::ops
