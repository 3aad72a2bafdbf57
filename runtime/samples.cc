#include "runtime/samples.h"

#include <utility>

namespace ferrule {

Samples join_files(std::vector<Samples> files) {
  std::erase_if(files, [](const Samples& file) { return file.count == 0; });
  Samples all;
  for (const Samples& file : files) {
    if (all.count > 0) all.file_starts.push_back(all.count);
    all.count += file.count;
  }
  all.get = [files = std::move(files), starts = all.file_starts](std::int64_t index) {
    const auto file = std::ranges::upper_bound(starts, index) - starts.begin();
    return files[file].get(index - (file > 0 ? starts[file - 1] : 0));
  };
  return all;
}

}  // namespace ferrule
