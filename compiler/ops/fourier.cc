#include "compiler/ops/fourier.h"

#include <cmath>
#include <complex>
#include <numbers>

#include "compiler/ops/arrange.h"
#include "compiler/ops/array.h"
#include "compiler/ops/composite.h"
#include "compiler/ops/positions.h"

namespace ferrule::ops {
namespace {

constexpr std::string_view fourier_kind = "dft";
constexpr std::int64_t max_length = 1 << 20;

/// A longer transform is cut into shorter ones. One of a prime length can't be, and its matrix
/// grows with the square of that.
constexpr std::int64_t longest_direct = 32, longest_prime = 2048;

/// exp(-2 pi i k / n), or its conjugate.
std::complex<double> twiddle(std::int64_t k, std::int64_t n, bool is_inverse) {
  k %= n;
  const std::complex<double> turn =
      std::polar(1.0, (is_inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(k) /
                          static_cast<double>(n));
  // At a quarter turn, a part is exactly zero.
  return 4 * k % n == 0 ? std::complex(std::round(turn.real()), std::round(turn.imag())) : turn;
}

/// Of [rows, n, 1 or 2], as one product.
Value transform_directly(Builder& b, Value x, bool is_inverse) {
  const std::int64_t n = x.dim(1).value(), parts = x.dim(2).value();
  require(n <= longest_prime, "its length has the prime factor {}, and the limit for one is {}", n,
          longest_prime);
  std::vector<double> matrix;
  for (std::int64_t row = 0; row < n * parts; ++row) {
    for (std::int64_t k = 0; k < n; ++k) {
      const std::complex<double> w = twiddle(row / parts * k, n, is_inverse);
      const bool is_real = row % parts == 0;
      matrix.insert(matrix.end(), {is_real ? w.real() : -w.imag(), is_real ? w.imag() : w.real()});
    }
  }
  const Value product = b.add(ir::MatMul{}, b.add(ir::Reshape{{x.dim(0), n * parts}}, x),
                              b.constant(Tensor::of({n * parts, 2 * n}, matrix)));
  return b.add(ir::Reshape{{x.dim(0), n, 2}}, product);
}

/// Likewise, by Cooley and Tukey's method: as a matrix of p by q, the signal is transformed along
/// its columns, turned, and transformed along its rows.
Value transform(Builder& b, Value x, bool is_inverse) {
  const std::int64_t n = x.dim(1).value();
  auto p = static_cast<std::int64_t>(std::sqrt(n));
  while (n % p != 0) --p;
  if (n <= longest_direct || p == 1) return transform_directly(b, x, is_inverse);
  const std::int64_t q = n / p;
  const ir::Dim& rows = x.dim(0);
  const auto down_columns = [&](Value matrices, std::int64_t height, std::int64_t width) {
    const Value columns =
        swap_axes(b, b.add(ir::Reshape{{rows, height, width, matrices.dim(-1)}}, matrices), 1, 2);
    const Value flat = b.add(ir::Reshape{{rows * width, height, columns.dim(3)}}, columns);
    return b.add(ir::Reshape{{rows, width, height, 2}}, transform(b, flat, is_inverse));
  };
  std::vector<double> turns;
  for (std::int64_t i = 0; i < n; ++i) {
    const std::complex<double> w = twiddle(i / p * (i % p), n, is_inverse);
    turns.insert(turns.end(), {w.real(), w.imag()});
  }
  const Value turned =
      complex_multiply(b, down_columns(x, p, q), b.constant(Tensor::of({q, p, 2}, turns)));
  return b.add(ir::Reshape{{rows, n, 2}}, swap_axes(b, down_columns(turned, q, p), 1, 2));
}

Value with_length(Builder& b, Value x, std::int64_t length) {
  return x.dim(1) == length ? x : b.add(ir::Pad{{0, 0, 0}, {0, length - x.dim(1), 0}}, x);
}

/// Of [rows, any length, 1 or 2].
Value transform_rows(Builder& b, Value x, const FourierOptions& options) {
  const std::int64_t n = options.length, bins = n / 2 + 1;
  if (!options.is_one_sided || !options.is_inverse) {
    const Value spectrum = transform(b, with_length(b, x, n), options.is_inverse);
    return options.is_one_sided ? b.add(ir::Slice{1, 0, bins}, spectrum) : spectrum;
  }
  // Each bin that is missing is the conjugate of another, and so doubles that one's real part.
  std::vector<double> counts(bins, 2);
  counts.front() = 1;
  if (n % 2 == 0) counts.back() = 1;
  const Array weighted =
      Array(b, with_length(b, x, bins)) * b.constant(Tensor::of({bins, 1}, counts));
  return b.add(ir::Slice{2, 0, 1}, transform(b, with_length(b, weighted, n), true));
}

}  // namespace

Value fourier(Builder& b, Value x, std::int64_t axis, const FourierOptions& options) {
  require(is_float(x.dtype()) && x.rank() >= 2 && (x.dim(-1) == 1 || x.dim(-1) == 2),
          "expected floats whose last axis holds 1 or 2 parts of a number, got {}", x.type());
  axis = resolve_axis(axis, x.rank());
  require(axis < x.rank() - 1, "the last axis holds a number's parts, and can't be transformed");
  require(options.length >= 1 && options.length <= max_length,
          "expected a length from 1 to {}, got {}", max_length, options.length);
  const ir::Parameters parameters = {{"axes", std::vector{axis}},
                                     {"direction", options.is_inverse ? "inverse" : "forward"}};
  return composite(
      b, std::string(fourier_kind), parameters, x, [&](Builder& body, Value own) -> Value {
        const Array last(body, swap_axes(body, cast(body, own, DType::float64), axis, -2));
        const ir::Shape others(last->shape().begin(), last->shape().end() - 2);
        const Array rows(
            body,
            transform_rows(body, last.reshaped({product(others), last->dim(-2), last->dim(-1)}),
                           options));
        const Value result =
            (options.factor == 1 ? rows : rows * options.factor)
                .as(own.dtype())
                .reshaped(splice(others, std::ssize(others), 0, {rows->dim(1), rows->dim(2)}));
        return swap_axes(body, result, axis, -2);
      });
}

bool is_fourier(Value value) {
  return is_composite(value, fourier_kind) || value.location().composite == fourier_kind;
}

std::int64_t fourier_length(const ir::Dim& size) {
  require(size.is_static(), "a transform of {} points needs a fixed length; set it with --shape",
          size);
  return size.value();
}

Value complex(Builder& b, Value real, Value imaginary) {
  real = expand(b, real, imaginary.shape());
  return stack(b, {real, expand(b, imaginary, real.shape())}, -1);
}

Value real_part(Builder& b, Value z) { return select(b, z, -1, 0); }

Value imaginary_part(Builder& b, Value z) { return select(b, z, -1, 1); }

Value conjugate(Builder& b, Value z) {
  return Array(b, z) * cast(b, b.constant(Tensor::of<float>({2}, {1, -1})), z.dtype());
}

Value complex_multiply(Builder& b, Value left, Value right) {
  const Array x(b, real_part(b, left)), y(b, imaginary_part(b, left));
  const Value u = real_part(b, right), v = imaginary_part(b, right);
  const Value real = x * u - y * v;
  return complex(b, real, x * v + y * u);
}

Value squared_magnitude(Builder& b, Value z) {
  const Array x(b, real_part(b, z)), y(b, imaginary_part(b, z));
  return x * x + y * y;
}

Value magnitude(Builder& b, Value z) { return map(b, ir::Function::sqrt, squared_magnitude(b, z)); }

}  // namespace ferrule::ops
