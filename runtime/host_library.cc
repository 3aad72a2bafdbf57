#include "runtime/host_library.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

namespace ferrule {
namespace {

[[noreturn]] void fail_with_errno() {
  fail_device("cannot load the bundle's host code: {}", describe_errno());
}

}  // namespace

HostLibrary::HostLibrary(std::span<const std::byte> shared_object)
    : file_(memfd_create("ferrule-host-code", MFD_CLOEXEC)), handle_(nullptr, dlclose) {
  if (!file_) fail_with_errno();
  while (!shared_object.empty()) {
    const ssize_t written = write(file_.number(), shared_object.data(), shared_object.size());
    if (written < 0) fail_with_errno();
    shared_object = shared_object.subspan(written);
  }
  handle_.reset(dlopen(file_.path().c_str(), RTLD_NOW | RTLD_LOCAL));
  if (!handle_) fail("cannot load the bundle's host code: {}", dlerror());
}

HostFunction HostLibrary::function(const std::string& symbol) const {
  void* address = dlsym(handle_.get(), symbol.c_str());
  require(address != nullptr, "the bundle's host code lacks '{}'; compile the model again", symbol);
  return reinterpret_cast<HostFunction>(address);
}

}  // namespace ferrule
