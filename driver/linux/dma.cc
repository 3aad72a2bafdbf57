#include "driver/linux/dma.h"

#include <cstdlib>

#include "base/error.h"

namespace ferrule::board {

void DmaAllocator::fail_to_allocate(std::int64_t size_bytes, std::string_view remedy) {
  fail_device(
      "too little DMA memory: {} contiguous bytes are needed, and {} has {} available; unload "
      "other models, or {}",
      size_bytes, name(), available_bytes(), remedy);
}

std::unique_ptr<DmaAllocator> open_dma(Kernel& kernel) {
  if (auto zocl = open_zocl(kernel)) return zocl;
  if (auto udmabuf = open_udmabuf(kernel)) return udmabuf;
  if (auto heap = open_dma_heap(kernel)) return heap;
  fail_device("there is no source of DMA memory; {}{}", dma_module_remedy,
              kernel.can_flush_cache() ? ", or use a kernel with CONFIG_DMABUF_HEAPS_CMA" : "");
}

std::int64_t free_cma_bytes(Kernel& kernel) {
  const std::string text = kernel.read_text("/proc/meminfo");
  const std::string_view label = "CmaFree:";
  const std::size_t line = text.find(label);
  if (line == std::string::npos) return 0;
  return std::strtoll(&text[line + label.size()], nullptr, 10) * 1024;
}

}  // namespace ferrule::board
