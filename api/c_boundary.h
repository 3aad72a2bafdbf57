// What the C API's parts share: the bundle's handle, and the way that exceptions stop here.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/ferrule.h"
#include "base/error.h"
#include "runtime/metrics/self_check.h"
#include "runtime/shared_aperture.h"

namespace ferrule {

/// For the caller to free.
ferrule_bundle* make_handle(Compilation compilation);

const std::shared_ptr<const Bundle>& contents_of(const ferrule_bundle& handle);
ApertureIndex& apertures_of(const ferrule_bundle& handle);

/// Turns the exception that is being handled into a status and a message.
ferrule_status report_exception(ferrule_error** error) noexcept;

/// Runs `body`, and lets no exception out.
template <typename Body>
ferrule_status guarded(ferrule_error** error, Body body) noexcept {
  try {
    body();
    return FERRULE_OK;
  } catch (...) {
    return report_exception(error);
  }
}

/// Refuses a null argument.
template <typename T>
T* non_null(T* pointer, std::string_view name) {
  require(pointer != nullptr, "'{}' must not be null", name);
  return pointer;
}

/// Refuses a null array, unless it is empty.
template <typename T>
std::span<const T> span_of(const T* items, std::size_t count, std::string_view name) {
  return {count > 0 ? non_null(items, name) : items, count};
}

inline std::vector<std::string> strings_of(const char* const* texts, std::size_t count,
                                           std::string_view name) {
  std::vector<std::string> strings;
  for (const char* text : span_of(texts, count, name)) strings.emplace_back(non_null(text, name));
  return strings;
}

}  // namespace ferrule
