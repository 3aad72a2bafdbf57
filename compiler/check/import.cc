#include "compiler/check/import.h"

#include <set>

#include "compiler/ops/control.h"
#include "compiler/quantize/float_original.h"

namespace ferrule::check {
namespace {

void find_lost_branches(const ir::Graph& graph, std::set<std::string>& warnings) {
  for (const ir::Value value : graph.values()) {
    if (ir::is<ir::While>(value) || ir::is<ir::Loop>(value))
      find_lost_branches(body_of(value.op())->graph(), warnings);
    const auto check = ir::match<ir::Check>(value);
    if (check && check->op.message.starts_with(ops::lost_branch))
      warnings.insert(fmt::format("at '{}', {}", value.location().shown(), check->op.message));
  }
}

}  // namespace

std::vector<std::string> check_import(const ir::Graph& graph, bool to_accelerator) {
  std::set<std::string> warnings;
  find_lost_branches(graph, warnings);
  if (to_accelerator && quantizer::has_dynamic_scales(graph)) {
    warnings.insert(
        "the model finds its scales in each run, and the accelerator needs fixed ones; add "
        "--calibrate");
  }
  return {warnings.begin(), warnings.end()};
}

}  // namespace ferrule::check
