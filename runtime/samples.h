// A data set that is read one sample at a time, so that memory doesn't grow with its size.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "runtime/bundle.h"
#include "runtime/tensor.h"

namespace ferrule {

struct Samples {
  std::int64_t count = 0;

  /// The inputs of one inference, in the model's order. May be asked for a sample many times.
  std::function<std::vector<Tensor>(std::int64_t index)> get;

  /// The samples, after the first, with which another file starts, in order. A model's state is
  /// reset there.
  std::vector<std::int64_t> file_starts;

  bool starts_file(std::int64_t index) const {
    return std::ranges::binary_search(file_starts, index);
  }
};

/// The samples of each file in turn.
Samples join_files(std::vector<Samples> files);

/// Data that can be read only once the model's inputs are known.
using SampleSource = std::function<Samples(std::span<const Port> inputs)>;

}  // namespace ferrule
