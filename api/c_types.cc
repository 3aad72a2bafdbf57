#include "api/c_types.h"

#include <algorithm>

#include "base/error.h"

namespace ferrule {

static_assert(DType{FERRULE_BOOL} == DType::boolean && DType{FERRULE_INT8} == DType::int8 &&
              DType{FERRULE_UINT8} == DType::uint8 && DType{FERRULE_FLOAT16} == DType::float16 &&
              DType{FERRULE_FLOAT32} == DType::float32 && FERRULE_FLOAT64 + 1 == dtypes.size());

ferrule_tensor view_of(const Tensor& tensor) {
  return {static_cast<ferrule_dtype>(tensor.dtype()), tensor.shape().size(), tensor.shape().data(),
          tensor.bytes().data()};
}

DType dtype_of(const ferrule_tensor& view) {
  require(view.dtype < dtypes.size(), "a tensor has the unknown element type {}", view.dtype);
  return DType{view.dtype};
}

std::span<const std::int64_t> shape_of(const ferrule_tensor& view) {
  require(view.shape != nullptr || view.rank == 0, "a tensor of rank {} has a null shape",
          view.rank);
  return {view.shape, view.rank};
}

void copy_into(Tensor& tensor, const ferrule_tensor& view) {
  tensor.reset(dtype_of(view), shape_of(view));
  require(view.data != nullptr || tensor.size() == 0, "a tensor has null data");
  if (view.data == tensor.bytes().data()) return;
  std::copy_n(static_cast<const std::byte*>(view.data), tensor.size_bytes(), tensor.bytes().data());
}

Port port_of(const ferrule_port& view) {
  Port port{.name = view.name, .dtype = DType{view.dtype}};
  for (const auto& [name, min, max] : std::span(view.shape, view.rank)) {
    port.shape.push_back({name, min, max});
  }
  return port;
}

std::vector<const char*> c_strings(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers(texts.size());
  std::ranges::transform(texts, pointers.begin(),
                         [](const std::string& text) { return text.c_str(); });
  return pointers;
}

std::vector<ferrule_accuracy> views_of(const std::vector<OutputAccuracy>& outputs) {
  std::vector<ferrule_accuracy> views;
  views.reserve(outputs.size());
  for (const auto& [name, samples, sqnr_db, classified, agreeing] : outputs) {
    views.push_back({name.c_str(), samples, sqnr_db, classified, agreeing});
  }
  return views;
}

PortViews::PortViews(std::span<const Port> ports) : shapes_(ports.size()) {
  for (std::size_t i = 0; i < ports.size(); ++i) {
    for (const auto& [name, min, max] : ports[i].shape) {
      shapes_[i].push_back({name.c_str(), min, max});
    }
    ports_.push_back({ports[i].name.c_str(), static_cast<ferrule_dtype>(ports[i].dtype),
                      shapes_[i].size(), shapes_[i].data()});
  }
}

}  // namespace ferrule
