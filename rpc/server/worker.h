// The process in which one loaded bundle's host code runs.
#pragma once

#include "base/descriptor.h"

namespace ferrule::rpc {

/// Answers a Load and then the session's other requests on the socket `requests`, until that
/// closes. It has no device, and asks the server for memory and jobs on the socket `device`.
void run_worker(Descriptor requests, Descriptor device, Descriptor bundle_file);

}  // namespace ferrule::rpc
