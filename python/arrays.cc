#include "python/arrays.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "runtime/ports.h"

namespace ferrule::python {
namespace {

Array array_at(const std::string& name, const Extents& shape, std::span<const std::uint8_t> bytes) {
  const std::optional<DType> dtype = parse_dtype(name);
  require(dtype.has_value(), "arrays of {} aren't supported", name);
  std::int64_t expected = size_bytes(*dtype);
  for (const std::int64_t extent : shape) expected = checked_multiply(expected, extent);
  require(std::cmp_equal(expected, bytes.size()), "an array's bytes don't fill its shape");

  const auto* data = reinterpret_cast<const std::byte*>(bytes.data());
  return {*dtype, shape, [dtype, whole = shape, data](std::int64_t first, std::int64_t count) {
            Tensor rows(*dtype, with_rows(whole, count));
            const std::int64_t row_bytes = rows.size_bytes() / std::max<std::int64_t>(count, 1);
            std::copy_n(data + first * row_bytes, rows.size_bytes(), rows.bytes().begin());
            return rows;
          }};
}

}  // namespace

Tensor tensor_in(const RawInput& raw) {
  const auto& [dtype, shape, bytes] = raw;
  return array_at(dtype, shape, {bytes.data(), bytes.size()}).read();
}

Samples samples_in(std::span<const Batch> batches, std::span<const Port> ports,
                   DynamicBatch dynamic) {
  std::vector<Samples> parts;
  for (const Batch& batch : batches) {
    check_input_count(ports, batch.size());
    std::vector<Array> arrays;
    for (const Port& port : ports) {
      const auto& [dtype, given, bytes] = batch[arrays.size()];
      Extents shape = given;
      // Iterating over an array of samples drops the batch axis.
      if (dynamic == DynamicBatch::split && shape.size() + 1 == port.shape.size()) {
        shape.insert(shape.begin(), 1);
      }
      arrays.push_back(array_at(dtype, shape, {bytes.data(), bytes.size()}));
    }
    parts.push_back(split_samples(ports, std::move(arrays), dynamic));
  }
  return join_files(std::move(parts));
}

RawOutput raw_output(const Tensor& tensor) {
  auto* kept = new Tensor(tensor);
  const nanobind::capsule owner(kept, [](void* own) noexcept { delete static_cast<Tensor*>(own); });
  return {std::string(name_of(tensor.dtype())),
          tensor.shape(),
          {kept->bytes().data(), {kept->bytes().size()}, owner}};
}

}  // namespace ferrule::python
