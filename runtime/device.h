// Somewhere that bundles run.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "hw/isa/registers.h"
#include "runtime/bundle.h"
#include "runtime/profile.h"
#include "runtime/run_queue.h"
#include "runtime/shared_aperture.h"
#include "runtime/tensor.h"

namespace ferrule {

/// A loaded bundle, for one thread at a time.
class Session {
 public:
  virtual ~Session() = default;

  /// One inference. Refuses inputs that don't match the bundle's ports. The span lasts until the
  /// next run; a copy of one of its tensors keeps its values. A run that is refused leaves the
  /// states as they were.
  virtual std::span<const Tensor> run(std::span<const Tensor> inputs) = 0;

  /// For runs that overlap. While any is pending, `run` and `reset` are refused, and the functions
  /// after them mustn't be called.
  virtual RunQueue& queue() = 0;

  /// A tensor for each input, to be `reset`, filled and given to `run`. Where a job reads an input
  /// as it is, its elements then lie in the device's memory, and the run overwrites them. They
  /// mustn't be submitted, or written while a run is pending.
  virtual std::vector<Tensor> make_inputs() = 0;

  /// Gives the bundle's states their first values. After a device's failure, a bundle that has any
  /// runs only once this has been called.
  virtual void reset() = 0;

  /// Whether a state has outgrown its range, so that runs are refused until a reset.
  virtual bool is_full() const = 0;

  /// Summed over the last `run`'s jobs, where hardware or RTL counted them.
  virtual std::optional<isa::Counters> counters() const = 0;

  /// Of the last `run`. Empty unless the session's options asked for it.
  virtual Profile profile() const = 0;
};

struct SessionOptions {
  int threads = 1;  ///< For host code.
  bool profile = false;

  /// One bundle's index, through which its sessions with the same `device` share their weights. It
  /// is used only while loading. A server has its own.
  ApertureIndex* apertures = nullptr;
  std::string device;
};

class Device {
 public:
  virtual ~Device() = default;

  /// Refuses a bundle for other hardware or another CPU. The session may outlive this device.
  virtual std::unique_ptr<Session> load(std::shared_ptr<const Bundle> bundle,
                                        const SessionOptions& options) = 0;
};

}  // namespace ferrule
