// PyTorch's tensors share storage and change in place; the IR's values do neither.
#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include "compiler/ir/graph.h"

namespace ferrule::pt2 {

/// `source` with `update` in place of the elements of `view`. A view is a chain of reshapes,
/// transposes, slices and gathers, each on its first input, and each is undone in turn.
ir::Value put_back(ir::Builder& b, ir::Value source, ir::Value view, ir::Value update);

/// The value that each name has now. A change through any name is seen through all that share its
/// storage.
class Storages {
 public:
  explicit Storages(ir::Builder& b) : b_(b) {}

  /// With a storage of its own.
  void define(const std::string& name, ir::Value value);
  /// `view` was made from the present value of `source`.
  void define_view(const std::string& name, const std::string& source, ir::Value view);

  bool contains(const std::string& name) const { return tensors_.contains(name); }
  /// The name that first had the storage, and spans all of it.
  const std::string& owner(const std::string& name) const;

  ir::Value read(const std::string& name);
  void write(const std::string& name, ir::Value value);
  /// Makes `write` refuse the storage, which a complex tensor shares.
  void freeze(const std::string& name) { storages_[tensors_.at(name).storage].is_frozen = true; }

 private:
  struct Storage {
    std::string owner;
    ir::Value contents;
    bool is_frozen = false;
  };

  struct View {
    std::size_t storage = 0;
    ir::Value contents;  ///< The storage's, when `value` was made.
    ir::Value value;
  };

  void add(const std::string& name, const View& view);

  ir::Builder& b_;
  std::vector<Storage> storages_;
  std::unordered_map<std::string, View> tensors_;
};

}  // namespace ferrule::pt2
