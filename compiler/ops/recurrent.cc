#include "compiler/ops/recurrent.h"

#include <algorithm>
#include <array>

#include "compiler/ops/array.h"
#include "compiler/ops/composite.h"
#include "compiler/ops/indexing.h"

namespace ferrule::ops {
namespace {

constexpr std::int64_t max_steps = 4096;

/// A run of `count` gates, each of `size` elements along the last axis.
Array gates_of(Builder& b, Value all, const ir::Dim& size, std::int64_t first,
               std::int64_t count = 1) {
  return {b, b.add(ir::Slice{all.rank() - 1, size * first, size * count}, all)};
}

/// The loop's inputs by position. A layer without peepholes or lengths has zeros that go unread.
enum LoopInput : std::size_t {
  last_hidden,
  last_memory,
  driven,  ///< The sequence of the input's part of every gate.
  time,    ///< The sequence 0, 1, 2 and so on.
  early_weights,
  early_bias,
  late_weights,
  late_bias,
  peephole_weights,
  sequence_lengths,
};

/// Adds one step to the loop's body.
class Stepper {
 public:
  Stepper(Builder& b, const RecurrentCell& cell, std::span<const Value> inputs, bool has_peepholes)
      : b_(b), cell_(cell), in_(inputs), has_peepholes_(has_peepholes) {}

  RecurrentState step() const {
    const Value hidden = in_[last_hidden];
    const Value memory = in_[last_memory];
    const Value fed_back = b_.add(ir::MatMul{}, hidden, in_[early_weights], in_[early_bias]);
    const auto sum = [&](std::int64_t k) { return gate(in_[driven], k) + gate(fed_back, k); };
    if (cell_.kind == Cell::plain) return {activate(0, sum(0)), memory};

    if (cell_.kind == Cell::gru) {
      const Array update = activate(0, sum(0));
      const Array reset = activate(0, sum(1));
      const Value recalled =
          cell_.resets_after_product
              ? reset * gate(fed_back, 2)
              : b_.add(ir::MatMul{}, Value(reset * hidden), in_[late_weights], in_[late_bias]);
      const Array candidate = activate(1, gate(in_[driven], 2) + recalled);
      return {(-update + 1) * candidate + update * hidden, memory};
    }

    const auto open = [&](std::int64_t k, Value seen) {
      return activate(0, has_peepholes_ ? sum(k) + gate(in_[peephole_weights], k) * seen : sum(k));
    };
    const Array admit = open(0, memory);
    const Array keep = cell_.couples_gates ? -admit + 1 : open(2, memory);
    Array next = keep * memory + admit * activate(1, sum(3));
    if (cell_.memory_clip) next = next.at_least(-*cell_.memory_clip).at_most(*cell_.memory_clip);
    const Value output = open(1, next) * cell_.activations.at(2)(b_, next);
    return {cell_.round_hidden ? cell_.round_hidden(b_, output) : output, next};
  }

 private:
  Array gate(Value all, std::int64_t k) const {
    return gates_of(b_, all, in_[last_hidden].dim(1), k);
  }

  Array activate(std::size_t which, const Array& sum) const {
    const std::optional<double>& clip = cell_.clip;
    return sum.like(
        cell_.activations.at(which)(b_, clip ? sum.at_least(-*clip).at_most(*clip) : sum));
  }

  Builder& b_;
  const RecurrentCell& cell_;
  std::span<const Value> in_;
  bool has_peepholes_;
};

/// The last hidden state, the last memory and the sequence.
std::vector<Value> add_loop(Builder& b, const RecurrentLayer& layer, Value x, RecurrentState first,
                            std::optional<Value> lengths) {
  const RecurrentCell& cell = layer.cell;
  const ir::Dim& size = layer.hidden_weights.dim(1);
  const ir::Shape state_shape = {x.dim(1), size};
  // The early gates are those whose products need nothing but the last state.
  const std::int64_t all = gate_count(cell.kind);
  const std::int64_t early = cell.kind == Cell::gru && !cell.resets_after_product ? 2 : all;

  const Value sums =
      b.add(ir::MatMul{}, x, b.add(ir::Transpose{{1, 0}}, layer.input_weights), layer.input_bias);
  const Value weights = b.add(ir::Transpose{{1, 0}}, layer.hidden_weights);
  const Value unread = scalar(b, DType::int64, 0);
  const std::vector<Value> inputs = {b.add(ir::Broadcast{state_shape}, first.hidden),
                                     b.add(ir::Broadcast{state_shape}, first.memory),
                                     sums,
                                     iota(b, x.dim(0), lengths.value_or(unread).dtype()),
                                     gates_of(b, weights, size, 0, early),
                                     gates_of(b, layer.hidden_bias, size, 0, early),
                                     gates_of(b, weights, size, early, all - early),
                                     gates_of(b, layer.hidden_bias, size, early, all - early),
                                     layer.peepholes.value_or(unread),
                                     lengths.value_or(unread)};

  const auto step = [&](Builder& body, std::span<const Value> in) -> std::vector<Value> {
    const RecurrentState next = Stepper(body, cell, in, layer.peepholes.has_value()).step();
    if (!lengths) return {next.hidden, next.memory, next.hidden};
    const Array output(body, next.hidden);
    const Array is_live = output.like(in[sequence_lengths]).reshaped({x.dim(1), 1}) > in[time];
    return {output.where(is_live, in[last_hidden]),
            output.like(next.memory).where(is_live, in[last_memory]), output.where(is_live, 0)};
  };
  return loop(b,
              {.iterations = x.dim(0).value(),
               .states = 2,
               .sequences = 2,
               .is_reversed = cell.is_reversed},
              inputs, step);
}

}  // namespace

Recurrence recur(Builder& b, const RecurrentLayer& layer, Value x, RecurrentState first,
                 std::optional<Value> lengths) {
  require(x.rank() == 3, "expected [steps, batch, features], got {}", x.type());
  require(x.dim(0).is_static(),
          "a sequence of {} steps can't be unrolled; fix its length with --shape", x.dim(0));
  const std::int64_t steps = x.dim(0).value();
  require(steps >= 1 && steps <= max_steps, "expected from 1 to {} steps, got {}", max_steps,
          steps);
  const RecurrentCell& cell = layer.cell;
  const Value weights = layer.hidden_weights;
  require(weights.rank() == 2 && weights.dim(0) == weights.dim(1) * gate_count(cell.kind),
          "expected recurrent weights [{} * hidden, hidden], got {}", gate_count(cell.kind),
          weights.type());

  std::vector<Value> inputs = {x,       first.hidden,     first.memory,     layer.input_weights,
                               weights, layer.input_bias, layer.hidden_bias};
  if (layer.peepholes) inputs.push_back(*layer.peepholes);
  if (lengths) inputs.push_back(*lengths);
  const auto formula = [&](Builder& body, std::span<const Value> in) {
    RecurrentLayer own{cell, in[3], in[4], in[5], in[6]};
    if (layer.peepholes) own.peepholes = in[7];
    return add_loop(body, own, in[0], {in[1], in[2]},
                    lengths ? std::optional(in.back()) : std::nullopt);
  };
  constexpr std::array kinds = {"rnn", "gru", "lstm"};
  const std::vector<Value> results =
      composites(b, kinds.at(static_cast<std::size_t>(cell.kind)),
                 {{"direction", cell.is_reversed ? "reverse" : "forward"}}, inputs, formula);
  return {results[2], {results[0], results[1]}};
}

}  // namespace ferrule::ops
