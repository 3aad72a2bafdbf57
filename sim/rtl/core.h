#pragma once

#include <memory>

#include "hw/isa/hardware.h"
#include "sim/rtl/plugin_abi.h"
#include "sim/rtl/rtl.h"

namespace ferrule::sim {

/// One instance of the Verilated core, from the plugin for its hardware.
class Core {
 public:
  Core(const isa::Hardware& hardware, const RtlOptions& options);

  /// One cycle. Throws a device `Error` if an assertion fails.
  void tick(const CoreInputs& inputs) {
    if (const char* failure = plugin_.tick(instance_.get(), &inputs, &outputs_)) report(failure);
  }

  /// Starts an FST file, or for null ends it. The options must have asked for a wave.
  void record(const char* path) { plugin_.record(instance_.get(), path); }

  const CoreOutputs& outputs() const { return outputs_; }

 private:
  [[noreturn]] static void report(const char* failure);

  const Plugin& plugin_;
  std::unique_ptr<void, void (*)(void*)> instance_;
  CoreOutputs outputs_{};
};

}  // namespace ferrule::sim
