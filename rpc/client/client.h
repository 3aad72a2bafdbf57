// A server's device, from another process or machine.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/check.h"
#include "hw/isa/hardware.h"
#include "rpc/protocol/stream.h"
#include "rpc/transport/address.h"
#include "rpc/transport/key.h"
#include "runtime/device.h"

namespace ferrule::rpc {

class Link;

/// One connection, which its sessions share and keep open. Different threads may use different
/// sessions, and then take turns. What the server throws is thrown here with the same kind and
/// message. Once the connection is lost, every call throws a device `Error`.
class Client final : public Device {
 public:
  /// Each end proves that it holds the key, and they compare versions.
  Client(const Address& address, const Key& key);
  Client(std::unique_ptr<Stream> transport, const Key& key, const std::string& name);

  /// Sends the bundle only if the server lacks it. If the bundle's host code crashes, that run
  /// throws, and the next one loads the bundle again.
  std::unique_ptr<Session> load(std::shared_ptr<const Bundle> bundle,
                                const SessionOptions& options) override;

  // These call the server's `Backend`.
  std::optional<isa::Hardware> hardware();
  std::vector<Check> check(std::optional<double> clock_limit_mhz);
  std::string program(std::span<const std::byte> bitstream_file, const isa::Hardware& hardware,
                      double clock_mhz);

 private:
  std::shared_ptr<Link> link_;
};

}  // namespace ferrule::rpc
