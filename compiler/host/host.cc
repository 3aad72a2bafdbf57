#include "compiler/host/host.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/host/emit/chunks.h"
#include "compiler/host/emit/steps.h"
#include "compiler/host/emit/toolchain.h"
#include "compiler/host/plan/plan.h"
#include "compiler/host/plan/traffic.h"

namespace ferrule::host {
namespace {

Port make_port(const std::string& name, const ir::Type& type, Slot slot) {
  Port port{name, type.dtype, {}, slot};
  for (const ir::Dim& extent : type.shape) {
    const ir::Range range = extent.range();
    port.shape.push_back({extent.is_static() ? "" : ir::to_string(extent),
                          std::max<std::int64_t>(range.min, 0), range.max});
  }
  return port;
}

/// A kernel takes as long as its instructions or its memory traffic, whichever is slower.
std::vector<double> estimate_seconds(const Plan& plan, const CycleCounts& cycles,
                                     const CpuModel& cpu) {
  constexpr double launch_cycles = 100;
  const HostTiming speed = cpu.timing();
  std::vector<double> of_kernels;
  for (const Kernel& kernel : plan.kernels) {
    const double work = launch_cycles + cycles.of(chunks_name(of_kernels.size()));
    of_kernels.push_back(
        std::max(work / (speed.clock_mhz * 1e6),
                 count_traffic_bytes(kernel, plan.longest) / speed.bytes_per_second));
  }
  std::vector<double> of_steps;
  for (const StepPlan& step : plan.steps) {
    double& seconds = of_steps.emplace_back();
    for (const Phase& phase : step.phases) {
      for (const Launch& launch : phase.launches) seconds += of_kernels[launch.kernel];
    }
    // Sizes without a bound can be absurd, and a bundle holds no infinity.
    seconds = std::fmin(seconds, std::numeric_limits<float>::max());
  }
  return of_steps;
}

}  // namespace

Compiled compile(std::span<const ir::Graph> graphs, std::span<const CpuModel> cpus,
                 const std::set<ir::Symbol>& longest) {
  Plan plan = make_plan(graphs);
  plan.longest = longest;
  Compiled compiled{{}, plan.constants, std::ssize(plan.symbols)};
  for (const CpuModel& cpu : cpus) {
    Toolchain toolchain(cpu);
    emit_plan(toolchain.module(), plan, cpu);
    compiled.hosts.push_back(cpu.code(toolchain.shared_object()));
    compiled.seconds.push_back(estimate_seconds(plan, toolchain.cycles(), cpu));
  }
  for (const StepPlan& planned : plan.steps) {
    HostStep& step = compiled.steps.emplace_back(HostStep{planned.name});
    for (const ir::Type& type : planned.outputs) step.output_dtypes.push_back(type.dtype);
    for (const Phase& phase : planned.phases) {
      for (const ir::Guard& guard : phase.guards) step.failures.push_back(guard.message);
    }
  }
  return compiled;
}

std::vector<Port> input_ports(const ir::Graph& graph) {
  std::vector<Port> ports;
  for (const ir::Value input : graph.inputs()) {
    ports.push_back(
        make_port(ir::match<ir::Input>(input)->op.label, input.type(), std::ssize(ports)));
  }
  return ports;
}

std::vector<Port> output_ports(const ir::Graph& graph) {
  std::vector<Port> ports;
  Slot slot = std::ssize(graph.inputs());
  for (const ir::Output& output : graph.outputs()) {
    ports.push_back(make_port(output.label, output.value.type(), slot++));
  }
  return ports;
}

Bundle make_bundle(const ir::Graph& graph, const std::vector<CpuModel>& cpus) {
  Compiled compiled = compile({&graph, 1}, cpus);
  Bundle bundle{.target = "cpu",
                .inputs = input_ports(graph),
                .outputs = output_ports(graph),
                .hosts = std::move(compiled.hosts),
                .host_constants = compiled.constants,
                .symbol_count = compiled.symbol_count};
  HostStep& step = compiled.steps.front();
  for (const Port& port : bundle.inputs) step.inputs.push_back(port.slot);
  for (const Port& port : bundle.outputs) step.outputs.push_back(port.slot);
  bundle.steps.emplace_back(std::move(step));
  return bundle;
}

std::string assembly(const ir::Graph& graph, const CpuModel& cpu) {
  Toolchain toolchain(cpu);
  emit_plan(toolchain.module(), make_plan({&graph, 1}), cpu);
  return toolchain.assembly();
}

}  // namespace ferrule::host
