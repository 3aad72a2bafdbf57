#include "compiler/host/emit/cycle_count.h"

#include <llvm/CodeGen/MachineBlockFrequencyInfo.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSchedule.h>
#include <llvm/IR/GlobalValue.h>

#include <algorithm>
#include <vector>

namespace ferrule::host {
namespace {

using llvm::MachineInstr;
using Instructions = std::vector<const MachineInstr*>;

/// An assumption, for a function of libm or libgcc.
constexpr double library_call_cycles = 50;

/// The cycles for which the busiest of the CPU's units, or its decoder, is needed.
double throughput_bound(const Instructions& block, const llvm::TargetSchedModel& model) {
  std::vector<double> busy(model.getNumProcResourceKinds() + 1);
  for (const MachineInstr* instruction : block) {
    busy.back() += static_cast<double>(model.getNumMicroOps(instruction)) / model.getIssueWidth();
    if (!model.hasInstrSchedModel()) continue;
    const llvm::MCSchedClassDesc* kind = model.resolveSchedClass(instruction);
    if (!kind->isValid()) continue;
    for (const auto& use :
         llvm::make_range(model.getWriteProcResBegin(kind), model.getWriteProcResEnd(kind))) {
      busy[use.ProcResourceIdx] +=
          static_cast<double>(use.ReleaseAtCycle) /
          std::max(model.getProcResource(use.ProcResourceIdx)->NumUnits, 1U);
    }
  }
  return std::ranges::max(busy);
}

/// The cycles that each repetition of the block adds because instructions wait for their operands.
/// In an in-order CPU, one that waits holds up all that follow it.
double latency_bound(const Instructions& block, const llvm::TargetSchedModel& model,
                     const llvm::TargetRegisterInfo& registers) {
  struct Write {
    const MachineInstr* instruction = nullptr;
    unsigned operand = 0;
    double start = 0;
  };
  llvm::DenseMap<unsigned, Write> writes;  // By register unit.
  const bool is_in_order = !model.getMCSchedModel()->isOutOfOrder();
  double next_issue = 0, latest = 0;
  const auto repeat = [&] {
    for (const MachineInstr* instruction : block) {
      double start = next_issue;
      for (const llvm::MachineOperand& use : instruction->all_uses()) {
        if (!use.getReg() || use.isUndef()) continue;
        for (const unsigned unit : registers.regunits(use.getReg())) {
          const Write write = writes.lookup(unit);
          if (write.instruction == nullptr) continue;
          start = std::max(
              start, write.start + model.computeOperandLatency(write.instruction, write.operand,
                                                               instruction, use.getOperandNo()));
        }
      }
      for (const llvm::MachineOperand& result : instruction->all_defs()) {
        if (!result.getReg()) continue;
        for (const unsigned unit : registers.regunits(result.getReg()))
          writes[unit] = {instruction, result.getOperandNo(), start};
      }
      if (is_in_order) next_issue = start + throughput_bound({instruction}, model);
      latest = std::max(latest, start);
    }
    return latest;
  };
  const double first = repeat();
  return repeat() - first;
}

class CycleCounter final : public llvm::MachineFunctionPass {
 public:
  explicit CycleCounter(CycleCounts& counts) : MachineFunctionPass(identity()), counts_(counts) {}

  llvm::StringRef getPassName() const override { return "Count cycles"; }

  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override {
    usage.setPreservesAll();
    usage.addRequired<llvm::MachineBlockFrequencyInfoWrapperPass>();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(llvm::MachineFunction& function) override {
    const auto& frequencies = getAnalysis<llvm::MachineBlockFrequencyInfoWrapperPass>().getMBFI();
    llvm::TargetSchedModel model;
    model.init(&function.getSubtarget());
    const std::string name = function.getName().str();
    for (const llvm::MachineBasicBlock& block : function) {
      const double frequency = frequencies.getBlockFreqRelativeToEntryBlock(&block);
      Instructions instructions;
      for (const MachineInstr& instruction : block.instrs()) {
        if (instruction.isMetaInstruction() || instruction.isBundle()) continue;
        instructions.push_back(&instruction);
        if (instruction.isCall()) counts_.calls[name][callee_of(instruction)] += frequency;
      }
      // An out-of-order CPU hides the waits of all but a chain that runs round a loop.
      const bool waits = !model.getMCSchedModel()->isOutOfOrder() || block.isSuccessor(&block);
      counts_.own[name] +=
          frequency * std::max(throughput_bound(instructions, model),
                               waits ? latency_bound(instructions, model,
                                                     *function.getSubtarget().getRegisterInfo())
                                     : 0);
    }
    return false;
  }

 private:
  /// LLVM knows a kind of pass by an address, and never writes there.
  static char& identity() {
    static char address = 0;
    return address;
  }

  /// Empty unless the module names it.
  static std::string callee_of(const MachineInstr& call) {
    for (const llvm::MachineOperand& operand : call.operands()) {
      if (operand.isGlobal()) return operand.getGlobal()->getName().str();
    }
    return {};
  }

  CycleCounts& counts_;
};

}  // namespace

double CycleCounts::of(const std::string& function) const {
  if (!own.contains(function)) return library_call_cycles;
  double cycles = own.at(function);
  if (!calls.contains(function)) return cycles;
  for (const auto& [callee, count] : calls.at(function)) cycles += count * of(callee);
  return cycles;
}

llvm::Pass* make_cycle_counter(CycleCounts& counts) { return new CycleCounter(counts); }

}  // namespace ferrule::host
