#pragma once

#include <filesystem>

#include "base/descriptor.h"
#include "sim/rtl/core.h"

namespace ferrule::sim {

/// A recording in progress, which leaves nothing unless it is finished. Verilator's writer answers
/// a failed write with a short file or a crash, so it is given only files in memory.
class WaveFile {
 public:
  /// `core` must outlive it.
  WaveFile(Core& core, std::filesystem::path path);

  /// Once.
  void finish();

 private:
  Core* core_;
  std::filesystem::path path_;
  Descriptor recording_;
};

}  // namespace ferrule::sim
