#include "compiler/host/emit/functions.h"

#include <llvm/IR/PatternMatch.h>

#include <cmath>

#include "base/error.h"
#include "compiler/host/emit/approximations.h"

namespace ferrule::host {
namespace {

using ir::Function;
using llvm::Value;

Value* integer_like(Value* like, std::uint64_t value) {
  return llvm::ConstantInt::get(like->getType(), value);
}

Value* float_like(Value* like, double value) {
  return llvm::ConstantFP::get(like->getType(), value);
}

/// `element`, with as many lanes as `like` has.
llvm::Type* type_like(Value* like, llvm::Type* element) {
  return like->getType()->getWithNewType(element);
}

Value* to_bool(Builder& b, Value* condition) {
  return b.CreateZExt(condition, type_like(condition, b.getInt8Ty()));
}

// The 16-bit floats are converted with integer arithmetic, since not every CPU or its runtime
// library can convert them.

bool is_short_float(DType dtype) { return dtype == DType::float16 || dtype == DType::bfloat16; }

constexpr std::uint32_t float32_infinity = 0x7f800000;
constexpr std::uint32_t float16_infinity = 0x7c00;
constexpr std::uint32_t float16_least_normal = 0x400;
constexpr int float16_dropped_bits = 13;
constexpr std::uint32_t float16_rebias = (127 - 15) << 23;

Value* widen(Builder& b, DType dtype, Value* value) {
  llvm::Type* float32 = type_like(value, b.getFloatTy());
  Value* bits = b.CreateZExt(value, type_like(value, b.getInt32Ty()));
  if (dtype == DType::bfloat16) return b.CreateBitCast(b.CreateShl(bits, 16), float32);

  Value* magnitude = b.CreateAnd(bits, 0x7fff);
  Value* shifted = b.CreateShl(magnitude, float16_dropped_bits);
  Value* subnormal =
      b.CreateFMul(b.CreateSIToFP(magnitude, float32), llvm::ConstantFP::get(float32, 0x1p-24));
  Value* wide = b.CreateAdd(shifted, integer_like(bits, float16_rebias));
  wide = b.CreateSelect(b.CreateICmpSLT(magnitude, integer_like(bits, float16_least_normal)),
                        b.CreateBitCast(subnormal, bits->getType()), wide);
  wide = b.CreateSelect(b.CreateICmpSLT(magnitude, integer_like(bits, float16_infinity)), wide,
                        b.CreateOr(shifted, float32_infinity));
  return b.CreateBitCast(b.CreateOr(wide, b.CreateShl(b.CreateAnd(bits, 0x8000), 16)), float32);
}

/// `bits` / 2^count, to the nearest with ties to even.
Value* round_off(Builder& b, Value* bits, int count) {
  Value* is_odd = b.CreateAnd(b.CreateLShr(bits, count), 1);
  Value* nudge = b.CreateAdd(is_odd, integer_like(bits, (1U << (count - 1)) - 1));
  return b.CreateLShr(b.CreateAdd(bits, nudge), count);
}

Value* narrow(Builder& b, DType dtype, Value* value) {
  Value* bits = b.CreateBitCast(value, type_like(value, b.getInt32Ty()));
  Value* magnitude = b.CreateAnd(bits, 0x7fffffff);
  Value* result = nullptr;
  if (dtype == DType::bfloat16) {
    result = round_off(b, magnitude, 16);
  } else {
    // The last bit of 0.5 is worth that of a subnormal, so adding 0.5 rounds as wanted.
    Value* half = float_like(value, 0.5);
    Value* sum = b.CreateFAdd(b.CreateBitCast(magnitude, value->getType()), half);
    Value* subnormal =
        b.CreateSub(b.CreateBitCast(sum, bits->getType()), b.CreateBitCast(half, bits->getType()));
    Value* rebiased = b.CreateSub(magnitude, integer_like(bits, float16_rebias));
    Value* normal = b.smaller(round_off(b, rebiased, float16_dropped_bits),
                              integer_like(bits, float16_infinity));
    Value* least_normal = integer_like(bits, float16_least_normal << float16_dropped_bits);
    result = b.CreateSelect(b.CreateICmpSLT(rebiased, least_normal), subnormal, normal);
  }
  result = b.CreateSelect(b.CreateICmpSGT(magnitude, integer_like(bits, float32_infinity)),
                          integer_like(bits, dtype == DType::bfloat16 ? 0x7fc0 : 0x7e00), result);
  Value* sign = b.CreateAnd(b.CreateLShr(bits, 16), 0x8000);
  return b.CreateTrunc(b.CreateOr(result, sign), type_like(value, b.getInt16Ty()));
}

/// The other baseline CPUs have no instruction for this. Adding a power of two whose last bit is
/// worth 1 does it on all.
Value* round_to_even(Builder& b, Value* x) {
  if (b.module().getTargetTriple().starts_with("aarch64"))
    return b.CreateUnaryIntrinsic(llvm::Intrinsic::roundeven, x);
  Value* whole = float_like(x, std::ldexp(1, x->getType()->getFPMantissaWidth() - 1));
  Value* magnitude = b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x);
  Value* rounded = b.CreateFSub(b.CreateFAdd(magnitude, whole), whole);
  return b.CreateSelect(b.CreateFCmpOLT(magnitude, whole), b.CreateCopySign(rounded, x), x);
}

/// ARMv7's NEON has no division, and quantizing rounds a quotient. A product with the reciprocal is
/// within two last places of it, and so rounds alike unless it is that close to a tie.
Value* round_quotient(Builder& b, Value* x) {
  using namespace llvm::PatternMatch;
  Value* dividend = nullptr;
  const llvm::APFloat* divisor = nullptr;
  if (!b.module().getTargetTriple().starts_with("armv7") || !x->getType()->isVectorTy() ||
      !x->getType()->getScalarType()->isFloatTy() ||
      !match(x, m_FDiv(m_Value(dividend), m_APFloat(divisor))) ||
      std::abs(ilogb(*divisor) + 0.0) > 100) {
    return round_to_even(b, x);
  }
  const auto magnitude = [&](Value* value) {
    return b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value);
  };
  Value* product = b.CreateFMul(dividend, float_like(x, 1 / divisor->convertToFloat()));
  Value* nearest = round_to_even(b, product);
  Value* doubt = b.CreateFMul(magnitude(product), float_like(x, 0x1p-21));
  Value* reach = b.CreateFAdd(magnitude(b.CreateFSub(product, nearest)), doubt);
  return b.branch(
      b.CreateAndReduce(b.CreateFCmpOLT(reach, float_like(x, 0.5))), [&] { return nearest; },
      [&] {
        return round_to_even(b,
                             b.CreateFDiv(dividend, llvm::ConstantFP::get(x->getType(), *divisor)));
      },
      0.999);
}

/// Calls libm's function on each lane. A vector's calls stand once in a module.
Value* call_libm(Builder& b, std::string name, const Values& arguments) {
  llvm::Type* type = arguments[0]->getType();
  const std::vector<llvm::Type*> types(arguments.size(), type);
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  if (vector == nullptr) {
    if (type->isFloatTy()) name += "f";
    return b.CreateCall(
        b.module().getOrInsertFunction(name, llvm::FunctionType::get(type, types, false)),
        arguments);
  }

  const std::string wrapper =
      fmt::format("{}.{}x{}", name, vector->getNumElements(), type->getScalarSizeInBits());
  if (b.module().getFunction(wrapper) == nullptr) {
    Builder inner(b.module(), wrapper, type, types);
    Value* result = llvm::PoisonValue::get(type);
    for (unsigned lane = 0; lane < vector->getNumElements(); ++lane) {
      Values scalars;
      for (Value& parameter : inner.function()->args()) {
        scalars.push_back(inner.CreateExtractElement(&parameter, lane));
      }
      result = inner.CreateInsertElement(result, call_libm(inner, name, scalars), lane);
    }
    inner.CreateRet(result);
  }
  return b.CreateCall(b.module().getFunction(wrapper), arguments);
}

Value* float_function(Builder& b, Function function, const Values& arguments) {
  Value* x = arguments.front();
  Value* y = arguments.back();
  const auto x_if = [&](Value* wins) {
    return b.CreateSelect(b.CreateFCmpUNO(x, x), x, b.CreateSelect(wins, x, y));
  };
  const auto by_libm = [&] { return call_libm(b, std::string(info(function).name), arguments); };
  const bool is_single = x->getType()->getScalarType()->isFloatTy();
  switch (function) {
    case Function::add: return b.CreateFAdd(x, y);
    case Function::subtract: return b.CreateFSub(x, y);
    case Function::multiply: return b.CreateFMul(x, y);
    case Function::divide: return b.CreateFDiv(x, y);
    case Function::minimum: return x_if(b.CreateFCmpOLT(x, y));
    case Function::maximum: return x_if(b.CreateFCmpOGT(x, y));
    case Function::negate: return b.CreateFNeg(x);
    case Function::abs: return b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x);
    case Function::floor: {
      Value* nearest = round_to_even(b, x);
      return b.CreateSelect(b.CreateFCmpOGT(nearest, x), b.CreateFSub(nearest, float_like(x, 1)),
                            nearest);
    }
    case Function::round: return round_quotient(b, x);
    case Function::sqrt: return b.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, x);
    case Function::exp: return is_single ? emit_exp(b, x) : by_libm();
    case Function::log: return is_single ? emit_log(b, x) : by_libm();
    case Function::tanh: return is_single ? emit_tanh(b, x) : by_libm();
    case Function::erf: return is_single ? emit_erf(b, x) : by_libm();
    case Function::log1p:
    case Function::expm1:
    case Function::sin:
    case Function::cos:
    case Function::tan:
    case Function::asin:
    case Function::acos:
    case Function::atan:
    case Function::sinh:
    case Function::cosh:
    case Function::asinh:
    case Function::acosh:
    case Function::atanh: return by_libm();
    case Function::remainder: return call_libm(b, "fmod", arguments);
    case Function::power: return call_libm(b, "pow", arguments);
    case Function::equal: return to_bool(b, b.CreateFCmpOEQ(x, y));
    case Function::less: return to_bool(b, b.CreateFCmpOLT(x, y));
    case Function::less_equal: return to_bool(b, b.CreateFCmpOLE(x, y));
    default: internal_error("the function takes floats");
  }
}

/// The machine's division traps on zero, and on the least integer over -1.
Value* divide_integers(Builder& b, bool has_sign, Value* x, Value* y) {
  Value* zero = integer_like(x, 0);
  Value* one = integer_like(x, 1);
  Value* by_zero = b.CreateICmpEQ(y, zero);
  if (!has_sign) {
    return b.CreateSelect(by_zero, zero, b.CreateUDiv(x, b.CreateSelect(by_zero, one, y)));
  }
  Value* traps = b.CreateOr(by_zero, b.CreateICmpEQ(y, b.CreateNeg(one)));
  return b.CreateSelect(traps, b.CreateMul(x, y), b.CreateSDiv(x, b.CreateSelect(traps, one, y)));
}

Value* integer_function(Builder& b, Function function, bool has_sign, const Values& arguments) {
  Value* x = arguments.front();
  Value* y = arguments.back();
  const auto less = [&](Value* left, Value* right) {
    return has_sign ? b.CreateICmpSLT(left, right) : b.CreateICmpULT(left, right);
  };
  switch (function) {
    case Function::add: return b.CreateAdd(x, y);
    case Function::subtract: return b.CreateSub(x, y);
    case Function::multiply: return b.CreateMul(x, y);
    case Function::divide: return divide_integers(b, has_sign, x, y);
    case Function::minimum: return b.CreateSelect(less(x, y), x, y);
    case Function::maximum: return b.CreateSelect(less(x, y), y, x);
    case Function::negate: return b.CreateNeg(x);
    case Function::abs: return b.CreateSelect(less(x, integer_like(x, 0)), b.CreateNeg(x), x);
    case Function::shift_right: {
      Value* amount = b.CreateAnd(y, x->getType()->getScalarSizeInBits() - 1);
      return has_sign ? b.CreateAShr(x, amount) : b.CreateLShr(x, amount);
    }
    case Function::equal: return to_bool(b, b.CreateICmpEQ(x, y));
    case Function::less: return to_bool(b, less(x, y));
    case Function::less_equal: return to_bool(b, b.CreateNot(less(y, x)));
    case Function::remainder:
      return b.CreateSub(x, b.CreateMul(divide_integers(b, has_sign, x, y), y));
    case Function::shift_left:
      return b.CreateShl(x, b.CreateAnd(y, x->getType()->getScalarSizeInBits() - 1));
    case Function::bit_and: return b.CreateAnd(x, y);
    case Function::bit_or: return b.CreateOr(x, y);
    case Function::bit_xor: return b.CreateXor(x, y);
    default: internal_error("the function takes integers");
  }
}

/// LLVM's own saturating conversion goes lane by lane on x86.
Value* float_to_integer(Builder& b, DType to, Value* x) {
  const auto bits = static_cast<unsigned>(8 * size_bytes(to));
  const bool has_sign = is_signed(to);
  const llvm::APInt min =
      has_sign ? llvm::APInt::getSignedMinValue(bits) : llvm::APInt::getZero(bits);
  const llvm::APInt max = ~min;
  const double limit = std::ldexp(1, static_cast<int>(has_sign ? bits - 1 : bits));

  // Vector units convert to 32 bits, so narrower types are clamped there too.
  const unsigned wide_bits = std::max(bits, 32U);
  llvm::Type* wide = type_like(x, b.getIntNTy(wide_bits));
  const auto constant = [&](const llvm::APInt& value) {
    return llvm::ConstantInt::get(wide, has_sign ? value.sext(wide_bits) : value.zext(wide_bits));
  };
  // AArch64's conversions saturate, and take NaN for zero.
  if (b.module().getTargetTriple().starts_with("aarch64")) {
    return b.CreateIntrinsic(type_like(x, b.type_of(to)),
                             has_sign ? llvm::Intrinsic::fptosi_sat : llvm::Intrinsic::fptoui_sat,
                             {x});
  }
  Value* result = has_sign || bits < wide_bits ? b.CreateFPToSI(x, wide) : b.CreateFPToUI(x, wide);
  result = b.CreateSelect(b.CreateFCmpOGE(x, float_like(x, limit)), constant(max), result);
  result = b.CreateSelect(b.CreateFCmpOLE(x, float_like(x, has_sign ? -limit : 0)), constant(min),
                          result);
  result = b.CreateSelect(b.CreateFCmpUNO(x, x), llvm::Constant::getNullValue(wide), result);
  return b.CreateTrunc(result, type_like(x, b.type_of(to)));
}

}  // namespace

llvm::Constant* emit_literal(Builder& b, DType dtype, const ir::expr::Literal& literal) {
  if (!is_float(dtype)) {
    return llvm::ConstantInt::getSigned(b.type_of(dtype), std::get<std::int64_t>(literal.value));
  }
  // The builder folds the conversion.
  Value* wide = llvm::ConstantFP::get(b.getDoubleTy(), std::get<double>(literal.value));
  return llvm::cast<llvm::Constant>(emit_conversion(b, DType::float64, dtype, wide));
}

Value* emit_function(Builder& b, Function function, DType dtype, Values arguments) {
  b.match_lanes(arguments);
  if (function == Function::select) {
    return b.CreateSelect(b.CreateIsNotNull(arguments[0]), arguments[1], arguments[2]);
  }
  if (!is_float(dtype)) return integer_function(b, function, is_signed(dtype), arguments);
  if (!is_short_float(dtype)) return float_function(b, function, arguments);

  for (Value*& argument : arguments) argument = widen(b, dtype, argument);
  Value* result = float_function(b, function, arguments);
  return info(function).gives_bool ? result : narrow(b, dtype, result);
}

Value* emit_conversion(Builder& b, DType from, DType to, Value* value) {
  if (from == to) return value;
  if (is_short_float(from)) return emit_conversion(b, DType::float32, to, widen(b, from, value));
  if (is_short_float(to)) return narrow(b, to, emit_conversion(b, from, DType::float32, value));

  llvm::Type* type = type_like(value, b.type_of(to));
  if (is_float(from)) {
    if (to == DType::boolean) return to_bool(b, b.CreateFCmpUNE(value, float_like(value, 0)));
    return is_float(to) ? b.CreateFPCast(value, type) : float_to_integer(b, to, value);
  }
  if (to == DType::boolean) return to_bool(b, b.CreateIsNotNull(value));
  if (!is_float(to)) return b.CreateIntCast(value, type, is_signed(from));
  return is_signed(from) ? b.CreateSIToFP(value, type) : b.CreateUIToFP(value, type);
}

}  // namespace ferrule::host
