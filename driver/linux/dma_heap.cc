// Buffers from mainline Linux's contiguous DMA heap, which takes them from the kernel's CMA pool.
//
// A heap is meant to feed kernel drivers, so it leaves two things undone for a driver in user
// space. It doesn't tell a buffer's address, which is read from the page tables instead. And its
// DMA_BUF_IOCTL_SYNC maintains caches only for the devices that a kernel driver has attached. The
// core is never one of those, so the CPU's own instructions do that work.
//
// Checked against cma_heap.c, dma-heap.c, task_mmu.c and pagewalk.c in Linux 6.1 and 6.12.

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include "base/descriptor.h"
#include "base/error.h"
#include "driver/linux/dma.h"

namespace ferrule::board {
namespace {

/// `dma_heap_allocation_data`, whose header is newer than some boards' images.
struct HeapRequest {
  std::uint64_t size_bytes = 0;
  std::uint32_t descriptor = 0;
  std::uint32_t open_flags = O_RDWR | O_CLOEXEC;
  std::uint64_t heap_flags = 0;
};

[[noreturn]] void refuse_heap(std::string_view reason) {
  fail_device("the kernel's DMA heap can't be used, because {}; {}", reason, dma_module_remedy);
}

/// Throws unless the whole mapping is one run of physical memory.
std::uint64_t physical_address(Kernel& kernel, std::span<std::byte> mapping) {
  const std::string pagemap = "/proc/self/pagemap";
  if (!kernel.exists(pagemap)) refuse_heap("there is no " + pagemap + " to give its addresses");

  // A page enters the page tables when it is first touched.
  const auto page_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::vector<std::uint64_t> entries;
  for (std::size_t offset = 0; offset < mapping.size(); offset += page_bytes) {
    *static_cast<volatile std::byte*>(&mapping[offset]) = std::byte{};
    entries.push_back(0);
  }
  const std::uint64_t first_page = reinterpret_cast<std::uintptr_t>(mapping.data()) / page_bytes;
  kernel.open(pagemap, O_RDONLY)
      ->read_at(first_page * sizeof(std::uint64_t), std::as_writable_bytes(std::span(entries)));

  constexpr std::uint64_t present = std::uint64_t{1} << 63;
  constexpr std::uint64_t frame_mask = (std::uint64_t{1} << 55) - 1;
  const std::uint64_t first_frame = entries.front() & frame_mask;
  for (std::size_t page = 0; page < entries.size(); ++page) {
    // Newer kernels map the buffer with VM_PFNMAP, and pagemap shows any such mapping as a hole.
    if ((entries[page] & present) == 0) refuse_heap("this kernel hides its buffers' addresses");
    if (first_frame == 0) {
      fail_device(
          "the kernel shows the address of DMA memory only to a process with CAP_SYS_ADMIN; run as "
          "root, and outside any container that drops that capability");
    }
    if ((entries[page] & frame_mask) != first_frame + page) {
      refuse_heap("it gave a buffer that isn't contiguous");
    }
  }
  return first_frame * page_bytes;
}

/// The mapping holds the last reference to the buffer, so unmapping frees it.
class HeapBuffer final : public driver::DmaMemory {
 public:
  HeapBuffer(Kernel& kernel, Mapping mapping)
      : kernel_(kernel),
        mapping_(std::move(mapping)),
        bus_address_(physical_address(kernel, bytes())) {
    // The kernel zeroed it through the cache, and those lines would later land on a job's results.
    kernel_.flush_cache(bytes());
  }

  std::uint64_t bus_address() const override { return bus_address_; }

  std::span<std::byte> bytes() override {
    return {mapping_.get(), mapping_.get_deleter().size_bytes};
  }

  void sync_to_device(std::int64_t offset, std::int64_t size_bytes) override {
    flush(offset, size_bytes);
  }

  /// A program can't drop lines without writing back the dirty ones. None is dirty, because
  /// whatever the CPU wrote was sent to the device before the job.
  void sync_to_host(std::int64_t offset, std::int64_t size_bytes) override {
    flush(offset, size_bytes);
  }

 private:
  void flush(std::int64_t offset, std::int64_t size_bytes) {
    invariant(offset >= 0 && size_bytes >= 0 && size_bytes <= std::ssize(bytes()) - offset,
              "a synchronised range lies in its aperture");
    if (size_bytes > 0) kernel_.flush_cache(bytes().subspan(offset, size_bytes));
  }

  Kernel& kernel_;
  Mapping mapping_;
  std::uint64_t bus_address_;
};

class Heap final : public DmaAllocator {
 public:
  Heap(Kernel& kernel, std::string path) : kernel_(kernel), path_(std::move(path)) {}

  std::string name() const override { return "the DMA heap at " + path_; }

  std::int64_t available_bytes() override { return free_cma_bytes(kernel_); }

  std::unique_ptr<driver::DmaMemory> allocate(std::int64_t size_bytes) override {
    HeapRequest request{.size_bytes = static_cast<std::uint64_t>(size_bytes)};
    const int error = kernel_.open(path_, O_RDONLY)->control(_IOWR('H', 0, HeapRequest), &request);
    if (error == ENOMEM) fail_to_allocate(size_bytes, cma_remedy);
    if (error != 0) fail_device("{} cannot allocate: {}", name(), describe_errno(error));
    const auto buffer = kernel_.adopt(Descriptor(static_cast<int>(request.descriptor)), path_);
    return std::make_unique<HeapBuffer>(kernel_, buffer->map(0, size_bytes));
  }

 private:
  Kernel& kernel_;
  std::string path_;
};

/// The names that the default CMA pool's heap may have. Other heaps may be scattered or protected.
std::vector<std::string> contiguous_heap_names(Kernel& kernel) {
  // Recent kernels always give the first. Older ones give the second to a pool that comes from
  // their command line or configuration, and otherwise use the name of the pool's node.
  std::vector<std::string> names = {"default_cma_region", "reserved"};
  const std::string pools = "/sys/firmware/devicetree/base/reserved-memory";
  for (const std::string& node : kernel.list(pools)) {
    if (kernel.exists(fmt::format("{}/{}/linux,cma-default", pools, node))) names.push_back(node);
  }
  return names;
}

}  // namespace

std::unique_ptr<DmaAllocator> open_dma_heap(Kernel& kernel) {
  for (const std::string& name : contiguous_heap_names(kernel)) {
    const std::string path = "/dev/dma_heap/" + name;
    if (!kernel.exists(path)) continue;
    if (!kernel.can_flush_cache()) {
      refuse_heap("only a 64-bit ARM program can flush the CPU's caches for it");
    }
    return std::make_unique<Heap>(kernel, path);
  }
  return nullptr;
}

}  // namespace ferrule::board
