#include "compiler/host/emit/scope.h"

#include <algorithm>
#include <limits>

#include "compiler/host/emit/functions.h"
#include "compiler/host/plan/formula.h"

namespace ferrule::host {
namespace {

llvm::Value* combine(Builder& b, llvm::Instruction::BinaryOps plain, llvm::Intrinsic::ID checked,
                     Values pair, llvm::Value** overflow) {
  b.match_lanes(pair);
  if (overflow == nullptr) return b.CreateBinOp(plain, pair[0], pair[1]);
  llvm::Value* both = b.CreateBinaryIntrinsic(checked, pair[0], pair[1]);
  *overflow = b.CreateOr(*overflow, b.CreateExtractValue(both, 1));
  return b.CreateExtractValue(both, 0);
}

llvm::Value* multiply_indices(Builder& b, llvm::Value* x, llvm::Value* y, llvm::Value** overflow) {
  return combine(b, llvm::Instruction::Mul, llvm::Intrinsic::smul_with_overflow, {x, y}, overflow);
}

/// The quotient of values that are at least 0 and 1, and at most `largest`.
llvm::Value* divide_naturals(Builder& b, llvm::Value* x, llvm::Value* y, std::int64_t largest) {
  if (largest > std::numeric_limits<std::uint32_t>::max()) return b.CreateUDiv(x, y);
  // Vectors and 32-bit CPUs divide 64 bits very slowly.
  llvm::Type* narrow = x->getType()->getWithNewBitWidth(32);
  return b.CreateZExt(b.CreateUDiv(b.CreateTrunc(x, narrow), b.CreateTrunc(y, narrow)),
                      x->getType());
}

llvm::Value* floor_divide(Builder& b, llvm::Value* x, llvm::Value* y) {
  llvm::Value* zero = llvm::Constant::getNullValue(x->getType());
  llvm::Value* quotient = emit_function(b, ir::Function::divide, DType::int64, {x, y});
  llvm::Value* remainder = b.CreateSub(x, b.CreateMul(quotient, y));
  llvm::Value* rounded_up = b.CreateAnd({b.CreateICmpNE(remainder, zero), b.CreateICmpNE(y, zero),
                                         b.CreateICmpSLT(b.CreateXor(x, y), zero)});
  return b.CreateSub(quotient, b.CreateZExt(rounded_up, x->getType()));
}

}  // namespace

llvm::Value* add_indices(Builder& b, llvm::Value* x, llvm::Value* y, llvm::Value** overflow) {
  return combine(b, llvm::Instruction::Add, llvm::Intrinsic::sadd_with_overflow, {x, y}, overflow);
}

void Scope::bind(const ir::Symbol& symbol, llvm::Value* value) {
  bindings_[symbol] = {value, ++depth_};
}

void Scope::bind_point(std::span<const ir::Axis> axes, llvm::Value* position) {
  if (axes.empty()) return;
  const ir::Axis& last = axes.back();
  llvm::Value* index = position;
  if (axes.size() > 1) {
    llvm::Value* extent = emit(last.extent);
    llvm::Value* rest = divide_naturals(*b_, position, extent, count_points(axes).range().max);
    bind_point(axes.first(axes.size() - 1), rest);
    index = b_->CreateSub(position, b_->CreateMul(rest, extent));
  }
  bind(last.variable, index);
}

llvm::Value* Scope::emit(const ir::Dim& dim, llvm::Value** overflow) const {
  std::multimap<int, const ir::Term*> terms;
  for (const ir::Term& term : dim.terms()) {
    int depth = 0;
    for (const auto& factor : term.factors) depth = std::max(depth, depth_of(*factor));
    terms.emplace(depth, &term);
  }
  llvm::Value* sum = b_->index(dim.constant());
  for (const auto& [depth, term] : terms) {
    llvm::Value* product = b_->index(term->coefficient);
    for (const auto& factor : term->factors) {
      product = multiply_indices(*b_, product, emit(*factor, overflow), overflow);
    }
    sum = add_indices(*b_, sum, product, overflow);
  }
  return sum;
}

llvm::Value* Scope::emit(const ir::Atom& atom, llvm::Value** overflow) const {
  if (atom.kind == ir::Atom::Kind::symbol) return bindings_.at(atom.symbol).value;
  if (atom.kind == ir::Atom::Kind::floor_divide && atom.right.is_static()) {
    // The normal form writes (i + 1) // 2 as (i - 1) // 2 + 1, which would need a signed division.
    const std::int64_t divisor = atom.right.value();
    const ir::Range raised = atom.left.range() + ir::Range{divisor, divisor};
    if (raised.min >= 0 && raised.min < divisor) {
      llvm::Value* x = add_indices(*b_, emit(atom.left, overflow), b_->index(divisor), overflow);
      const auto like_x = [&](std::int64_t n) { return llvm::ConstantInt::get(x->getType(), n); };
      return b_->CreateSub(divide_naturals(*b_, x, like_x(divisor), std::max(raised.max, divisor)),
                           like_x(1));
    }
  }
  Values pair = {emit(atom.left, overflow), emit(atom.right, overflow)};
  b_->match_lanes(pair);
  if (atom.kind != ir::Atom::Kind::floor_divide) {
    const bool is_min = atom.kind == ir::Atom::Kind::min;
    return emit_function(*b_, is_min ? ir::Function::minimum : ir::Function::maximum, DType::int64,
                         pair);
  }
  // Lanes past the last column are outside their variable's range, as is a size that has
  // overflowed, and neither must divide by zero.
  const ir::Range right = atom.right.range();
  const bool is_safe =
      atom.right.is_static() || (overflow == nullptr && !pair[1]->getType()->isVectorTy());
  if (atom.left.range().min < 0 || right.min < 1 || !is_safe) {
    return floor_divide(*b_, pair[0], pair[1]);
  }
  return divide_naturals(*b_, pair[0], pair[1], std::max(atom.left.range().max, right.max));
}

int Scope::depth_of(const ir::Atom& atom) const {
  if (atom.kind == ir::Atom::Kind::symbol) return bindings_.at(atom.symbol).depth;
  int depth = 0;
  for (const ir::Dim& side : {atom.left, atom.right}) {
    for (const ir::Symbol& symbol : ir::symbols_of(side)) {
      depth = std::max(depth, bindings_.at(symbol).depth);
    }
  }
  return depth;
}

}  // namespace ferrule::host
