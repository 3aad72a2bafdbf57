#include "compiler/host/emit/toolchain.h"

#include <lld/Common/Driver.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "base/descriptor.h"
#include "base/error.h"

LLD_HAS_DRIVER(elf)

namespace ferrule::host {
namespace {

/// The code arrives vectorised and tiled, so it needs only cleaning up and hoisting.
constexpr const char* passes =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),early-"
    "cse)";

/// Guards LLVM's own global state. LLD runs one link at a time, and while it does it rewrites the
/// options and the list of targets that code generation reads.
std::shared_mutex& llvm_mutex() {
  static std::shared_mutex mutex;
  return mutex;
}

std::string triple_of(const CpuModel& cpu) {
  // Without all four parts, ARMv7 code would pass floats in integer registers.
  return fmt::format("{}-unknown-linux-gnu{}", cpu.architecture,
                     cpu.architecture == "armv7" ? "eabihf" : "");
}

/// Where the loader finds what generated code calls: memcpy, mathematics and long division.
std::vector<std::string> needed_libraries(const CpuModel& cpu) {
  std::vector<std::string> names = {"libc.so.6", "libm.so.6"};
  if (cpu.architecture == "armv7") names.emplace_back("libgcc_s.so.1");
  return names;
}

std::unique_ptr<llvm::TargetMachine> make_machine(const CpuModel& cpu) {
  const std::unique_lock lock(llvm_mutex());
  llvm::InitializeAllTargetInfos();
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  llvm::InitializeAllAsmPrinters();

  const std::string triple = triple_of(cpu);
  // NEON is optional on a Cortex-A9, so its name doesn't imply it.
  const char* features = cpu.architecture == "armv7" ? "+neon" : "";
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
  invariant(target != nullptr, problem);
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, cpu.name, features, llvm::TargetOptions(), llvm::Reloc::PIC_));
}

std::unique_ptr<llvm::Module> make_module(llvm::LLVMContext& context,
                                          const llvm::TargetMachine& machine) {
  auto module = std::make_unique<llvm::Module>("ferrule", context);
  module->setTargetTriple(machine.getTargetTriple().str());
  module->setDataLayout(machine.createDataLayout());
  return module;
}

Bytes generate(llvm::Module& module, llvm::TargetMachine& machine, llvm::CodeGenFileType kind,
               CycleCounts& counts) {
  const std::shared_lock lock(llvm_mutex());
  auto* const handle = reinterpret_cast<LLVMTargetMachineRef>(&machine);
  LLVMVerifyModule(llvm::wrap(&module), LLVMAbortProcessAction, nullptr);

  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  invariant(LLVMRunPasses(llvm::wrap(&module), passes, handle, options) == nullptr,
            "LLVM knows each pass");
  LLVMDisposePassBuilderOptions(options);

  // These are the steps of `addPassesToEmitFile`, with one more before the code is written.
  auto& generator = static_cast<llvm::LLVMTargetMachine&>(machine);
  llvm::SmallString<0> file;
  llvm::raw_svector_ostream stream(file);
  llvm::legacy::PassManager manager;
  llvm::TargetPassConfig* configuration = generator.createPassConfig(manager);
  configuration->setDisableVerify(true);
  manager.add(configuration);
  // ARMv7's later passes make a loop's exit a conditional return, and it then seems never to end.
  const bool counts_early = machine.getTargetTriple().isARM();
  if (counts_early)
    configuration->insertPass(&llvm::ExpandPostRAPseudosID, make_cycle_counter(counts));
  auto* functions = new llvm::MachineModuleInfoWrapperPass(&generator);
  manager.add(functions);
  invariant(!configuration->addISelPasses(), "LLVM can select instructions");
  configuration->addMachinePasses();
  configuration->setInitialized();
  if (!counts_early) manager.add(make_cycle_counter(counts));
  invariant(
      !generator.addAsmPrinter(manager, stream, nullptr, kind, functions->getMMI().getContext()),
      "LLVM can write this kind of file");
  manager.add(llvm::createFreeMachineFunctionPass());
  manager.run(module);
  const auto bytes = std::as_bytes(std::span(file));
  return {bytes.begin(), bytes.end()};
}

/// LLD reads and writes only files. Their folder's name doesn't reach its output.
class LinkFolder {
 public:
  LinkFolder() {
    const char* chosen = std::getenv("TMPDIR");
    const std::filesystem::path parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
    path_ = std::filesystem::absolute(parent / "ferrule-link-XXXXXX");
    if (mkdtemp(path_.data()) == nullptr) {
      fail("can't link host code in {}: {}; set TMPDIR to a folder that can be written",
           parent.string(), describe_errno());
    }
  }
  LinkFolder(const LinkFolder&) = delete;
  LinkFolder& operator=(const LinkFolder&) = delete;
  ~LinkFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  /// Links `object` against `libraries` as `name`, and gives the result's path.
  std::string link(const std::string& name, const Bytes& object,
                   const std::vector<std::string>& libraries = {}) const {
    const std::string output = path_ + "/" + name;
    const std::string input = output + ".o";
    write_file(input, object);
    std::vector<const char*> arguments = {"ld.lld",     "--shared", "--threads=1",  "--soname",
                                          name.c_str(), "-o",       output.c_str(), input.c_str()};
    for (const std::string& library : libraries) arguments.push_back(library.c_str());

    std::string messages;
    llvm::raw_string_ostream stream(messages);
    const std::unique_lock lock(llvm_mutex());
    const lld::Result result =
        lld::lldMain(arguments, stream, stream, {{lld::Gnu, &lld::elf::link}});
    invariant(result.canRunAgain, messages);
    require(result.retCode == 0, "can't link host code: {}", messages);
    return output;
  }

 private:
  DeferredSignals deferred_;  ///< So that Ctrl-C doesn't leave the folder behind.
  std::string path_;
};

}  // namespace

Toolchain::Toolchain(const CpuModel& cpu)
    : cpu_(cpu),
      machine_(make_machine(cpu)),
      context_(std::make_unique<llvm::LLVMContext>()),
      module_(make_module(*context_, *machine_)) {}

Toolchain::~Toolchain() = default;

std::string Toolchain::assembly() {
  const Bytes text = generate(*module_, *machine_, llvm::CodeGenFileType::AssemblyFile, cycles_);
  return {reinterpret_cast<const char*>(text.data()), text.size()};
}

Bytes Toolchain::shared_object() {
  const Bytes object = generate(*module_, *machine_, llvm::CodeGenFileType::ObjectFile, cycles_);

  // Empty libraries of the right names are enough to record the dependencies.
  const Bytes nothing = generate(*make_module(*context_, *machine_), *machine_,
                                 llvm::CodeGenFileType::ObjectFile, cycles_);
  const LinkFolder folder;
  std::vector<std::string> libraries;
  for (const std::string& name : needed_libraries(cpu_)) {
    libraries.push_back(folder.link(name, nothing));
  }
  return read_file(folder.link("ferrule-host.so", object, libraries));
}

}  // namespace ferrule::host
