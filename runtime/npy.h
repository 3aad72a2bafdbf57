// NumPy's .npy files.
#pragma once

#include <filesystem>

#include "base/file.h"
#include "runtime/array.h"
#include "runtime/tensor.h"

namespace ferrule {

/// Reads versions 1 to 3, in either byte order and in C or Fortran order. A file in C order is read
/// as its rows are asked for; one in Fortran order, whose rows are scattered, is read at once.
Array open_npy(const std::filesystem::path& path);

Tensor read_npy(const std::filesystem::path& path);

/// NumPy has no bfloat16, so that is stored as the ml_dtypes package does: as raw pairs of bytes.
Bytes encode_npy(const Tensor& tensor);

}  // namespace ferrule
