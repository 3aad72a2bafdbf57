// A kernel under a scratch folder that records what it is asked. Its numbers are written out from
// the kernel drivers' sources, and shared with none of the code under test.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/file.h"
#include "driver/linux/kernel.h"
#include "hw/isa/hardware.h"
#include "sim/board/files.h"
#include "tests/support/scratch.h"

namespace ferrule::testing {

class FakeKernel : private ScratchFolder, public board::Kernel {
 public:
  /// A programmed chip, without UIO or DMA memory.
  explicit FakeKernel(sim::BoardModel model);

  std::unique_ptr<board::File> open(const std::string& path, int flags) override;
  std::unique_ptr<board::File> adopt(Descriptor descriptor, const std::string& path) override;
  bool can_flush_cache() const override { return is_arm64; }
  void flush_cache(std::span<std::byte> bytes) override;
  void renew_folder(const std::string& path) override;

  std::filesystem::path root() const { return locate("/"); }
  void put(const std::string& path, std::string_view contents, std::uint64_t size_bytes = 0);
  void remove(const std::string& path);

  void add_core(const isa::Hardware& hardware);
  void add_zocl();
  void add_dma_heap(const std::string& name);

  /// A word of a file, such as a register in /dev/mem.
  std::uint32_t peek(const std::string& path, std::uint64_t offset);
  void poke(const std::string& path, std::uint64_t offset, std::uint32_t value);

  /// Removes and gives the calls so far, but for opens and reads of plain files.
  std::vector<std::string> take_calls() { return std::exchange(calls, {}); }

  /// Counts an open, read, write, ioctl or mmap. True if it is the one to fail.
  bool fails(std::string_view call);

  /// The descriptors and mappings that this process has of files in a folder of the board's, as
  /// Linux itself lists them.
  std::vector<std::string> held_in(const std::string& folder) const;

  std::vector<std::string> calls;
  int calls_until_failure = 0;  ///< None fails unless this is positive.
  std::string failed_call;
  std::function<void()> while_waiting;
  bool is_arm64 = true;
  bool interrupt_wired = true;
  bool refuses_bitstreams = false;
  int create_error = 0;

  /// What /proc/self/pagemap says of the nth page of a heap's buffer: present, shared and its
  /// frame.
  std::function<std::uint64_t(std::uint64_t)> pagemap_entry = [](std::uint64_t page) {
    return 0xa000'0000'0080'1000 + page;
  };
  std::byte* heap_buffer = nullptr;  ///< Where the latest is mapped.

  std::optional<isa::Hardware> core_in_overlay;  ///< Appears once an overlay is applied.

 private:
  sim::BoardModel model_;
};

/// A .bit file for `part`, whose words are padding, the sync word and 0x01020304.
Bytes make_bit_file(const std::string& part);

}  // namespace ferrule::testing
