// Moves tensors through an accelerator's aperture.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "runtime/accelerator.h"
#include "runtime/bundle.h"
#include "runtime/recorder.h"
#include "runtime/shared_aperture.h"

namespace ferrule {

/// Refuses an accelerator that the bundle wasn't compiled for.
std::shared_ptr<SharedAperture> load_weights(const Bundle& bundle,
                                             std::shared_ptr<Accelerator> accelerator);

/// Runs the jobs of a bundle, which must outlive it. Threads take turns.
class JobRunner {
 public:
  /// `aperture` is from `load_weights`.
  JobRunner(const Bundle& bundle, std::shared_ptr<SharedAperture> aperture);

  /// Zeroes the memory in which jobs may keep caches.
  void reset();

  /// A tensor whose elements will lie at the port, for as long as they fit. `run` then has nothing
  /// to copy.
  Tensor tensor_at(const JobPort& port);

  /// Says that host code may have written to these ports, though their jobs didn't run.
  void note_unsent(std::span<const JobPort* const> ports) { unsent_ = ports; }

  /// Reads and writes the step's entries of `slots`, and records each run of the job.
  void run(const JobStep& step, std::span<Tensor> slots, Recorder& recorder);

 private:
  /// The program of a step with rules, as the aperture has it.
  struct AdaptedProgram {
    Bytes instructions;
    Extents lengths;  ///< None before its first run.
  };

  void adapt(const JobStep& step, const Tensor& lengths);
  std::optional<isa::Counters> run_once(const JobStep& step);

  const Bundle& bundle_;
  SharedAperture::Tenant tenant_;
  DeviceMemory& aperture_ = tenant_.memory();
  std::int64_t image_bytes_;
  std::map<const JobStep*, AdaptedProgram> adapted_;
  std::span<const JobPort* const> unsent_;
  Extents shape_;  ///< Kept between runs for its capacity.
};

}  // namespace ferrule
