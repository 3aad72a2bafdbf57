// What a server's connections share.
#pragma once

#include <chrono>

#include "rpc/server/backend.h"
#include "rpc/server/bundle_cache.h"
#include "rpc/server/job_queue.h"
#include "rpc/server/launcher.h"
#include "runtime/shared_aperture.h"

namespace ferrule::rpc {

struct Services {
  Launcher& launcher;
  Backend backend;
  std::chrono::milliseconds timeout;
  BundleCache cache;
  JobQueue queue;
  ApertureIndex apertures;
};

}  // namespace ferrule::rpc
