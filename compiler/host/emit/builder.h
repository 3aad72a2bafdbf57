// LLVM's builder, with structured control flow and values that may or may not be vectors.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/dtype.h"

namespace ferrule::host {

using Values = std::vector<llvm::Value*>;

/// Writes the body of one function.
class Builder : public llvm::IRBuilder<> {
 public:
  /// Adds a function that is internal to `module`, and starts at its entry.
  Builder(llvm::Module& module, const std::string& name, llvm::Type* result,
          llvm::ArrayRef<llvm::Type*> parameters);

  llvm::Function* function() const { return function_; }
  llvm::Module& module() const { return *function_->getParent(); }
  llvm::Value* parameter(unsigned position) const { return function_->getArg(position); }

  /// The 16-bit floats are held as their bits, and a bool as a byte that is 0 or 1.
  llvm::Type* type_of(DType dtype);

  /// Every index and size has 64 bits.
  llvm::Value* index(std::int64_t value) {
    return llvm::ConstantInt::getSigned(getInt64Ty(), value);
  }
  llvm::Value* smaller(llvm::Value* a, llvm::Value* b) {
    return CreateSelect(CreateICmpSLT(a, b), a, b);
  }

  /// Element `position` of an array.
  llvm::Value* read(llvm::Type* type, llvm::Value* array, std::int64_t position);
  void write(llvm::Value* value, llvm::Value* array, std::int64_t position);

  /// An array on the stack, which lasts until the function returns.
  llvm::Value* local_array(llvm::Type* type, std::int64_t count);

  /// `value` as a vector of `lanes`, if it isn't one.
  llvm::Value* spread(llvm::Value* value, unsigned lanes);

  /// Makes all of `values` vectors, if any is.
  void match_lanes(Values& values);

  /// Runs `body` for each counter from `begin` up to `end`. It is given what the last round gave,
  /// or at first `carried`. Gives what the last round gave. `rounds` is how many there are on
  /// average, for the estimate of the code's time, or else zero.
  Values loop(llvm::Value* begin, llvm::Value* end, std::int64_t step, const Values& carried,
              const std::function<Values(llvm::Value*, const Values&)>& body, double rounds = 0);
  void loop(llvm::Value* begin, llvm::Value* end, std::int64_t step,
            const std::function<void(llvm::Value*)>& body, double rounds = 0);

  /// Runs `body` for as long as `condition` gives true.
  void loop_while(const std::function<llvm::Value*()>& condition,
                  const std::function<void()>& body);

  /// Runs one arm, and gives its value. Both may give null. `chance` is that of `condition`.
  llvm::Value* branch(llvm::Value* condition, const std::function<llvm::Value*()>& likely,
                      const std::function<llvm::Value*()>& otherwise, double chance = 0.9);

  void return_if(llvm::Value* condition, llvm::Value* result);

 private:
  llvm::BasicBlock* add_block() { return llvm::BasicBlock::Create(getContext(), "", function_); }
  llvm::MDNode* weights(double chance);

  llvm::Function* function_;
};

}  // namespace ferrule::host
