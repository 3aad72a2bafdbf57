// Host code, loaded into this process.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/descriptor.h"
#include "runtime/host_abi.h"

namespace ferrule {

/// A shared object that is loaded from memory, so that it needs no writable folder.
class HostLibrary {
 public:
  explicit HostLibrary(std::span<const std::byte> shared_object);

  /// Valid while this object lives. Refuses a symbol that the library lacks.
  HostFunction function(const std::string& symbol) const;

 private:
  // The loader knows a library by its path, which holds this number. So the file stays open until
  // the library is unloaded, or the next one to get the number would be taken for this one.
  Descriptor file_;
  std::unique_ptr<void, int (*)(void*)> handle_;
};

}  // namespace ferrule
