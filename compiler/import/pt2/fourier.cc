// Fourier transforms and their windows.
#include "compiler/ops/fourier.h"

#include <cmath>

#include "compiler/import/pt2/operators.h"
#include "compiler/ops/arrange.h"
#include "compiler/ops/spectra.h"

namespace ferrule::pt2 {
namespace {

/// What a transform's sums are divided by, in the order of PyTorch's codes.
enum class Norm { none, root, length };

double factor_of(Norm norm, std::int64_t length) {
  const auto n = static_cast<double>(std::max<std::int64_t>(length, 1));
  return norm == Norm::none ? 1 : 1 / (norm == Norm::root ? std::sqrt(n) : n);
}

Norm norm_of(Call& c, bool is_inverse) {
  if (c.has("normalization"))
    return std::array{Norm::none, Norm::root,
                      Norm::length}[ops::resolve_axis(c.integer("normalization"), 3)];
  const std::string name = c.text("norm").value_or("backward");
  return name == "ortho"                      ? Norm::root
         : (name == "backward") == is_inverse ? Norm::length
                                              : Norm::none;
}

/// The first argument with a last axis for its parts, even if it is real.
Value with_parts(Builder& b, Call& c) {
  const Value x = c.self_as_result();
  return c.is_complex("self") ? x : ops::unsqueeze(b, x, {-1});
}

/// Along each axis of "dim", or the last `default_axes`. Only the last of them can be one-sided.
template <bool is_inverse, bool is_one_sided, int default_axes>
Value transform(Builder& b, Call& c) {
  Value x = with_parts(b, c);
  const bool inverts = is_inverse || !c.flag("forward", true);
  const Integers lengths = c.integers(c.has("n") ? "n" : "s");
  Integers axes = c.integers("dim");
  const std::int64_t count = default_axes > 0  ? default_axes
                             : lengths.empty() ? x.rank() - 1
                                               : std::ssize(lengths);
  if (!c.has("dim")) axes = ops::axes_from(x.rank() - 1 - count, x.rank() - 1);
  require(!axes.empty() && (lengths.empty() || lengths.size() == axes.size()),
          "expected a length for each axis");

  const Norm norm = norm_of(c, inverts);
  for (std::size_t turn = 0; turn < axes.size(); ++turn) {
    const std::size_t k = inverts ? turn : axes.size() - 1 - turn;
    const std::int64_t axis = ops::resolve_axis(axes[k], x.rank() - 1);
    const bool halves = c.flag("onesided", is_one_sided) && k + 1 == axes.size();
    const Dim whole =
        halves && inverts ? c.size("last_dim_size", (x.dim(axis) - 1) * 2) : x.dim(axis);
    const std::int64_t length =
        lengths.empty() || lengths[k] == -1 ? ops::fourier_length(whole) : lengths[k];
    x = ops::fourier(b, x, axis, {length, inverts, halves, factor_of(norm, length)});
  }
  return c.result().is_complex ? x : ops::squeeze(b, x, {-1});
}

/// What `stft` and `istft` share.
struct Framing {
  Framing(Builder& b, Call& c)
      : length(c.integer("n_fft")),
        step(c.integer("hop_length", length / 4)),
        window(b, centred_window(b, c)) {}

  Value centred_window(Builder& b, Call& c) const {
    const Dim size = c.size("win_length", length), before = (length - size) / 2;
    const Value given =
        c.has("window") ? c.value("window") : ops::full(b, c.result().dtype, {size}, 1);
    require(given.rank() == 1, "expected a real window, got {}", given.type());
    return ops::pad(b, ops::cast(b, given, c.result().dtype), {before}, {length - size - before},
                    ir::PadMode::constant);
  }

  std::int64_t length, step;
  Array window;
};

/// `torch.stft` has padded the signal already. It gives [..., bins, frames].
Value short_time_transform(Builder& b, Call& c) {
  c.ignore({"return_complex"});
  const Framing framing(b, c);
  const Value signal = with_parts(b, c);
  const Array frames(b, ops::frames(b, signal, ops::resolve_axis(-2, signal.rank()), framing.length,
                                    framing.step));
  const Value spectra = ops::fourier(
      b, frames * ops::unsqueeze(b, framing.window, {1}), -2,
      {.length = framing.length,
       .is_one_sided = c.flag("onesided", !c.is_complex("self")),
       .factor = factor_of(c.flag("normalized") ? Norm::root : Norm::none, framing.length)});
  return ops::swap_axes(b, spectra, -2, -3);
}

Value inverse_short_time_transform(Builder& b, Call& c) {
  require(!c.flag("return_complex"), "a complex signal isn't supported");
  const Framing framing(b, c);
  const Value given = c.complex("self");
  const Value spectra =
      ops::swap_axes(b, given.rank() == 3 ? ops::unsqueeze(b, given, {0}) : given, 1, 2);
  require(spectra.rank() == 4, "expected [batch, bins, frames], got {}", given.type());
  c.ignore({"onesided"});  // A real signal follows from the first half of its bins.
  const double factor = factor_of(c.flag("normalized") ? Norm::root : Norm::length, framing.length);
  const Value pieces =
      ops::squeeze(b, ops::fourier(b, spectra, 2, {framing.length, true, true, factor}), {3});
  const Array sums(b, ops::overlap_frames(b, framing.window * pieces, framing.step));
  const Value energy =
      (framing.window * framing.window).broadcast({1, pieces.dim(1), framing.length});

  const Dim start = c.flag("center", true) ? framing.length / 2 : 0, all = sums->dim(1);
  const Dim size = c.size("length", all - 2 * start);
  const Value signal = ops::pad(b, sums / ops::overlap_frames(b, energy, framing.step), {0, -start},
                                {0, size + start - all}, ir::PadMode::constant);
  return given.rank() == 3 ? ops::squeeze(b, signal, {0}) : signal;
}

Value window(Builder& b, Call& c, const ops::CosineTerms& terms) {
  c.ignore({"dtype"});
  const Dim size = c.size("window_length");
  return size == 1 ? ops::full(b, c.result().dtype, {1}, 1)
                   : ops::cosine_window(b, size, terms, c.flag("periodic", true), c.result().dtype);
}

constexpr Operator with_complex(std::string_view names, Value (*import)(Builder&, Call&)) {
  return {.names = names, .import = import, .knows_complex = true};
}

constexpr Operator fourier_table[] = {
    with_complex("fft_fft _fft_c2c _fft_r2c", transform<false, false, 1>),
    with_complex("fft_fft2", transform<false, false, 2>),
    with_complex("fft_fftn", transform<false, false, 0>),
    with_complex("fft_ifft", transform<true, false, 1>),
    with_complex("fft_ifft2", transform<true, false, 2>),
    with_complex("fft_ifftn", transform<true, false, 0>),
    with_complex("fft_rfft", transform<false, true, 1>),
    with_complex("fft_rfft2", transform<false, true, 2>),
    with_complex("fft_rfftn", transform<false, true, 0>),
    with_complex("fft_irfft _fft_c2r", transform<true, true, 1>),
    with_complex("fft_irfft2", transform<true, true, 2>),
    with_complex("fft_irfftn", transform<true, true, 0>),
    with_complex("stft", short_time_transform),
    with_complex("istft", inverse_short_time_transform),
    {"hann_window", [](Builder& b, Call& c) { return window(b, c, ops::hann_terms); }},
    {"blackman_window", [](Builder& b, Call& c) { return window(b, c, ops::blackman_terms); }},
    {"hamming_window",
     [](Builder& b, Call& c) {
       return window(b, c, {c.number("alpha", 0.54), c.number("beta", 0.46), 0});
     }},
};

}  // namespace

std::span<const Operator> fourier_operators() { return fourier_table; }

}  // namespace ferrule::pt2
