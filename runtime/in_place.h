// Which tensors can stay in the aperture, so that host code writes or reads them there.
#pragma once

#include <vector>

#include "runtime/bundle.h"

namespace ferrule {

/// Jobs share their memory, and each may overwrite all of it. So a job's port is in place only if
/// its tensor lives wholly between that job and its neighbour, and no other such tensor overlaps
/// it. That holds for a run that has the aperture to itself.
struct PortsInPlace {
  std::vector<const JobPort*> inputs, outputs;
};

/// Points into `bundle`, which is verified. A bundle with state has none, since its sessions take
/// turns with one aperture.
PortsInPlace find_ports_in_place(const Bundle& bundle);

}  // namespace ferrule
