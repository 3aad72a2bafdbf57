// A bundle that is loaded on a server.
#pragma once

#include <memory>

#include "rpc/client/link.h"
#include "runtime/device.h"

namespace ferrule::rpc {

std::unique_ptr<Session> load_remotely(std::shared_ptr<Link> link,
                                       std::shared_ptr<const Bundle> bundle,
                                       const SessionOptions& options);

}  // namespace ferrule::rpc
