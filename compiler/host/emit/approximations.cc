#include "compiler/host/emit/approximations.h"

#include <array>
#include <bit>
#include <limits>
#include <numbers>
#include <span>

namespace ferrule::host {
namespace {

using llvm::Value;

// The coefficients, lowest power first, give the least largest relative error over the range that
// each function names. They were fitted by Lawson's iteration.

/// Operations on float32 and on its bits, with as many lanes as one value has.
class Floats {
 public:
  Floats(Builder& b, Value* like)
      : b_(b), type_(like->getType()), bits_type_(type_->getWithNewType(b.getInt32Ty())) {}

  Value* number(double value) const {
    return llvm::ConstantFP::get(type_, static_cast<float>(value));
  }
  Value* integer(std::uint32_t value) const { return llvm::ConstantInt::get(bits_type_, value); }
  Value* bits_of(Value* x) const { return b_.CreateBitCast(x, bits_type_); }
  Value* from_bits(Value* bits) const { return b_.CreateBitCast(bits, type_); }

  Value* multiply_add(Value* x, Value* y, Value* addend) const {
    return b_.CreateIntrinsic(llvm::Intrinsic::fmuladd, type_, {x, y, addend});
  }

  Value* polynomial(std::span<const double> coefficients, Value* x) const {
    Value* first = number(coefficients.front());
    return coefficients.size() == 1
               ? first
               : multiply_add(polynomial(coefficients.subspan(1), x), x, first);
  }

  /// NaN passes.
  Value* clamp(Value* x, double limit) const {
    x = b_.CreateSelect(b_.CreateFCmpOGT(x, number(limit)), number(limit), x);
    return b_.CreateSelect(b_.CreateFCmpOLT(x, number(-limit)), number(-limit), x);
  }

  /// An odd function that is within half a last place of ±1 beyond `limit`, as x P(x²) / Q(x²).
  Value* saturating(Value* x, double limit, std::span<const double> p,
                    std::span<const double> q) const {
    Value* square = b_.CreateFMul(x, x);
    Value* numerator = b_.CreateFMul(x, polynomial(p, square));
    Value* within = b_.CreateFDiv(numerator, polynomial(q, square));
    Value* is_beyond = b_.CreateFCmpOGT(square, number(limit * limit));
    return clamp(b_.CreateSelect(is_beyond, x, within), 1);
  }

 private:
  Builder& b_;
  llvm::Type* type_;
  llvm::Type* bits_type_;
};

constexpr int fraction_bits = 23;
constexpr double infinity = std::numeric_limits<double>::infinity();

// The first has few enough bits that its product with any exponent is exact.
constexpr double ln2_high = 355.0 / 512, ln2_low = std::numbers::ln2 - ln2_high;

}  // namespace

/// With x = n ln 2 + r and |r| <= ln 2 / 2, it is 2^n (1 + r + r² P(r)).
Value* emit_exp(Builder& b, Value* x) {
  constexpr std::array p = {0.49999994, 0.166665211, 0.041668389, 0.0083687352, 0.00138145604};
  constexpr double least = -87.3365402, most = 88.7228317;  // For a normal, finite result.
  const Floats f(b, x);
  // A sum this large has no fraction, and holds n in its lowest bits.
  Value* rounder = f.number(1.5 * (1 << fraction_bits));
  Value* rounded = f.multiply_add(x, f.number(std::numbers::log2e), rounder);
  Value* n = b.CreateFSub(rounded, rounder);
  Value* r = f.multiply_add(n, f.number(-ln2_low), f.multiply_add(n, f.number(-ln2_high), x));
  Value* rest = f.polynomial(p, r);
  Value* near_one = b.CreateFAdd(f.multiply_add(b.CreateFMul(r, r), rest, r), f.number(1));
  Value* exponent = b.CreateShl(f.bits_of(rounded), fraction_bits);
  Value* result = f.from_bits(b.CreateAdd(f.bits_of(near_one), exponent));
  result = b.CreateSelect(b.CreateFCmpOLT(x, f.number(least)), f.number(0), result);
  Value* infinite_or_nan = b.CreateFAdd(x, f.number(infinity));
  return b.CreateSelect(b.CreateFCmpOLE(x, f.number(most)), result, infinite_or_nan);
}

/// With x = 2^n (1 + r) and 1 + r from √½ to √2, it is n ln 2 + r + r² P(r).
Value* emit_log(Builder& b, Value* x) {
  constexpr std::array p = {-0.5,        0.333333313,  -0.250008196, 0.200012267,  -0.166233569,
                            0.142017573, -0.131601825, 0.12761578,   -0.0763449743};
  const Floats f(b, x);
  Value* is_subnormal = b.CreateFCmpOLT(x, f.number(std::numeric_limits<float>::min()));
  Value* bits =
      f.bits_of(b.CreateSelect(is_subnormal, b.CreateFMul(x, f.number(1 << fraction_bits)), x));
  Value* root_of_half = f.integer(std::bit_cast<std::uint32_t>(std::numbers::sqrt2_v<float> / 2));
  Value* exponent = b.CreateAShr(b.CreateSub(bits, root_of_half), fraction_bits);
  Value* r = b.CreateFSub(f.from_bits(b.CreateSub(bits, b.CreateShl(exponent, fraction_bits))),
                          f.number(1));
  Value* raised = b.CreateSelect(is_subnormal, f.integer(fraction_bits), f.integer(0));
  Value* n = b.CreateSIToFP(b.CreateSub(exponent, raised), x->getType());

  Value* rest = f.polynomial(p, r);
  Value* low = b.CreateFMul(n, f.number(ln2_low));
  Value* small = b.CreateFAdd(f.multiply_add(b.CreateFMul(r, r), rest, low), r);
  Value* result = f.multiply_add(n, f.number(ln2_high), small);
  result = b.CreateSelect(b.CreateFCmpOLT(x, f.number(infinity)), result, x);
  result = b.CreateSelect(b.CreateFCmpOLT(x, f.number(0)), llvm::ConstantFP::getNaN(x->getType()),
                          result);
  return b.CreateSelect(b.CreateFCmpOEQ(x, f.number(0)), f.number(-infinity), result);
}

Value* emit_tanh(Builder& b, Value* x) {
  constexpr std::array p = {1.0, 0.133810267, 0.00349558936, 2.06091026e-05, 1.3354688e-08};
  constexpr std::array q = {1.0, 0.467143416, 0.0258769877, 0.000328563707, 7.77656965e-07};
  return Floats(b, x).saturating(x, 9, p, q);
}

Value* emit_erf(Builder& b, Value* x) {
  constexpr std::array p = {1.12837911,    0.190407008,    0.0527487993,
                            0.00376564171, 0.000284883572, 2.05008678e-06};
  constexpr std::array q = {1.0,         0.502076566,   0.114109337,
                            0.014969266, 0.00116254203, 3.80917554e-05};
  return Floats(b, x).saturating(x, 3.92, p, q);
}

}  // namespace ferrule::host
