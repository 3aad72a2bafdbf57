// Contiguous, cached memory for the core, from whichever kernel driver the board has.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "driver/linux/kernel.h"
#include "driver/platform.h"

namespace ferrule::board {

/// Outlives its memory, which any thread may synchronise and free. A process may have several,
/// whose memory never overlaps, provided that they allocate during an `Ownership::Turn`.
class DmaAllocator {
 public:
  virtual ~DmaAllocator() = default;

  /// Such as "zocl at /dev/dri/renderD128".
  virtual std::string name() const = 0;

  /// No allocation can be larger just now.
  virtual std::int64_t available_bytes() = 0;

  /// As `Platform::allocate`.
  virtual std::unique_ptr<driver::DmaMemory> allocate(std::int64_t size_bytes) = 0;

 protected:
  [[noreturn]] void fail_to_allocate(std::int64_t size_bytes, std::string_view remedy);
};

/// Null if the board lacks that driver. The kernel outlives the result.
std::unique_ptr<DmaAllocator> open_zocl(Kernel& kernel);
std::unique_ptr<DmaAllocator> open_udmabuf(Kernel& kernel);

/// Likewise, but throws if there is a heap whose memory this CPU can't keep coherent.
std::unique_ptr<DmaAllocator> open_dma_heap(Kernel& kernel);

/// The first of those three. Throws, with the remedy, if there is none.
std::unique_ptr<DmaAllocator> open_dma(Kernel& kernel);

/// The free pages, contiguous or not, of the kernel's contiguous memory allocator (CMA).
std::int64_t free_cma_bytes(Kernel& kernel);

inline constexpr std::string_view cma_remedy = "boot with a larger pool, such as cma=256M";
inline constexpr std::string_view dma_module_remedy =
    "load a driver with `modprobe zocl`, which needs an xlnx,zocl node in the device tree and on "
    "Kria's Ubuntu `apt install xrt-dkms`, or with `modprobe u-dma-buf udmabuf0=67108864`";

}  // namespace ferrule::board
