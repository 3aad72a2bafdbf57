// A TFLite file, verified before any of it is read.
#pragma once

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "compiler/import/tflite/schema_generated.h"
#include "runtime/tensor.h"

namespace ferrule::tflite {

template <typename T>
std::int64_t size_of(const flatbuffers::Vector<T>* list) {
  return list ? list->size() : 0;
}

/// The table at `index`, which comes from the file. `what` is for the refusal of one that is
/// absent.
template <typename T>
const T& entry(const flatbuffers::Vector<flatbuffers::Offset<T>>* list, std::int64_t index,
               std::string_view what) {
  require(index >= 0 && index < size_of(list), "the file is damaged: it has no {} {}", what, index);
  return *list->Get(index);
}

/// That of a tensor's elements, or of each part of a complex one.
DType dtype_of(const fb::Tensor& tensor);
bool is_complex(const fb::Tensor& tensor);

class File {
 public:
  explicit File(const std::filesystem::path& path);

  const fb::Model& model() const { return *fb::GetModel(bytes_.data()); }

  /// Such as "CONV_2D", or a custom operator's own.
  std::string name_of(const fb::Operator& op);

  /// The elements that the file holds for a tensor, if any, made dense. Those of 4 bits become
  /// int8.
  std::optional<Tensor> constant(const fb::Tensor& tensor);

  /// These two take null for empty.
  template <typename To, typename From>
  std::vector<To> copy(const flatbuffers::Vector<From>* list) {
    spend(size_of(list) * std::int64_t{sizeof(To)});
    // Files don't always align numbers of 64 bits.
    std::vector<From> numbers(size_of(list));
    if (!numbers.empty()) std::memcpy(numbers.data(), list->Data(), numbers.size() * sizeof(From));
    return {numbers.begin(), numbers.end()};
  }
  std::string copy(const flatbuffers::String* text);

  /// Counts bytes or steps of work against a limit in proportion to the file. Its tables can share
  /// their contents, so a small file could otherwise ask for any amount.
  void spend(std::int64_t amount);

 private:
  std::span<const std::byte> contents_of(const fb::Tensor& tensor) const;

  Bytes bytes_;
  std::int64_t budget_ = 0;
  std::map<const fb::Tensor*, Tensor> constants_;
};

/// The tensor of `shape` that has the stored `values` where `sparsity` says, and zeros elsewhere.
Tensor densify(File& file, const fb::Sparsity& sparsity, std::span<const std::byte> values,
               DType dtype, const Extents& shape);

}  // namespace ferrule::tflite
