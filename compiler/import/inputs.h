// A model's inputs, once the user's options have been applied to them.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/import/options.h"
#include "compiler/ir/op.h"

namespace ferrule {

/// As the model has it. Dimensions may be derived from symbols, as 2 * s + 1 is.
struct DeclaredInput {
  std::string name;
  DType dtype = DType::float32;
  std::optional<ir::Shape> shape;
};

/// A shape or binding that fixes a symbol in one input fixes it in all.
class Signature {
 public:
  /// Refuses options that contradict the model or each other.
  Signature(std::span<const DeclaredInput> declared, const ImportOptions& options);

  /// The inputs that aren't bound, in the model's order.
  const std::vector<ir::Input>& free_inputs() const { return free_inputs_; }

  /// One of the model's own dimensions, with its symbols fixed or narrowed as the options say.
  ir::Dim resolve(const ir::Dim& dim) const;

 private:
  void narrow(const std::string& name, const ir::Range& range);
  void fix(const DeclaredInput& input, const Extents& extents);

  std::map<std::string, ir::Range> ranges_;
  std::map<std::string, std::string> aliases_;
  std::vector<ir::Input> free_inputs_;
};

}  // namespace ferrule
