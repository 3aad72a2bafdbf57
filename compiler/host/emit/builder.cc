#include "compiler/host/emit/builder.h"

#include <llvm/IR/MDBuilder.h>

#include <algorithm>

namespace ferrule::host {

Builder::Builder(llvm::Module& module, const std::string& name, llvm::Type* result,
                 llvm::ArrayRef<llvm::Type*> parameters)
    : IRBuilder(module.getContext()),
      function_(llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                       llvm::Function::InternalLinkage, name, module)) {
  function_->setDoesNotThrow();
  SetInsertPoint(add_block());
}

llvm::Type* Builder::type_of(DType dtype) {
  if (dtype == DType::float32) return getFloatTy();
  if (dtype == DType::float64) return getDoubleTy();
  return getIntNTy(8 * size_bytes(dtype));
}

llvm::Value* Builder::read(llvm::Type* type, llvm::Value* array, std::int64_t position) {
  return CreateLoad(type, CreateGEP(type, array, index(position)));
}

void Builder::write(llvm::Value* value, llvm::Value* array, std::int64_t position) {
  CreateStore(value, CreateGEP(value->getType(), array, index(position)));
}

llvm::Value* Builder::local_array(llvm::Type* type, std::int64_t count) {
  llvm::BasicBlock& entry = function_->getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(llvm::ArrayType::get(type, count));
}

llvm::Value* Builder::spread(llvm::Value* value, unsigned lanes) {
  return value->getType()->isVectorTy() ? value : CreateVectorSplat(lanes, value);
}

void Builder::match_lanes(Values& values) {
  for (const llvm::Value* value : values) {
    if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType())) {
      for (llvm::Value*& other : values) other = spread(other, vector->getNumElements());
      return;
    }
  }
}

Values Builder::loop(llvm::Value* begin, llvm::Value* end, std::int64_t step, const Values& carried,
                     const std::function<Values(llvm::Value*, const Values&)>& body,
                     double rounds) {
  llvm::BasicBlock* before = GetInsertBlock();
  llvm::BasicBlock* first = add_block();
  llvm::BasicBlock* after = add_block();
  CreateCondBr(CreateICmpSLT(begin, end), first, after, rounds > 0 ? weights(1) : nullptr);

  const auto start_phi = [&](llvm::Value* initial) {
    llvm::PHINode* phi = CreatePHI(initial->getType(), 2);
    phi->addIncoming(initial, before);
    return phi;
  };
  SetInsertPoint(first);
  llvm::PHINode* counter = start_phi(begin);
  Values current;
  for (llvm::Value* initial : carried) current.push_back(start_phi(initial));

  const Values next = body(counter, current);
  llvm::Value* next_counter = CreateNSWAdd(counter, index(step));
  llvm::BasicBlock* last = GetInsertBlock();
  counter->addIncoming(next_counter, last);
  CreateCondBr(CreateICmpSLT(next_counter, end), first, after,
               rounds > 0 ? weights(1 - 1 / rounds) : nullptr);

  SetInsertPoint(after);
  Values results;
  for (std::size_t i = 0; i < carried.size(); ++i) {
    llvm::cast<llvm::PHINode>(current[i])->addIncoming(next[i], last);
    llvm::PHINode* result = start_phi(carried[i]);
    result->addIncoming(next[i], last);
    results.push_back(result);
  }
  return results;
}

void Builder::loop(llvm::Value* begin, llvm::Value* end, std::int64_t step,
                   const std::function<void(llvm::Value*)>& body, double rounds) {
  loop(
      begin, end, step, {},
      [&](llvm::Value* counter, const Values&) {
        body(counter);
        return Values();
      },
      rounds);
}

void Builder::loop_while(const std::function<llvm::Value*()>& condition,
                         const std::function<void()>& body) {
  llvm::BasicBlock* test = add_block();
  llvm::BasicBlock* inside = add_block();
  llvm::BasicBlock* after = add_block();
  CreateBr(test);
  SetInsertPoint(test);
  CreateCondBr(condition(), inside, after);
  SetInsertPoint(inside);
  body();
  CreateBr(test);
  SetInsertPoint(after);
}

llvm::Value* Builder::branch(llvm::Value* condition, const std::function<llvm::Value*()>& likely,
                             const std::function<llvm::Value*()>& otherwise, double chance) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) {
    return known->isOne() ? likely() : otherwise();
  }
  llvm::BasicBlock* if_true = add_block();
  llvm::BasicBlock* if_false = add_block();
  llvm::BasicBlock* after = add_block();
  CreateCondBr(condition, if_true, if_false, weights(chance));

  const auto write_arm = [&](llvm::BasicBlock* block, const std::function<llvm::Value*()>& arm) {
    SetInsertPoint(block);
    llvm::Value* value = arm();
    return std::pair(value, CreateBr(after)->getParent());
  };
  const auto [true_value, true_end] = write_arm(if_true, likely);
  const auto [false_value, false_end] = write_arm(if_false, otherwise);
  SetInsertPoint(after);
  if (true_value == nullptr) return nullptr;
  llvm::PHINode* result = CreatePHI(true_value->getType(), 2);
  result->addIncoming(true_value, true_end);
  result->addIncoming(false_value, false_end);
  return result;
}

llvm::MDNode* Builder::weights(double chance) {
  constexpr std::uint32_t all = 1 << 30;
  const auto taken = static_cast<std::uint32_t>(std::clamp<double>(chance * all, 1, all - 1));
  return llvm::MDBuilder(getContext()).createBranchWeights(taken, all - taken);
}

void Builder::return_if(llvm::Value* condition, llvm::Value* result) {
  llvm::BasicBlock* leave = add_block();
  llvm::BasicBlock* stay = add_block();
  CreateCondBr(condition, leave, stay);
  SetInsertPoint(leave);
  CreateRet(result);
  SetInsertPoint(stay);
}

}  // namespace ferrule::host
