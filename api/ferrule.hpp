// Ferrule's C++17 API for running bundles: owners for the C API's handles, and exceptions for its
// statuses. It is all in this header, so any compiler and standard library can use it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "ferrule.h"

namespace ferrule {
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(ferrule_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  ferrule_status status() const { return status_; }

 private:
  ferrule_status status_;
};

/// What is thrown with the status FERRULE_DEVICE_FAULT.
class DeviceError : public Error {
 public:
  DeviceError(ferrule_device_failure failure, const std::string& message)
      : Error(FERRULE_DEVICE_FAULT, message), failure_(failure) {}

  ferrule_device_failure failure() const { return failure_; }

 private:
  ferrule_device_failure failure_;
};

namespace detail {

template <typename Function, typename... Arguments>
void call(Function function, Arguments... arguments) {
  ferrule_error* error = nullptr;
  const ferrule_status status = function(arguments..., &error);
  const std::unique_ptr<ferrule_error, void (*)(ferrule_error*)> owner(error, ferrule_error_free);
  if (status == FERRULE_DEVICE_FAULT) {
    throw DeviceError(ferrule_error_device_failure(error), ferrule_error_message(error));
  }
  if (status != FERRULE_OK) throw Error(status, ferrule_error_message(error));
}

template <typename T>
constexpr ferrule_dtype dtype_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
  constexpr int doublings = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
  if (std::is_same_v<T, bool>) return FERRULE_BOOL;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? FERRULE_FLOAT32 : FERRULE_FLOAT64;
  return (std::is_signed_v<T> ? FERRULE_INT8 : FERRULE_UINT8) + doublings;
}

/// For the C API. They last as long as `texts`.
inline std::vector<const char*> c_strings(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers(texts.size());
  for (std::size_t i = 0; i < texts.size(); ++i) pointers[i] = texts[i].c_str();
  return pointers;
}

}  // namespace detail

using Shape = std::vector<std::int64_t>;

/// An immutable row-major array. Copies share their elements.
class Tensor {
 public:
  template <typename T>
  Tensor(Shape shape, const std::vector<T>& values)
      : dtype_(detail::dtype_of<T>()), shape_(std::move(shape)) {
    if (count() != values.size()) throw Error(FERRULE_BAD_INPUT, "the values don't fill the shape");
    auto* elements = new T[values.size()];
    data_.reset(elements, std::default_delete<T[]>());
    std::copy(values.begin(), values.end(), elements);
  }

  /// Copies the elements.
  explicit Tensor(const ferrule_tensor& view)
      : dtype_(view.dtype), shape_(view.shape, view.shape + view.rank) {
    const auto* first = static_cast<const unsigned char*>(view.data);
    const auto bytes = std::make_shared<std::vector<unsigned char>>(
        first, first + count() * ferrule_dtype_bytes(dtype_));
    data_ = {bytes, bytes->data()};
  }

  ferrule_dtype dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }

  /// Refuses any type but the tensor's own.
  template <typename T>
  std::vector<T> values() const {
    if (detail::dtype_of<T>() != dtype_)
      throw Error(FERRULE_BAD_INPUT, "the tensor has another type");
    const auto* first = static_cast<const T*>(data_.get());
    return {first, first + count()};
  }

  /// Valid while this tensor is.
  ferrule_tensor view() const { return {dtype_, shape_.size(), shape_.data(), data_.get()}; }

 private:
  std::size_t count() const {
    std::size_t product = 1;
    for (const std::int64_t extent : shape_) product *= static_cast<std::size_t>(extent);
    return product;
  }

  ferrule_dtype dtype_;
  Shape shape_;
  std::shared_ptr<const void> data_;
};

/// A compiled model. Copies share it, and so may threads.
class Bundle {
 public:
  /// Takes ownership.
  explicit Bundle(ferrule_bundle* handle) : handle_(handle, ferrule_bundle_free) {}

  static Bundle load(const std::string& path) {
    ferrule_bundle* handle = nullptr;
    detail::call(ferrule_bundle_load, path.c_str(), &handle);
    return Bundle(handle);
  }

  void save(const std::string& path) const {
    detail::call(ferrule_bundle_save, get(), path.c_str());
  }

  /// Why the compiler thinks that this isn't what the user wants. A loaded bundle has none.
  std::vector<std::string> warnings() const {
    std::size_t count = 0;
    const char* const* texts = ferrule_bundle_warnings(get(), &count);
    return {texts, texts + count};
  }

  /// For the rest of the C API, such as ports, labels and accuracy.
  const ferrule_bundle* get() const { return handle_.get(); }

 private:
  std::shared_ptr<ferrule_bundle> handle_;
};

/// A bundle on a device, for one thread at a time, except that one may submit while another waits.
class Session {
 public:
  /// An empty `device` is FERRULE_DEVICE, or else "sim".
  explicit Session(const Bundle& bundle, const std::string& device = "", int threads = 1) {
    ferrule_bundle_outputs(bundle.get(), &output_count_);
    ferrule_session* handle = nullptr;
    detail::call(ferrule_session_open, bundle.get(), device.c_str(), threads, &handle);
    handle_.reset(handle);
  }

  std::vector<Tensor> run(const std::vector<Tensor>& inputs) {
    const std::vector<ferrule_tensor> views = views_of(inputs);
    const ferrule_tensor* outputs = nullptr;
    detail::call(ferrule_session_run, handle_.get(), views.data(), views.size(), &outputs);
    return {outputs, outputs + output_count_};
  }

  /// Starts a run that overlaps others; ferrule.h has the rules. Refuses more than
  /// FERRULE_MAX_PENDING.
  void submit(const std::vector<Tensor>& inputs) {
    const std::vector<ferrule_tensor> views = views_of(inputs);
    detail::call(ferrule_session_submit, handle_.get(), views.data(), views.size());
  }

  /// Gives the outputs of the oldest pending run, or throws its error.
  std::vector<Tensor> wait() {
    const ferrule_tensor* outputs = nullptr;
    detail::call(ferrule_session_wait, handle_.get(), &outputs);
    return {outputs, outputs + output_count_};
  }

  /// These two are likewise, for a camera's frame. `struct_size` needn't be set.
  void submit_frame(ferrule_frame frame) {
    frame.struct_size = sizeof frame;
    detail::call(ferrule_session_submit_frame, handle_.get(), &frame);
  }
  std::vector<ferrule_detection> wait_frame() {
    const ferrule_detection* detections = nullptr;
    std::size_t count = 0;
    detail::call(ferrule_session_wait_frame, handle_.get(), &detections, &count);
    return {detections, detections + count};
  }

  std::size_t pending() const { return ferrule_session_pending(handle_.get()); }

  /// Returns any state to its first value.
  void reset() { detail::call(ferrule_session_reset, handle_.get()); }

  /// Such as "cycles", for the last run; or nothing if the device doesn't count it.
  std::optional<std::int64_t> counter(const std::string& name) const {
    std::int64_t value = 0;
    if (!ferrule_session_counter(handle_.get(), name.c_str(), &value)) return std::nullopt;
    return value;
  }

 private:
  static std::vector<ferrule_tensor> views_of(const std::vector<Tensor>& tensors) {
    std::vector<ferrule_tensor> views(tensors.size());
    for (std::size_t i = 0; i < tensors.size(); ++i) views[i] = tensors[i].view();
    return views;
  }

  std::unique_ptr<ferrule_session, void (*)(ferrule_session*)> handle_{nullptr,
                                                                       ferrule_session_free};
  std::size_t output_count_ = 0;
};

}  // namespace v1
}  // namespace ferrule
