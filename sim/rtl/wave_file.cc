#include "sim/rtl/wave_file.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <limits>
#include <utility>

#include "base/error.h"
#include "base/file.h"

namespace ferrule::sim {

WaveFile::WaveFile(Core& core, std::filesystem::path path)
    : core_(&core), path_(std::move(path)), recording_(memfd_create("ferrule-wave", MFD_CLOEXEC)) {
  if (!recording_) fail("cannot record a waveform: {}", describe_errno());
  // It binds files in memory too.
  rlimit size{};
  getrlimit(RLIMIT_FSIZE, &size);
  require(size.rlim_cur == RLIM_INFINITY,
          "cannot record a waveform under a limit on files' size; run `ulimit -f unlimited` first");
  core_->record(recording_.path().c_str());
}

void WaveFile::finish() {
  core_->record(nullptr);
  write_file(path_, read_file(recording_.path(), std::numeric_limits<std::int64_t>::max()));
}

}  // namespace ferrule::sim
