#include "compiler/generate.h"

#include <algorithm>
#include <set>

#include "base/arithmetic.h"
#include "base/letter_case.h"
#include "base/overloaded.h"
#include "compiler/accel/assemble.h"
#include "compiler/accel/search.h"
#include "compiler/host/host.h"
#include "compiler/ir/analysis.h"
#include "compiler/ir/text.h"
#include "compiler/place/layers.h"
#include "compiler/place/partition.h"
#include "compiler/states.h"
#include "runtime/listing.h"

namespace ferrule {
namespace {

std::vector<Port> in_slots(std::vector<Port> ports, const std::vector<Slot>& slots) {
  for (std::size_t i = 0; i < ports.size(); ++i) ports[i].slot = slots[i];
  return ports;
}

std::vector<JobPort> at_addresses(std::vector<JobPort> ports,
                                  const std::vector<std::int64_t>& addresses) {
  for (std::size_t i = 0; i < ports.size(); ++i) ports[i].address = addresses[i];
  return ports;
}

/// Also gives the job's layers their tilings and costs. One that runs as several has the first's
/// tiling.
JobStep make_step(const place::JobPart& part, const accel::AssembledJob& job,
                  place::LayerList& list) {
  const auto listed = [&](std::size_t task) { return list.of_value[part.results[task].id()]; };
  const std::int64_t runs = ir::nominal(part.runs);
  const auto add_runs = [&](std::int64_t& total, std::int64_t each) {
    total = checked_add(total, checked_multiply(each, runs));
  };
  for (std::size_t i = 0; i < part.results.size(); ++i) {
    Layer& layer = list.layers[listed(i)];
    if (layer.tiling.empty()) layer.tiling = job.tilings[i];
    add_runs(layer.estimated_cycles, job.costs[i].cycles);
    add_runs(layer.read_bytes, job.costs[i].read_bytes);
    add_runs(layer.written_bytes, job.costs[i].written_bytes);
  }
  JobStep step{job.program, at_addresses(part.inputs, job.input_addresses),
               at_addresses(part.outputs, job.output_addresses)};
  step.lengths = part.lengths;
  step.length_rules = job.length_rules;
  for (const std::int32_t task : job.task_of_instruction) {
    step.layer_of_instruction.push_back(listed(task));
  }
  return step;
}

std::string print_all(std::span<const ir::Graph> graphs) {
  std::string text;
  for (std::size_t i = 0; i < graphs.size(); ++i) {
    text += fmt::format("# host step {}\n{}\n", i, print(graphs[i], ir::Weights::elided));
  }
  return text;
}

/// Writes the networks and schedules of `count` jobs once the last has come.
accel::OnScheduled dumping(const Dump& dump, std::size_t count) {
  if (!dump.is_wanted()) return {};
  return [&dump, count, networks = std::string(), schedules = std::string()](
             std::size_t job, std::string_view network, std::string_view schedule) mutable {
    networks += fmt::format("# job {}\n{}\n", job, network);
    schedules += fmt::format("# job {}\n{}\n", job, schedule);
    if (job + 1 < count) return;
    dump.write(DumpStage::network, [&] { return networks; });
    dump.write(DumpStage::schedule, [&] { return schedules; });
  };
}

/// Leaves in `caches` those whose attention is in a job.
std::vector<place::Site> place_with(const ir::Graph& graph, const Target& target,
                                    const place::FloatReasons& float_reasons,
                                    std::span<const StateLink> states,
                                    std::vector<place::Cache>& caches) {
  for (;;) {
    std::vector<place::Site> sites =
        place::place(graph, target.hardware, float_reasons, states, caches);
    const auto is_on_host = [&](const place::Cache& cache) {
      return !sites[cache.attention.id()].stage.is_job();
    };
    if (std::erase_if(caches, is_on_host) == 0) return sites;
  }
}

/// The graph's ports, with the states apart from the others.
void set_ports(Bundle& bundle, const ir::Graph& graph, const place::Partition& partition,
               std::span<const StateLink> states, std::span<const place::Cache> caches) {
  const std::vector<Port> inputs = in_slots(host::input_ports(graph), partition.inputs);
  const std::vector<Port> outputs = in_slots(host::output_ports(graph), partition.outputs);
  for (const StateLink& link : states) {
    State& state = bundle.states.emplace_back(State{inputs[link.input], outputs[link.output]});
    if (!find_by_input(caches, link.input)) continue;
    for (Port* port : {&state.input, &state.output}) port->shape = {port->shape[1], {}};
  }
  bundle.inputs = without_states(inputs, states, &StateLink::input);
  bundle.outputs = without_states(outputs, states, &StateLink::output);
}

/// The symbols that set the lengths of jobs, whose cycles are given at the longest.
std::set<ir::Symbol> lengths_in(const ir::Graph& graph, const place::Partition& partition) {
  std::set<ir::Symbol> lengths, batches;
  for (const auto& part : partition.parts) {
    const auto* job = std::get_if<place::JobPart>(&part);
    if (job == nullptr) continue;
    for (const ir::Symbol& symbol : symbols_of(job->runs)) batches.insert(symbol);
    if (!job->lengths) continue;
    for (const ir::Symbol& symbol : symbols_of(graph)) lengths.insert(symbol);
  }
  std::erase_if(lengths, [&](const ir::Symbol& symbol) {
    return batches.contains(symbol) || symbol.range.max == ir::Range::unbounded;
  });
  return lengths;
}

}  // namespace

Bundle generate(const ir::Graph& graph, const Target& target, std::span<const host::CpuModel> cpus,
                const GenerateOptions& options) {
  const auto& [progress, dump, float_reasons, widening_cycles, states] = options;
  std::vector<place::Cache> caches = place::find_caches(graph, states);
  const std::vector<place::Site> sites = place_with(graph, target, float_reasons, states, caches);
  dump.write(DumpStage::placed, [&] { return place::print(graph, sites); });
  place::Partition partition = place::partition(graph, sites, target.hardware, caches);
  place::LayerList list = place::list_layers(graph, sites);
  std::vector<ir::Graph> graphs;
  std::vector<accel::Network> networks;
  for (auto& part : partition.parts) {
    std::visit(Overloaded{[&](place::HostPart& host) { graphs.push_back(host.graph); },
                          [&](place::JobPart& job) { networks.push_back(std::move(job.network)); }},
               part);
  }

  dump.write(DumpStage::host, [&] { return print_all(graphs); });

  Bundle bundle{.target = target.name, .ir = print(graph, ir::Weights::elided)};
  set_ports(bundle, graph, partition, states, caches);
  accel::Assembly assembly;
  if (!networks.empty()) {
    progress("scheduling the accelerator", 0, 1);
    assembly = accel::assemble(networks, *target.hardware, dumping(dump, networks.size()));
    bundle.accelerator = {*target.hardware, target.clock_mhz, assembly.memory_bytes,
                          std::move(assembly.image)};
    progress("scheduling the accelerator", 1, 1);
  }
  progress("generating host code", 0, 1);
  host::Compiled compiled = host::compile(graphs, cpus, lengths_in(graph, partition));
  progress("generating host code", 1, 1);
  bundle.hosts = std::move(compiled.hosts);
  bundle.host_constants = std::move(compiled.constants);
  bundle.symbol_count = compiled.symbol_count;

  // The estimate is for the board's own CPU, if there is code for it.
  const auto own =
      std::ranges::find(cpus, lower_case(target.host.value_or("")), &host::CpuModel::name);
  const std::size_t timed = own != cpus.end() ? own - cpus.begin() : 0;
  bundle.host_timing = cpus[timed].timing();
  for (std::size_t i = 0; i < compiled.steps.size(); ++i)
    compiled.steps[i].estimated_seconds = compiled.seconds[timed][i];

  auto host_step = compiled.steps.begin();
  auto job = assembly.jobs.begin();
  for (const auto& part : partition.parts) {
    if (const auto* host = std::get_if<place::HostPart>(&part)) {
      host_step->inputs = host->inputs;
      host_step->outputs = host->outputs;
      bundle.steps.emplace_back(std::move(*host_step++));
    } else {
      bundle.steps.emplace_back(make_step(std::get<place::JobPart>(part), *job++, list));
    }
  }
  bundle.layers = std::move(list.layers);
  std::map<std::string, std::int64_t> unclaimed = widening_cycles;
  for (Layer& layer : bundle.layers) {
    const auto cost = unclaimed.find(layer.shown_name());
    if (layer.is_wide && cost != unclaimed.end())
      layer.widening_cycles = std::exchange(cost->second, 0);
  }
  dump.write(DumpStage::instructions, [&] { return list_instructions(bundle); });
  return bundle;
}

std::map<std::string, std::int64_t> estimate_layers(const ir::Graph& graph,
                                                    const isa::Hardware& hardware) {
  std::map<std::string, std::int64_t> cycles;
  try {
    const std::vector<place::Site> sites = place::place(graph, hardware);
    for (const auto& part : place::partition(graph, sites, hardware).parts) {
      const auto* job = std::get_if<place::JobPart>(&part);
      if (job == nullptr) continue;
      const std::vector<std::int64_t> tasks =
          accel::estimate_tasks(job->network, accel::best_schedule(job->network, hardware));
      for (std::size_t i = 0; i < tasks.size(); ++i) {
        cycles[sites[job->results[i].id()].fusion->main.location().shown()] +=
            tasks[i] * ir::nominal(job->runs);
      }
    }
  } catch (const Error&) {
    return {};
  }
  return cycles;
}

}  // namespace ferrule
