// How the sessions of one bundle share its weights in a device's memory.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/accelerator.h"
#include "runtime/bundle.h"

namespace ferrule {

/// The bytes at the start of a bundle's image that its sessions share. Only a bundle with states
/// has any: it needs a session for each stream, while other sessions exist to run side by side.
std::int64_t shared_bytes_of(const Bundle& bundle);

/// A job sees one aperture, so sessions that share weights take turns with all of it. What follows
/// the weights is copied aside when another session's turn comes, and never otherwise.
class SharedAperture {
 public:
  SharedAperture(std::shared_ptr<Accelerator> accelerator, std::int64_t size_bytes,
                 std::int64_t shared_bytes);

  /// One session's share. Different tenants may be on different threads.
  class Tenant {
   public:
    explicit Tenant(std::shared_ptr<SharedAperture> aperture) : aperture_(std::move(aperture)) {}
    Tenant(const Tenant&) = delete;
    Tenant& operator=(const Tenant&) = delete;
    ~Tenant();

    /// While the lock is held, the memory is as this tenant left it.
    [[nodiscard]] std::unique_lock<std::mutex> take_turn();

    Accelerator& accelerator() const { return *aperture_->accelerator_; }
    DeviceMemory& memory() const { return *aperture_->memory_; }

   private:
    std::shared_ptr<SharedAperture> aperture_;
    Bytes set_aside_;
  };

 private:
  std::shared_ptr<Accelerator> accelerator_;
  std::unique_ptr<DeviceMemory> memory_;
  std::int64_t shared_bytes_;
  std::mutex turn_;
  Tenant* present_ = nullptr;
};

/// The apertures that still have tenants. Any thread may use it.
class ApertureIndex {
 public:
  /// `key` must tell apart the bundles and devices that this index sees.
  std::shared_ptr<SharedAperture> find_or_make(
      const std::string& key, const std::function<std::shared_ptr<SharedAperture>()>& make);

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<SharedAperture>> apertures_;
};

}  // namespace ferrule
