#include "compiler/import/pt2.h"

#include <fstream>

#include "compiler/import/display_names.h"
#include "compiler/import/pt2/complex.h"
#include "compiler/import/pt2/guards.h"
#include "compiler/import/pt2/operators.h"
#include "compiler/import/pt2/symbols.h"
#include "compiler/ir/analysis.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ops/elementwise.h"
#include "compiler/ops/positions.h"

namespace ferrule {
namespace pt2 {
namespace {

/// A node's entry in the tables.
struct Resolved {
  const Operator* entry = nullptr;
  bool is_in_place = false;
};

/// The program's nodes, and those of their branches.
template <typename Nodes>
auto all_nodes(Nodes& nodes) -> std::vector<decltype(nodes.data())> {
  std::vector<decltype(nodes.data())> all;
  for (auto& node : nodes) {
    all.push_back(&node);
    for (auto& branch : node.branches)
      std::ranges::copy(all_nodes(branch.nodes), back_inserter(all));
  }
  return all;
}

/// Refuses all the operators that the tables lack, at once.
std::map<const Node*, Resolved> resolve_operators(const std::vector<Node>& nodes) {
  const std::map<std::string, const Operator*> operators = all_operators();
  UnsupportedOperators unsupported;
  std::map<const Node*, Resolved> resolved;
  for (const Node* each : all_nodes(nodes)) {
    const Node& node = *each;
    // The in-place forms of add and __and__ are add_ and __iand__.
    std::string name = node.target;
    if (constexpr std::string_view prefix = "aten.__i"; name.starts_with(prefix)) {
      name.erase(prefix.size() - 1, 1);
    } else if (name.ends_with('_') && !operators.contains(name)) {
      name.pop_back();
    }
    if (const auto found = operators.find(name); found != operators.end()) {
      resolved[each] = {found->second, name != node.target};
    } else {
      unsupported.add(node.origin);
    }
  }
  unsupported.require_none();
  return resolved;
}

void for_each_name(std::span<const Item> items, const auto& visit) {
  for (const Item& item : items) {
    if (const auto* name = std::get_if<Name>(&item)) visit(*name);
  }
}

void give_display_names(Program& program) {
  DisplayNames names;
  for (const Name& input : program.inputs) names.reserve(input.text);
  std::map<std::string, std::string> labels;
  for (const Weight& weight : program.weights) {
    names.reserve(weight.label);
    if (!module_of_weights(weight.label).empty()) labels[weight.name] = weight.label;
  }
  std::vector<NodeFacts> facts;
  const std::vector<Node*> nodes = all_nodes(program.nodes);
  for (const Node* each : nodes) {
    const Node& node = *each;
    std::string weights;
    for (const Argument& argument : node.arguments) {
      for_each_name(argument.items, [&](const Name& name) {
        if (weights.empty() && labels.contains(name.text)) weights = labels[name.text];
      });
    }
    facts.push_back(
        {node.origin.node, operation_word(node.target), node.module, weights, node.origin.source});
  }
  const std::vector<std::string> assigned = names.assign(facts);
  for (std::size_t k = 0; k < assigned.size(); ++k) nodes[k]->origin.display_name = assigned[k];
}

class Importer {
 public:
  explicit Importer(const Program& program)
      : context_{program}, resolved_(resolve_operators(program.nodes)) {
    context_.add_branch = std::bind_front(&Importer::add_branch, this);
    const auto use = [&](const Name& name) { context_.used.insert(name.text); };
    for (const Node* node : all_nodes(program.nodes)) {
      for (const Argument& argument : node->arguments) for_each_name(argument.items, use);
      for (const Branch& branch : node->branches) for_each_name(branch.outputs, use);
    }
    for_each_name(program.outputs, use);
  }

  ir::Graph run(std::span<const DeclaredInput> declared, const ImportOptions& options) {
    const Program& program = context_.program;
    const Signature signature(declared, options);
    for (const ir::Input& input : signature.free_inputs()) {
      b_.set_location(input.label);
      storages_.define(input.label, b_.add(input));
    }
    for (const auto& [name, tensor] : options.bindings) add_constant(name, name, tensor);
    for (const auto& [name, label, tensor] : program.weights) {
      add_constant(name, label, tensor);
      weight_labels_[name] = label;
    }
    for (const Node& node : program.nodes) add_node(node);
    return b_.finish(outputs());
  }

 private:
  /// What the program asserts and only a run can tell.
  struct Assertion {
    Value holds;
    ir::Location location;
    std::string message;
  };

  void add_constant(const std::string& name, const std::string& location, const Tensor& tensor) {
    b_.set_location(location);
    storages_.define(name, b_.constant(tensor));
  }

  /// Its assertions hold only if it is taken.
  std::vector<Value> add_branch(const Branch& branch) {
    const ir::Location location = b_.location();
    std::vector<Value> results;
    const std::size_t outer_assertions = assertions_.size();
    try {
      for (const Node& node : branch.nodes) add_node(node);
    } catch (const Error&) {
      assertions_.erase(assertions_.begin() + static_cast<std::ptrdiff_t>(outer_assertions),
                        assertions_.end());
      throw;
    }
    results.reserve(branch.outputs.size());
    for (const Item& item : branch.outputs)
      results.push_back(context_.value_of(item, "a branch's result"));
    require(!results.empty(), "a branch returns no tensors");
    results[0] = asserted(results[0], outer_assertions);
    b_.set_location(location);
    return results;
  }

  /// `x`, after the checks of the assertions from `first` on, which are then done with.
  Value asserted(Value x, std::size_t first) {
    for (const auto& [holds, location, message] : std::span(assertions_).subspan(first)) {
      b_.set_location(location);
      x = ops::fail_if(b_, x, ops::logical_not(b_, holds), message);
    }
    while (assertions_.size() > first) assertions_.pop_back();
    return x;
  }

  void add_node(const Node& node) {
    const Resolved& resolved = resolved_.at(&node);
    std::vector<Value> operands;
    try {
      b_.set_location(node.origin.location());
      for (const Argument& argument : node.arguments) {
        for_each_name(argument.items,
                      [&](const Name& name) { operands.push_back(storages_.read(name.text)); });
      }
      Call call(node, context_);
      call.ignore({"device", "layout", "memory_format", "non_blocking", "pin_memory"});
      if (resolved.entry->role == Role::assertion) {
        add_assertion(call, resolved.entry->import(b_, call));
      } else if (has_complex_tensors(call)) {
        require(!resolved.is_in_place,
                "a complex tensor can't be changed in place; assign the result instead");
        import_complex(b_, call, *resolved.entry);
        define_complex_results(call, resolved.entry->role);
      } else {
        call.set_output(0, resolved.entry->import(b_, call));
        define_results(call, resolved);
      }
      call.require_all_read();
    } catch (const Error& error) {
      refuse_node(node.origin, operands, error);
    }
  }

  void add_assertion(Call& call, Value holds) {
    const Origin& origin = call.node().origin;
    std::string message = call.text("assert_msg").value_or("a size is out of its range");
    const std::optional<Dim> known = context_.known_integer(holds);
    require(known != Dim(0), "{}", message);
    if (known == Dim(1)) return;
    if (!origin.source.empty()) message += ", from " + origin.source;
    assertions_.push_back({holds, origin.location(), std::move(message)});
  }

  void define_results(Call& call, const Resolved& resolved) {
    const Role role = resolved.entry->role;
    for (std::size_t position = 0; position < call.node().outputs.size(); ++position) {
      const std::optional<Name>& name = call.node().outputs[position];
      const std::optional<Value> result = call.output(position);
      require(result || !call.wants(position), "its result {} isn't supported", position);
      if (!name || !result) continue;
      if (!name->is_tensor) {
        storages_.define(name->text, *result);
        continue;
      }
      const Value value = as_recorded(*result, call.record(name->text));
      if (resolved.is_in_place && role == Role::copy) {
        const std::string& changed = call.tensor_name("self");
        const auto weight = weight_labels_.find(storages_.owner(changed));
        if (weight != weight_labels_.end()) refuse_change_to(weight->second);
        storages_.write(changed, value);
        storages_.define_view(name->text, changed, storages_.read(changed));
      } else if (const std::optional<std::string> source = viewed_by(call, role)) {
        storages_.define_view(name->text, *source, value);
      } else {
        storages_.define(name->text, value);
      }
    }
  }

  /// A complex view isn't a chain of nodes that a change could be traced through. So it is a copy,
  /// and neither it nor its source may change.
  void define_complex_results(Call& call, Role role) {
    if (role != Role::copy) storages_.freeze(call.tensor_name("self"));
    for (std::size_t position = 0; const std::optional<Name>& name : call.node().outputs) {
      const std::optional<Value> result = call.output(position++);
      if (!name || !result) continue;
      storages_.define(name->text, ops::cast(b_, *result, call.record(name->text).dtype));
      if (role != Role::copy) storages_.freeze(name->text);
    }
  }

  /// The tensor whose storage the node's results share, if any.
  std::optional<std::string> viewed_by(Call& call, Role role) const {
    if (role == Role::copy) return std::nullopt;
    const std::string& source = call.tensor_name("self");
    if (role == Role::view) return source;
    if (role == Role::storage_view) return storages_.owner(source);
    const Record& before = call.record(source);
    const bool is_copy = call.flag("copy") || before.dtype != call.result().dtype ||
                         before.example.merged() != call.result().example.merged();
    return is_copy ? std::nullopt : std::optional(source);
  }

  /// With PyTorch's element type, and with each size fixed that it found to be.
  Value as_recorded(Value value, const Record& record) {
    // PyTorch records an LSTM's states, and so what follows from them, with an axis that they lack.
    const auto is_lstm = [](const auto& entry) { return entry.first->target == "aten.lstm"; };
    if (value.shape().size() != record.sizes.size() && std::ranges::any_of(resolved_, is_lstm)) {
      return ops::cast(b_, value, record.dtype);
    }
    require(value.shape().size() == record.sizes.size(),
            "expected a result of rank {}, as the archive records, got {}", record.sizes.size(),
            value.type());
    Shape shape = value.shape();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (!is_fixed(record.sizes[axis])) continue;
      const std::int64_t size = record.example.sizes[axis];
      require(shape[axis].range().contains(size),
              "expected {} along axis {} of the result, as the archive records, got {}", size, axis,
              value.type());
      shape[axis] = size;
    }
    if (shape != value.shape()) value = b_.add(ir::Reshape{shape}, value);
    return ops::cast(b_, value, record.dtype);
  }

  /// The first passes through every assertion, which keeps them in the graph.
  std::vector<ir::Output> outputs() {
    std::vector<ir::Output> outputs;
    for (const Item& item : context_.program.outputs) {
      if (std::holds_alternative<std::monostate>(item)) continue;
      const auto* name = std::get_if<Name>(&item);
      const std::string label = name ? name->text : fmt::format("output_{}", outputs.size());
      b_.set_location(label);
      outputs.push_back({label, context_.value_of(item, label)});
    }
    require(!outputs.empty(), "the model returns no tensors");
    outputs[0].value = asserted(outputs[0].value, 0);
    return outputs;
  }

  Context context_;
  std::map<const Node*, Resolved> resolved_;
  Builder& b_ = context_.b;
  Storages& storages_ = context_.storages;
  std::map<std::string, std::string> weight_labels_;
  std::vector<Assertion> assertions_;
};

}  // namespace
}  // namespace pt2

bool is_pytorch_file(const std::filesystem::path& path) {
  if (path.extension() == ".pt2") return true;
  if (std::error_code ignored; !is_regular_file(path, ignored)) return false;
  std::string start(4, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  // A ZIP file, or the bare pickle that torch.save once wrote. No ONNX model starts like either.
  return start == "PK\x03\x04" || start.starts_with("\x80\x02");
}

ir::Graph import_pt2(const std::filesystem::path& path, const ImportOptions& options) {
  pt2::Program program = pt2::decode(path);
  pt2::give_display_names(program);
  const pt2::Inputs inputs = pt2::declare_inputs(program, options);
  program.guards.insert(program.guards.end(), inputs.guards.begin(), inputs.guards.end());
  const std::vector<pt2::Node> checks = pt2::guards_as_nodes(program);
  program.nodes.insert(program.nodes.begin(), checks.begin(), checks.end());
  // Without rules, this drops the nodes that only worked out sizes.
  ir::Graph graph = ir::rewrite(pt2::Importer(program).run(inputs.declared, options), {});
  ir::verify(graph);
  return graph;
}

}  // namespace ferrule
