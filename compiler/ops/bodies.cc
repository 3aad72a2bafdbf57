#include "compiler/ops/bodies.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "compiler/ir/analysis.h"

namespace ferrule::ops {

bool Region::finds(const ir::Dim& size) const {
  const std::vector<ir::Symbol> symbols = symbols_of(size);
  return !symbols.empty() && std::ranges::any_of(b_.values().subspan(first_), [&](Value value) {
    const ir::Symbol* found = size_found_by(value);
    return found && std::ranges::count(symbols, *found) > 0;
  });
}

std::vector<Value> Region::needed_for(std::span<const Value> outputs) const {
  std::unordered_set<Value> wanted(outputs.begin(), outputs.end());
  std::set<ir::Symbol> sizes;
  std::vector<Value> needed;
  for (const Value value : std::views::reverse(b_.values().subspan(first_))) {
    const ir::Symbol* found = size_found_by(value);
    if (ir::is<ir::Input>(value) || !(wanted.contains(value) || (found && sizes.contains(*found))))
      continue;
    needed.push_back(value);
    wanted.insert(value.inputs().begin(), value.inputs().end());
    for (ir::Symbol& symbol : symbols_of(value)) sizes.insert(std::move(symbol));
  }
  std::ranges::reverse(needed);
  return needed;
}

bool Region::finds_sizes_for(std::span<const Value> outputs) const {
  return std::ranges::any_of(needed_for(outputs), ir::is<ir::Truncate>);
}

template <typename Op>
std::vector<Value> Region::add(Op op, std::vector<Value> inputs, std::span<const Value> stand_ins,
                               std::span<const Value> members,
                               std::span<const Value> outputs) const {
  Builder body;
  std::unordered_map<Value, Value> copies;
  for (const Value each : stand_ins) copies.emplace(each, body.input("", each.type()));
  const auto within = [&](Value value) {
    if (const auto found = copies.find(value); found != copies.end()) return found->second;
    const bool is_copied = ir::is<ir::Constant>(value);
    if (!is_copied) inputs.push_back(value);
    return copies.emplace(value, is_copied ? body.copy(value, {}) : body.input("", value.type()))
        .first->second;
  };
  for (const Value member : members) {
    std::vector<Value> operands;
    for (const Value input : member.inputs()) operands.push_back(within(input));
    copies.emplace(member, body.copy(member, std::move(operands)));
  }
  std::vector<ir::Output> ends;
  for (const Value output : outputs) ends.push_back({"", within(output)});
  op.body = ir::Body(body.finish(std::move(ends)));

  std::vector<Value> results;
  for (; op.result < std::ssize(outputs); ++op.result) results.push_back(b_.add(op, inputs));
  return results;
}

std::vector<Value> Region::as_while(std::vector<Value> states, std::span<const Value> stand_ins,
                                    std::span<const Value> next) const {
  return add(ir::While{}, std::move(states), stand_ins, needed_for(next), next);
}

std::vector<Value> Region::as_loop(ir::Loop op, std::vector<Value> given,
                                   std::span<const Value> stand_ins,
                                   std::span<const Value> outputs) const {
  std::unordered_set<Value> varying(stand_ins.begin(), stand_ins.end());
  std::vector<Value> members;
  for (const Value value : needed_for(outputs)) {
    if (std::ranges::none_of(value.inputs(), [&](Value input) { return varying.contains(input); }))
      continue;
    varying.insert(value);
    members.push_back(value);
  }
  return add(std::move(op), std::move(given), stand_ins, members, outputs);
}

}  // namespace ferrule::ops
