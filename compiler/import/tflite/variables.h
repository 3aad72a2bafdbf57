// Tensors that last from one run to the next.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/graph.h"

namespace ferrule::tflite {

/// Each becomes an input and an output. A state starts as zeros, so those hold the variable's real
/// numbers less its first ones.
class Variables {
 public:
  explicit Variables(ir::Builder& b) : b_(b) {}

  /// Its present value. One that was never given a first value starts as zeros of `type`.
  ir::Value read(const std::string& name, const ir::Type& type);
  void write(const std::string& name, ir::Value value);
  /// Gives it the value that it has before the first run.
  void initialise(const std::string& name, const Tensor& value);

  /// The outputs, for those that a run reads before it writes them.
  std::vector<ir::Output> finish();

 private:
  struct Variable {
    std::optional<Tensor> first;
    std::optional<ir::Value> port, value;
  };

  ir::Builder& b_;
  std::map<std::string, Variable> variables_;
};

}  // namespace ferrule::tflite
