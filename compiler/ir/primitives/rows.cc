#include "compiler/ir/primitives/rows.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/primitives/rounding.h"
#include "hw/isa/row.h"

namespace ferrule::ir {
namespace {

constexpr std::int64_t shift_period = 1 << isa::shift_bits;
constexpr int most_borrowed_bits = 15;

Expr shifted_down(const Expr& value, const Expr& bits) {
  return call(Function::shift_right, {value, bits});
}

Expr low_bits(const Expr& value, int count) {
  return call(Function::bit_and, {value, int64((std::int64_t{1} << count) - 1)});
}

/// The bits by which a rescale is too large for a shift of zero.
int borrowed_bits(const ScaleRows& op, const Quantization& operand) {
  double largest = 0;
  for (std::size_t c = 0; c < (op.quantization.axis ? op.quantization : operand).scales.size();
       ++c) {
    const auto channel = static_cast<std::int64_t>(c);
    largest = std::max(largest, double{operand.scale(channel)} / op.quantization.scale(channel));
  }
  if (width_of(op) == DType::int16) largest /= 256;
  return std::clamp(std::ilogb(std::max(largest, 1.0)) - 6, 0, most_borrowed_bits);
}

}  // namespace

Computation Inverse::define(Definition& d, Operands in) const {
  const Operand& x = in[0];
  d.require_plain(x);
  d.require(x.dtype == DType::int64, "expected int64, got {}", x);
  const auto& mantissas = isa::inverse_mantissas;
  const Tensor table =
      Tensor::of<std::int16_t>({std::ssize(mantissas)}, {mantissas.begin(), mantissas.end()});
  constexpr std::int64_t entries = 1 << isa::inverse_index_bits;
  return d.compute(x.shape, std::nullopt, [&](const Indices& i) {
    const Expr total = clamp(x.at(i), int64(1), int64((std::int64_t{1} << 52) - 1));
    // A float64 holds the total exactly, and its own bits have the place and what follows it.
    const Expr bits({DType::int64, expr::Convert{convert(DType::float64, total), true}});
    const Expr place = shifted_down(bits, int64(52)) - int64(1023);
    Expr index =
        low_bits(shifted_down(bits, int64(52 - isa::inverse_index_bits)), isa::inverse_index_bits);
    if (takes_root) {
      index = int64(entries) + shifted_down(low_bits(place, 1) * int64(entries) + index, int64(1));
    }
    const Expr exponent = call(Function::minimum, {shifted_down(place, int64(takes_root ? 1 : 0)),
                                                   int64((1 << isa::factor_exponent_bits) - 1)});
    return convert(DType::int16,
                   exponent * int64(1 << isa::factor_mantissa_bits) +
                       convert(DType::int64, Expr({DType::int16, expr::Lookup{table, 0, index}})));
  });
}

std::vector<isa::Rescale> ScaleRows::rescales(const Quantization& operand) const {
  const int borrowed = borrowed_bits(*this, operand);
  Quantization smaller = operand;
  for (float& scale : smaller.scales) scale = std::ldexp(scale, -borrowed);
  std::vector<isa::Rescale> result = rounding().rescales(smaller);
  for (isa::Rescale& each : result)
    each.shift = (each.shift + shift_period - borrowed) % shift_period;
  return result;
}

std::int64_t ScaleRows::least_total(const Quantization& operand, bool takes_root) const {
  return std::int64_t{1} << (borrowed_bits(*this, operand) * (takes_root ? 2 : 1));
}

Computation ScaleRows::define(Definition& d, Operands in) const {
  const Operand& x = in[0];
  const Operand& factors = in[1];
  const Requantize last = rounding();
  check_rounded(d, {width_of(last), x.shape, quantization});
  check_bounds(d, last);
  d.require(x.quantization.has_value(), "expected a quantized input, got plain {}", x);
  d.require(!quantization.axis || !x.scaled_axis() || x.scaled_axis() == quantization.axis,
            "the scales of {} and of the result are along different axes", x);
  d.require_plain(factors);
  d.require(factors.dtype == DType::int16, "expected factors of int16, got {}", factors);
  d.require_same_shape(d.broadcast(x.shape, factors.shape), x.shape);

  std::vector<std::int64_t> multipliers, shifts;
  for (const isa::Rescale& rescale : rescales(*x.quantization)) {
    multipliers.push_back(rescale.multiplier);
    shifts.push_back(rescale.shift);
  }
  const std::optional<std::int64_t> axis = quantization.axis ? quantization.axis : x.scaled_axis();
  return d.compute(x.shape, quantization, [&](const Indices& i) {
    // `isa::scaled`, and then the term.
    constexpr int bits = isa::factor_mantissa_bits;
    const Expr factor = low_bits(convert(DType::int64, factors.broadcast_at(i)), 16);
    const Expr multiplier = shifted_down(
        for_channel(multipliers, axis, i) * (low_bits(factor, bits) + int64(1 << bits)),
        int64(bits + 1));
    const Expr shift =
        low_bits(for_channel(shifts, axis, i) + shifted_down(factor, int64(bits)), isa::shift_bits);
    const Expr product = convert(DType::int64, x.centered(x.at(i), i)) * multiplier *
                         int64(width_of(last) == DType::int16 ? 2 : 1);
    return convert(width_of(last), rounded(last, shifted_down(product, shift), last.bounds(), i));
  });
}

}  // namespace ferrule::ir
