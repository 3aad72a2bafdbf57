// How many cycles machine code takes, by LLVM's scheduling model of its CPU.
#pragma once

#include <map>
#include <string>

namespace llvm {
class Pass;
}  // namespace llvm

namespace ferrule::host {

/// By the names of functions, for one call with all its data in the cache.
struct CycleCounts {
  std::map<std::string, double> own;
  std::map<std::string, std::map<std::string, double>> calls;  ///< How often it calls each other.

  /// With the functions that it calls.
  double of(const std::string& function) const;
};

/// A pass for the end of code generation, which fills in `counts`. It weighs each block of
/// instructions by how often the branch weights say that it runs. A pass manager must take it over.
llvm::Pass* make_cycle_counter(CycleCounts& counts);

}  // namespace ferrule::host
