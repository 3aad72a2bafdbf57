#include "compiler/states.h"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "compiler/host/host.h"
#include "compiler/ir/analysis.h"
#include "compiler/ir/rewrite.h"
#include "compiler/place/caches.h"
#include "compiler/quantize/host_run.h"
#include "runtime/ports.h"
#include "runtime/states.h"

namespace ferrule {
namespace {

/// Names may hold an equals sign themselves, so each place to cut is tried.
StateLink find_state(std::span<const Port> inputs, std::span<const Port> outputs,
                     const std::string& text) {
  for (std::size_t cut = text.find('='); cut != std::string::npos; cut = text.find('=', cut + 1)) {
    const auto input = std::ranges::find(inputs, text.substr(0, cut), &Port::name);
    const auto output = std::ranges::find(outputs, text.substr(cut + 1), &Port::name);
    if (input == inputs.end() || output == outputs.end()) continue;
    const auto can_agree = [](const PortDimension& a, const PortDimension& b) {
      return a.min <= b.max && b.min <= a.max;
    };
    require(
        input->dtype == output->dtype && std::ranges::equal(input->shape, output->shape, can_agree),
        "--state {} joins an input of {} to an output of {}; they need the same type and shape, "
        "apart from open dimensions",
        text, describe(*input), describe(*output));
    return {static_cast<std::size_t>(input - inputs.begin()),
            static_cast<std::size_t>(output - outputs.begin())};
  }
  fail(
      "--state takes the names of an input and an output as IN=OUT, not '{}'; the model takes {} "
      "and gives {}",
      text, describe(inputs), describe(outputs));
}

/// Runs a float graph through its samples, for the states that each of them meets.
class Replay {
 public:
  Replay(Samples given, const ir::Graph& graph, std::span<const StateLink> links)
      : given_(std::move(given)),
        links_(links.begin(), links.end()),
        states_(ports_of(graph, links)),
        values_(states_) {
    std::vector<ir::Output> outputs;
    for (const StateLink& link : links) outputs.push_back(graph.outputs()[link.output]);
    session_ = quantizer::load_on_host(ir::rewrite(graph.with_outputs(std::move(outputs)), {}));
    std::ranges::sort(in_input_order_ = links_, {}, &StateLink::input);
  }

  std::vector<Tensor> get(std::int64_t index) {
    const auto later = std::ranges::upper_bound(given_.file_starts, index);
    const std::int64_t start = later == given_.file_starts.begin() ? 0 : *std::prev(later);
    if (index < next_ || start > next_) {
      values_.reset();
      next_ = start;
    }
    for (; next_ < index; ++next_) advance();
    return inputs();
  }

 private:
  static std::vector<State> ports_of(const ir::Graph& graph, std::span<const StateLink> links) {
    const std::vector<Port> inputs = host::input_ports(graph);
    std::vector<State> states;
    for (const StateLink& link : links)
      states.push_back({inputs[link.input], {.slot = std::ssize(states)}});
    return states;
  }

  std::vector<Tensor> inputs() const {
    std::vector<Tensor> all = given_.get(next_);
    for (const StateLink& link : in_input_order_) {
      const auto own = std::ranges::find(links_, link.input, &StateLink::input) - links_.begin();
      all.insert(all.begin() + static_cast<std::ptrdiff_t>(link.input), values_.for_run()[own]);
    }
    return all;
  }

  void advance() {
    try {
      const std::span<const Tensor> outputs = session_->run(inputs());
      std::vector<Tensor> slots(outputs.begin(), outputs.end());
      values_.take(slots);
    } catch (const Error& error) {
      throw quantizer::in_sample(error, next_, given_.count);
    }
    if (values_.is_full()) values_.reset();
  }

  Samples given_;
  std::vector<StateLink> links_, in_input_order_;
  std::vector<State> states_;
  StateValues values_;  ///< Those that sample `next_` meets.
  std::int64_t next_ = 0;
  std::unique_ptr<Session> session_;
};

}  // namespace

std::vector<StateLink> find_states(const ir::Graph& graph, std::span<const std::string> texts) {
  if (texts.empty()) return {};
  const std::vector<Port> inputs = host::input_ports(graph), outputs = host::output_ports(graph);
  std::vector<StateLink> states;
  for (const std::string& text : texts) {
    const StateLink link = find_state(inputs, outputs, text);
    require(std::ranges::count(states, link.input, &StateLink::input) == 0 &&
                std::ranges::count(states, link.output, &StateLink::output) == 0,
            "--state {} names an input or an output that another --state has", text);
    states.push_back(link);
  }
  require(states.size() < outputs.size(),
          "--state takes every output of the model, so a run would give nothing");
  return states;
}

std::optional<ImportOptions> for_growing_states(const ir::Graph& graph,
                                                std::span<const StateLink> states,
                                                const ImportOptions& given) {
  const auto is_given = [&](const ir::Symbol& symbol) {
    return given.dimensions.contains(symbol.name);
  };
  ImportOptions options = given;
  std::map<ir::Dim, std::vector<ir::Symbol>> by_growth;
  for (const auto& [input, output] : states) {
    const ir::Value past = graph.inputs()[input], next = graph.outputs()[output].value;
    for (std::int64_t axis = 0; axis < past.rank(); ++axis) {
      const ir::Dim growth = next.dim(axis) - past.dim(axis);
      if (past.dim(axis).as_symbol() == nullptr || growth.range().min < 1) continue;
      ir::Symbol& length = by_growth[growth].emplace_back(*past.dim(axis).as_symbol());
      // PyTorch traces with sizes of 2 or more.
      if (is_given(length) || length.range.min > 2) continue;
      length.range.min = 0;
      options.dimensions[length.name] = length.range;
    }
  }
  for (const auto& [growth, lengths] : by_growth) {
    const auto named = std::ranges::find_if(lengths, is_given);
    const ir::Symbol& first = named != lengths.end() ? *named : lengths.front();
    for (const ir::Symbol& other : lengths) {
      const bool agrees = is_given(other) ? other.range == first.range
                                          : other.range.contains(first.range.min) &&
                                                other.range.contains(first.range.max);
      if (agrees && other.name != first.name) options.aliases[other.name] = first.name;
    }
  }
  const bool is_new =
      options.dimensions.size() > given.dimensions.size() || !options.aliases.empty();
  return is_new ? std::optional(options) : std::nullopt;
}

std::vector<Port> without_states(std::vector<Port> ports, std::span<const StateLink> states,
                                 std::size_t StateLink::* side) {
  std::vector<Port> left;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    if (std::ranges::count(states, i, side) == 0) left.push_back(std::move(ports[i]));
  }
  return left;
}

Samples with_states(Samples given, const ir::Graph& graph, std::span<const StateLink> states) {
  if (states.empty() || given.count == 0) return given;
  const std::int64_t count = given.count;
  const auto replay = std::make_shared<Replay>(std::move(given), graph, states);
  return {count, [replay](std::int64_t index) { return replay->get(index); }};
}

ir::Graph hold_states_in_integers(const ir::Graph& graph, std::span<const StateLink> states) {
  const auto users = users_of(graph);
  std::map<std::size_t, ir::Type> held;  // By the input's id.
  std::vector<ir::Output> outputs(graph.outputs().begin(), graph.outputs().end());
  for (const auto& [input, output] : states) {
    const ir::Value past = graph.inputs()[input], next = outputs[output].value;
    const std::vector<ir::Value>& readers = users[past.id()];
    if (readers.size() != 1 || !ir::is<ir::Quantize>(readers[0]) || !ir::is<ir::Dequantize>(next) ||
        std::ranges::count(outputs, past, &ir::Output::value) > 0) {
      continue;
    }
    const ir::Type &rounded = readers[0].type(), &stored = next.input(0).type();
    if (rounded.dtype != stored.dtype || rounded.quantization != stored.quantization ||
        !place::starts_as_zero_bytes(rounded))
      continue;
    held.emplace(past.id(), rounded);
    outputs[output].value = next.input(0);
  }
  if (held.empty()) return graph;
  ir::Builder b;
  const auto copy = [&](ir::Value value, std::vector<ir::Value> inputs) {
    if (!inputs.empty() && held.contains(value.input(0).id())) return inputs.front();
    if (!held.contains(value.id())) return b.copy(value, std::move(inputs));
    return b.input(ir::match<ir::Input>(value)->op.label, held.at(value.id()));
  };
  return ir::rewrite(ir::copy_graph(b, graph.with_outputs(std::move(outputs)), copy), {});
}

}  // namespace ferrule
