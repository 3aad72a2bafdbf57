// The FPGA of the machine that this runs on.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/check.h"
#include "driver/driver.h"
#include "driver/linux/kernel.h"
#include "hw/isa/hardware.h"
#include "runtime/accelerator.h"

namespace ferrule::board {

/// Sole ownership of the board among all processes, until this goes or its process ends.
class Ownership {
 public:
  /// Throws if this machine is no board, or if another has it, naming that process.
  explicit Ownership(std::shared_ptr<Kernel> kernel);

  Kernel& kernel() const { return *kernel_; }

 private:
  std::shared_ptr<Kernel> kernel_;
  std::unique_ptr<File> lock_;
};

struct BoardOptions {
  driver::Options driver;

  /// How long the kernel may take to load the drivers that an overlay calls for.
  std::chrono::milliseconds overlay_timeout = std::chrono::seconds(5);
};

/// Owns the board, which may hold no bitstream yet. Any thread may use it.
class Board {
 public:
  explicit Board(std::shared_ptr<Kernel> kernel, const BoardOptions& options = {});

  /// The core, which all callers share: threads take turns. It may outlive this object, and keeps
  /// the board owned. Throws, with the remedy, if a prerequisite is missing.
  std::shared_ptr<Accelerator> accelerator();

  /// As `check_prerequisites`, without the probes that would disturb a job while anyone holds the
  /// accelerator.
  std::vector<Check> check(std::optional<double> limit_mhz);

  /// Loads a .bit or .bin file with a core of this hardware, sets the clock and ports to suit it,
  /// and says in one line what it did. Refuses while anyone holds the accelerator.
  std::string program(std::span<const std::byte> bitstream_file, const isa::Hardware& hardware,
                      double clock_mhz);

 private:
  std::shared_ptr<const Ownership> ownership_;
  BoardOptions options_;
  std::mutex mutex_;
  std::weak_ptr<Accelerator> accelerator_;
};

}  // namespace ferrule::board
