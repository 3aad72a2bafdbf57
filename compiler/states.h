// The outputs of a model that come back as inputs of its next run.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/import/options.h"
#include "compiler/ir/graph.h"
#include "compiler/ir/state_link.h"
#include "runtime/samples.h"

namespace ferrule {

using ir::StateLink;

/// From the texts of `--state`. Later stages keep the order of a graph's ports, so the links last.
std::vector<StateLink> find_states(const ir::Graph& graph, std::span<const std::string> texts);

/// Options for importing the model again, if its growing states need any. Exporters describe no
/// empty tensor, and may give each input a symbol of its own. But such a state starts empty unless
/// the user gave its range, and states that grow alike have one length.
std::optional<ImportOptions> for_growing_states(const ir::Graph& graph,
                                                std::span<const StateLink> states,
                                                const ImportOptions& given);

/// The ports that are left to the user.
std::vector<Port> without_states(std::vector<Port> ports, std::span<const StateLink> states,
                                 std::size_t StateLink::* side);

/// Samples of all of a float graph's inputs, from those of the inputs that aren't states. It runs
/// the graph on them in order, and resets the states at each file and when they are full.
Samples with_states(Samples given, const ir::Graph& graph, std::span<const StateLink> states);

/// A state that starts empty, and whose input is rounded to the format that its output had, is held
/// as those integers instead. That changes no result.
ir::Graph hold_states_in_integers(const ir::Graph& graph, std::span<const StateLink> states);

}  // namespace ferrule
