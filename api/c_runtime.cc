// The C API's errors and bundles.
#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "api/c_boundary.h"
#include "api/c_types.h"
#include "runtime/bundle_file.h"
#include "runtime/shared_aperture.h"

using namespace ferrule;

struct ferrule_error {
  std::string message;
  DeviceFailure failure = DeviceFailure::other;
};

struct ferrule_bundle {
  std::shared_ptr<const Bundle> contents;
  SelfCheck check;
  std::vector<ferrule_accuracy> accuracy = views_of(check.outputs);
  std::vector<const char*> warnings = c_strings(check.warnings);
  PortViews inputs{contents->inputs};
  PortViews outputs{contents->outputs};
  std::unique_ptr<ApertureIndex> apertures = std::make_unique<ApertureIndex>();
};

namespace {

constexpr const char* out_of_memory = "there isn't enough memory";

/// Leaves null if even the message finds no memory.
void set_error(ferrule_error** error, const char* message,
               DeviceFailure failure = DeviceFailure::other) noexcept {
  if (error == nullptr) return;
  try {
    *error = new ferrule_error{message, failure};
  } catch (const std::bad_alloc&) {
    *error = nullptr;
  }
}

const auto* list(const auto& items, size_t* count) {
  if (count != nullptr) *count = items.size();
  return items.data();
}

}  // namespace

ferrule_bundle* ferrule::make_handle(Compilation compilation) {
  return new ferrule_bundle{std::make_shared<const Bundle>(std::move(compilation.bundle)),
                            std::move(compilation.check)};
}

const std::shared_ptr<const Bundle>& ferrule::contents_of(const ferrule_bundle& handle) {
  return handle.contents;
}

ApertureIndex& ferrule::apertures_of(const ferrule_bundle& handle) { return *handle.apertures; }

ferrule_status ferrule::report_exception(ferrule_error** error) noexcept {
  try {
    throw;
  } catch (const Error& failure) {
    set_error(error, failure.what(), failure.device_failure());
    return static_cast<ferrule_status>(failure.kind());
  } catch (const std::bad_alloc&) {
    set_error(error, out_of_memory);
  } catch (const std::exception& failure) {
    set_error(error, failure.what());
  } catch (...) {
    set_error(error, "a callback threw an exception");
  }
  return FERRULE_BAD_INPUT;
}

const char* ferrule_version() { return FERRULE_VERSION; }

size_t ferrule_dtype_bytes(ferrule_dtype dtype) {
  return dtype < dtypes.size() ? size_bytes(static_cast<DType>(dtype)) : 0;
}

const char* ferrule_error_message(const ferrule_error* error) {
  return error != nullptr ? error->message.c_str() : out_of_memory;
}

ferrule_device_failure ferrule_error_device_failure(const ferrule_error* error) {
  return static_cast<ferrule_device_failure>(error != nullptr ? error->failure
                                                              : DeviceFailure::other);
}

void ferrule_error_free(ferrule_error* error) { delete error; }

ferrule_status ferrule_bundle_load(const char* path, ferrule_bundle** bundle,
                                   ferrule_error** error) {
  return guarded(error, [&] {
    *non_null(bundle, "bundle") = nullptr;
    *bundle = make_handle({load_bundle(non_null(path, "path"))});
  });
}

ferrule_status ferrule_bundle_parse(const void* data, size_t size_bytes, ferrule_bundle** bundle,
                                    ferrule_error** error) {
  return guarded(error, [&] {
    *non_null(bundle, "bundle") = nullptr;
    const auto* bytes = static_cast<const std::byte*>(non_null(data, "data"));
    *bundle = make_handle({parse_bundle({bytes, size_bytes})});
  });
}

ferrule_status ferrule_bundle_save(const ferrule_bundle* bundle, const char* path,
                                   ferrule_error** error) {
  return guarded(
      error, [&] { save_bundle(non_null(path, "path"), *non_null(bundle, "bundle")->contents); });
}

ferrule_status ferrule_bundle_serialize(const ferrule_bundle* bundle, void** data,
                                        size_t* size_bytes, ferrule_error** error) {
  return guarded(error, [&] {
    *non_null(data, "data") = nullptr;
    const Bytes file = serialize_bundle(*non_null(bundle, "bundle")->contents);
    *non_null(size_bytes, "size_bytes") = file.size();
    *data = std::malloc(file.size());
    if (*data == nullptr) throw std::bad_alloc();
    std::ranges::copy(file, static_cast<std::byte*>(*data));
  });
}

void ferrule_bundle_free(ferrule_bundle* bundle) { delete bundle; }

const ferrule_port* ferrule_bundle_inputs(const ferrule_bundle* bundle, size_t* count) {
  return list(bundle->inputs, count);
}

const ferrule_port* ferrule_bundle_outputs(const ferrule_bundle* bundle, size_t* count) {
  return list(bundle->outputs, count);
}

const char* ferrule_bundle_label(const ferrule_bundle* bundle, size_t index) {
  const std::vector<std::string>& labels = bundle->contents->labels;
  return index < labels.size() ? labels[index].c_str() : nullptr;
}

const char* ferrule_bundle_ranges(const ferrule_bundle* bundle) {
  const std::string& ranges = bundle->contents->recipe.ranges;
  return ranges.empty() ? nullptr : ranges.c_str();
}

const ferrule_accuracy* ferrule_bundle_accuracy(const ferrule_bundle* bundle, size_t* count) {
  return list(bundle->accuracy, count);
}

const char* const* ferrule_bundle_warnings(const ferrule_bundle* bundle, size_t* count) {
  return list(bundle->warnings, count);
}
