// Between the C API's types and the runtime's.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/ferrule.h"
#include "runtime/bundle.h"
#include "runtime/metrics/self_check.h"
#include "runtime/tensor.h"

namespace ferrule {

/// Valid while `tensor` is.
ferrule_tensor view_of(const Tensor& tensor);

/// Refuses an unknown type.
DType dtype_of(const ferrule_tensor& view);

/// Refuses a null shape.
std::span<const std::int64_t> shape_of(const ferrule_tensor& view);

/// Reuses the memory of `tensor` if it can, which `view` may be of already. Refuses null data.
void copy_into(Tensor& tensor, const ferrule_tensor& view);

Port port_of(const ferrule_port& view);

/// Each of these is valid while its argument is.
std::vector<const char*> c_strings(const std::vector<std::string>& texts);
std::vector<ferrule_accuracy> views_of(const std::vector<OutputAccuracy>& outputs);

/// C's view of ports, which must outlive it.
class PortViews {
 public:
  explicit PortViews(std::span<const Port> ports);
  PortViews(const PortViews&) = delete;
  PortViews& operator=(const PortViews&) = delete;

  const ferrule_port* data() const { return ports_.data(); }
  std::size_t size() const { return ports_.size(); }

 private:
  std::vector<std::vector<ferrule_dimension>> shapes_;
  std::vector<ferrule_port> ports_;
};

}  // namespace ferrule
