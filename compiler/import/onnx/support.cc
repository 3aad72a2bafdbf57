#include "compiler/import/onnx/support.h"

#include <algorithm>

#include "compiler/import/diagnostics.h"
#include "compiler/import/onnx/operators.h"
#include "compiler/import/onnx/remedies.h"

namespace ferrule::onnx {
namespace {

constexpr std::int64_t max_depth = 100;

/// What a graph comes to once its calls are replaced by their functions' bodies.
struct Expansion {
  std::int64_t nodes = 0;
  std::int64_t depth = 0;
};

[[noreturn]] void refuse_opset(std::int64_t opset, std::int64_t models_own) {
  const std::string remedy =
      fmt::format("export it again with one from {} to {}", oldest_opset, newest_opset);
  // The converter leaves functions as they are, and needs an opset to start from.
  require(opset == models_own, "a function of the model has opset {}; {}", opset, remedy);
  require(opset > 0, "the model states no opset; {}", remedy);
  const bool is_old = opset < oldest_opset;
  constexpr std::int64_t well_trodden_opset = 13;
  fail(
      "the model has opset {}, which is too {}; {}. Failing that, this converts most models:\n  {}",
      opset, is_old ? "old" : "new", remedy,
      editing_command(fmt::format("m = onnx.version_converter.convert_version(m, {})",
                                  is_old ? well_trodden_opset : newest_opset)));
}

/// Visits each function that is called, once.
class Survey {
 public:
  Survey(const Model& model, const NodeNames& names) : model_(model), names_(names) {}

  void run(Branches branches) {
    visit(model_.graph, model_.opset, 0);
    if (branches == Branches::count || has_sure_refusal_) unsupported_.require_none();
    if (bad_opset_) refuse_opset(*bad_opset_, model_.opset);
  }

 private:
  Expansion visit(const Graph& graph, std::int64_t opset, std::int64_t depth) {
    if (opset < oldest_opset || opset > newest_opset) bad_opset_ = opset;
    Expansion inner;
    const auto include = [&](const Expansion& part) {
      inner = {inner.nodes + part.nodes, std::max(inner.depth, part.depth)};
      require_depth(depth + inner.depth);
      require(inner.nodes <= max_nodes, "the model's functions expand to more than {} nodes",
              max_nodes);
    };
    require_depth(depth);
    for (const Node& node : graph.nodes) {
      if (model_.functions.contains(node.operator_name)) {
        include(visit_function(node.operator_name, depth + 1));
      } else if (!find_operator(node.operator_name)) {
        unsupported_.add({node.operator_name, node.name, node.source, names_.display_name(node)});
        has_sure_refusal_ |= open_branches_ == 0;
      }
      const int is_branch = node.operator_name == "If" ? 1 : 0;
      open_branches_ += is_branch;
      for (const auto& entry : node.attributes) {
        const auto* subgraph = std::get_if<Subgraph>(&entry.second);
        if (subgraph) include(visit(**subgraph, opset, depth + 1));
      }
      open_branches_ -= is_branch;
    }
    return {inner.nodes + std::ssize(graph.nodes), inner.depth + 1};
  }

  Expansion visit_function(const std::string& name, std::int64_t depth) {
    const auto [entry, is_new] = functions_.try_emplace(name);
    const LocalFunction& function = model_.functions.at(name);
    if (is_new) entry->second = visit(function.body, function.opset, depth);
    require(entry->second.has_value(), "the function '{}' calls itself", name);
    return *entry->second;
  }

  static void require_depth(std::int64_t depth) {
    require(depth <= max_depth, "the model's functions nest more than {} deep", max_depth);
  }

  const Model& model_;
  const NodeNames& names_;
  UnsupportedOperators unsupported_;
  int open_branches_ = 0;
  bool has_sure_refusal_ = false;
  std::optional<std::int64_t> bad_opset_;
  std::map<std::string, std::optional<Expansion>> functions_;  ///< Empty while being visited.
};

}  // namespace

void require_supported(const Model& model, const NodeNames& names, Branches branches) {
  Survey(model, names).run(branches);
}

}  // namespace ferrule::onnx
