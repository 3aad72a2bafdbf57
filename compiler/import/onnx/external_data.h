#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "runtime/tensor.h"

namespace ferrule::onnx {

/// The files within a model's folder that hold its tensors.
class ExternalData {
 public:
  explicit ExternalData(std::filesystem::path model_path) : model_path_(std::move(model_path)) {}

  /// The tensor that `entries` (location, offset and length) place in one. Tensors in the same
  /// place share their elements; others may overlap only so far that no file is read more than
  /// twice over.
  Tensor read(const std::map<std::string, std::string>& entries, DType dtype, const Extents& shape);

 private:
  struct File {
    std::map<std::tuple<std::int64_t, std::int64_t, DType>, Tensor> tensors;  ///< By start and end.
    std::int64_t bytes_read = 0;
  };

  std::filesystem::path model_path_;
  std::map<std::filesystem::path, File> files_;
};

}  // namespace ferrule::onnx
