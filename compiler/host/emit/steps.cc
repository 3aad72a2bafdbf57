#include "compiler/host/emit/steps.h"

#include <algorithm>

#include "compiler/host/emit/abi.h"
#include "compiler/host/emit/functions.h"
#include "compiler/host/emit/scope.h"
#include "compiler/host/emit/tasks.h"

namespace ferrule::host {
namespace {

using llvm::Value;

/// Writes one step. Its kernels find their arrays through a table of regions: the constants, then
/// each input, each output and each cell of scratch.
class StepWriter {
 public:
  StepWriter(llvm::Module& module, const StepPlan& step)
      : step_(step),
        b_(module, step.name, llvm::Type::getInt32Ty(module.getContext()),
           {llvm::PointerType::getUnqual(module.getContext())}),
        scope_(b_),
        call_(b_.parameter(0)),
        regions_(
            b_.local_array(b_.getPtrTy(), region_of({Storage::scratch, std::ssize(step.cells)}))),
        cell_offsets_(b_.local_array(b_.getInt64Ty(), std::ssize(step.cells))) {
    b_.function()->setLinkage(llvm::Function::ExternalLinkage);
  }

  void write(std::span<const ir::Symbol> symbols, std::span<llvm::Function* const> kernels) {
    set_region({Storage::constant}, read_member(b_, call_, offsetof(HostCall, constants)));
    read_inputs(symbols);
    for (const Phase& phase : step_.phases) {
      probe(phase, symbols);
      check_guards(phase);
      grow_scratch(phase.cell_count);
      if (&phase == &step_.phases.back()) allocate_outputs();
      run(phase.launches, kernels);
    }
    b_.CreateRet(b_.getInt32(0));
  }

 private:
  std::int64_t region_of(const Argument& argument) const {
    switch (argument.storage) {
      case Storage::constant: return 0;
      case Storage::input: return 1 + argument.position;
      case Storage::output: return 1 + step_.input_count + argument.position;
      case Storage::scratch: break;
    }
    return 1 + step_.input_count + std::ssize(step_.outputs) + argument.position;
  }

  void set_region(const Argument& argument, Value* start) {
    b_.write(start, regions_, region_of(argument));
  }

  Value* input_member(std::int64_t input, std::size_t offset) {
    return read_member(b_, read_member(b_, call_, offsetof(HostCall, inputs)),
                       input * sizeof(HostTensor) + offset);
  }

  void read_inputs(std::span<const ir::Symbol> symbols) {
    for (std::int64_t i = 0; i < step_.input_count; ++i) {
      set_region({Storage::input, i}, input_member(i, offsetof(HostTensor, data)));
    }
    for (std::int64_t i = 0; const ir::Symbol& symbol : symbols) {
      scope_.bind(symbol, b_.read(b_.getInt64Ty(), symbol_values(), i++));
    }
    for (const auto& [symbol, input, axis] : step_.measurements) {
      Value* shape = input_member(input, offsetof(HostTensor, shape));
      set_symbol(symbol, b_.read(b_.getInt64Ty(), shape, axis), symbols);
    }
  }

  Value* symbol_values() { return read_member(b_, call_, offsetof(HostCall, symbols)); }

  /// Also for kernels and later steps, if it is among `shared`.
  void set_symbol(const ir::Symbol& symbol, Value* value, std::span<const ir::Symbol> shared) {
    scope_.bind(symbol, value);
    const auto found = std::ranges::find(shared, symbol);
    if (found != shared.end()) b_.write(value, symbol_values(), found - shared.begin());
  }

  void probe(const Phase& phase, std::span<const ir::Symbol> shared) {
    for (const ir::Symbol& symbol : phase.symbols) {
      Value* region = b_.read(b_.getPtrTy(), regions_, region_of(phase.probed));
      Value* address = b_.CreatePtrAdd(region, b_.index(phase.probed.offset_bytes));
      set_symbol(symbol, b_.CreateLoad(b_.getInt64Ty(), address), shared);
    }
  }

  void check_guards(const Phase& phase) {
    for (const ir::Guard& guard : phase.guards) {
      Value* overflow = b_.getFalse();
      Value* left = scope_.emit(guard.condition.left, &overflow);
      Value* right = scope_.emit(guard.condition.right, &overflow);
      const bool is_equality = guard.condition.relation == ir::Condition::Relation::equal;
      Value* fails = is_equality ? b_.CreateICmpNE(left, right) : b_.CreateICmpSGT(left, right);
      b_.return_if(b_.CreateOr(overflow, fails), b_.getInt32(++guard_count_));
    }
  }

  void out_of_memory_if(Value* condition) {
    b_.return_if(condition, b_.getInt32(host_out_of_memory));
  }

  void grow_scratch(std::size_t cell_count) {
    if (cell_count <= cell_count_) return;
    constexpr auto alignment = static_cast<std::int64_t>(Tensor::alignment_bytes);
    Value* overflow = b_.getFalse();
    for (; cell_count_ < cell_count; ++cell_count_) {
      Value* largest = b_.index(0);
      for (const ir::Dim& size : step_.cells[cell_count_]) {
        largest = emit_function(b_, ir::Function::maximum, DType::int64,
                                {largest, scope_.emit(size + (alignment - 1), &overflow)});
      }
      b_.write(scratch_bytes_, cell_offsets_, static_cast<std::int64_t>(cell_count_));
      scratch_bytes_ =
          add_indices(b_, scratch_bytes_, b_.CreateAnd(largest, b_.index(-alignment)), &overflow);
    }
    out_of_memory_if(overflow);
    Value* scratch =
        call_back(b_, call_, offsetof(HostCall, allocate_scratch), b_.getPtrTy(), {scratch_bytes_});
    out_of_memory_if(b_.CreateIsNull(scratch));

    // The earlier cells may have moved too.
    Value* cells = b_.CreateGEP(b_.getPtrTy(), regions_, b_.index(region_of({Storage::scratch})));
    b_.loop(b_.index(0), b_.index(static_cast<std::int64_t>(cell_count)), 1, [&](Value* cell) {
      Value* offset =
          b_.CreateLoad(b_.getInt64Ty(), b_.CreateGEP(b_.getInt64Ty(), cell_offsets_, cell));
      Value* start = b_.CreatePtrAdd(scratch, offset);
      b_.CreateStore(start, b_.CreateGEP(b_.getPtrTy(), cells, cell));
    });
  }

  void allocate_outputs() {
    Value* shape = b_.local_array(b_.getInt64Ty(), max_rank);
    for (std::int32_t i = 0; const ir::Type& type : step_.outputs) {
      Value* overflow = b_.getFalse();
      for (std::int64_t axis = 0; axis < type.rank(); ++axis) {
        b_.write(scope_.emit(type.dim(axis), &overflow), shape, axis);
      }
      out_of_memory_if(overflow);
      Value* data = call_back(b_, call_, offsetof(HostCall, allocate_output), b_.getPtrTy(),
                              {b_.getInt32(i), shape, b_.getInt32(type.rank())});
      out_of_memory_if(b_.CreateIsNull(data));
      set_region({Storage::output, i++}, data);
    }
  }

  /// Loops over a table, since LLVM would take kilobytes of memory for each call.
  void run(const std::vector<Launch>& launches, std::span<llvm::Function* const> kernels) {
    if (launches.empty()) return;
    std::vector<llvm::Constant*> entries;
    for (const Launch& launch : launches) {
      entries.push_back(kernels[launch.kernel]);
      entries.push_back(list_places(launch));
    }
    llvm::Type* pointer = b_.getPtrTy();
    Value* table =
        add_table("launches",
                  llvm::ConstantArray::get(llvm::ArrayType::get(pointer, entries.size()), entries));
    b_.loop(b_.index(0), b_.index(std::ssize(entries)), 2, [&](Value* position) {
      Value* entry = b_.CreateGEP(pointer, table, position);
      Value* kernel = b_.read(pointer, entry, 0);
      b_.CreateCall(kernels.front()->getFunctionType(), kernel,
                    {call_, regions_, b_.read(pointer, entry, 1)});
    });
  }

  llvm::Constant* list_places(const Launch& launch) {
    std::vector<std::int64_t> places;
    for (const Argument& argument : launch.arguments) {
      places.push_back(region_of(argument));
      places.push_back(argument.offset_bytes);
    }
    return add_table("places", llvm::ConstantDataArray::get(b_.getContext(), places));
  }

  llvm::Constant* add_table(const char* name, llvm::Constant* contents) {
    return new llvm::GlobalVariable(b_.module(), contents->getType(), true,
                                    llvm::GlobalValue::PrivateLinkage, contents, name);
  }

  const StepPlan& step_;
  Builder b_;
  Scope scope_;
  Value* call_;
  Value* regions_;
  Value* cell_offsets_;                 ///< An array of each cell's offset in scratch.
  std::size_t cell_count_ = 0;          ///< That have an offset so far.
  Value* scratch_bytes_ = b_.index(0);  ///< That those take.
  std::int32_t guard_count_ = 0;
};

}  // namespace

void emit_plan(llvm::Module& module, const Plan& plan, const CpuModel& cpu) {
  std::vector<llvm::Function*> kernels;
  kernels.reserve(plan.kernels.size());
  for (const Kernel& kernel : plan.kernels) {
    kernels.push_back(
        emit_kernel(module, fmt::format("kernel{}", kernels.size()), kernel, cpu, plan.symbols));
  }
  for (const StepPlan& step : plan.steps) StepWriter(module, step).write(plan.symbols, kernels);
}

}  // namespace ferrule::host
