// Recurrent layers. Each is a composite of one matmul over the whole input, and a loop.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compiler/ops/shapes.h"

namespace ferrule::ops {

enum class Cell { plain, gru, lstm };

/// The gates are in ONNX's order: (update, reset, new) and (input, output, forget, cell).
constexpr std::int64_t gate_count(Cell cell) {
  return cell == Cell::plain ? 1 : cell == Cell::gru ? 3 : 4;
}

using Activation = std::function<Value(Builder&, Value)>;

/// What one step computes, apart from its weights.
struct RecurrentCell {
  Cell kind = Cell::plain;
  /// For the gates; then for a GRU's or LSTM's candidate; then for an LSTM's output.
  std::vector<Activation> activations;
  std::optional<double> clip;  ///< Bounds the magnitude of each gate's and candidate's sum.

  bool is_reversed = false;
  bool resets_after_product = false;  ///< A GRU's reset gate scales the hidden product and bias.
  bool couples_gates = false;         ///< An LSTM's forget gate is 1 less its input gate.

  std::optional<double> memory_clip;  ///< Bounds the magnitude of an LSTM's memory.
  Activation round_hidden;            ///< If set, an LSTM's hidden state goes through it.
};

/// One direction of one layer.
struct RecurrentLayer {
  RecurrentCell cell;
  Value input_weights;             ///< [gates * hidden, features].
  Value hidden_weights;            ///< [gates * hidden, hidden].
  Value input_bias;                ///< [gates * hidden].
  Value hidden_bias;               ///< [gates * hidden].
  std::optional<Value> peepholes;  ///< [3 * hidden], for an LSTM's first three gates.
};

/// Each is [batch, hidden]. Only an LSTM changes `memory`.
struct RecurrentState {
  Value hidden, memory;
};

struct Recurrence {
  Value outputs;  ///< [steps, batch, hidden].
  RecurrentState last;
};

/// Runs over `x` [steps, batch, features], whose steps must be static and at most 4,096. Past its
/// length among `lengths` [batch], a sequence keeps its state and gives zeros.
Recurrence recur(Builder& b, const RecurrentLayer& layer, Value x, RecurrentState first,
                 std::optional<Value> lengths);

}  // namespace ferrule::ops
