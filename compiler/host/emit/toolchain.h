// From an LLVM module to a shared object, in this process and without a sysroot.
#pragma once

#include <memory>
#include <string>

#include "base/file.h"
#include "compiler/host/cpu_model.h"
#include "compiler/host/emit/cycle_count.h"

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
}  // namespace llvm

namespace ferrule::host {

/// One module for one CPU. Several threads may each use their own at once.
class Toolchain {
 public:
  explicit Toolchain(const CpuModel& cpu);
  ~Toolchain();

  /// Empty at first. Its builders must not throw through LLVM.
  llvm::Module& module() { return *module_; }

  /// Each of these optimises and uses up the module.
  std::string assembly();
  Bytes shared_object();

  /// Of the code that one of those gave.
  const CycleCounts& cycles() const { return cycles_; }

 private:
  CpuModel cpu_;
  std::unique_ptr<llvm::TargetMachine> machine_;
  std::unique_ptr<llvm::LLVMContext> context_;
  std::unique_ptr<llvm::Module> module_;
  CycleCounts cycles_;
};

}  // namespace ferrule::host
