// Fourier transforms, windows and mel filters.
#include "compiler/import/onnx/operators.h"
#include "compiler/ir/interpret.h"
#include "compiler/ops/array.h"
#include "compiler/ops/fourier.h"
#include "compiler/ops/spectra.h"

namespace ferrule::onnx {
namespace {

std::int64_t length_input(Call& call, std::size_t position) {
  return ops::fourier_length(call.size_input(position));
}

Value dft(Builder& b, Call& call) {
  const Value x = call.input(0);
  const std::int64_t axis =
      ops::resolve_axis(call.optional_input(2) ? length_input(call, 2)
                                               : call.integer("axis", call.opset() < 20 ? 1 : -2),
                        x.rank());
  ops::FourierOptions options{.is_inverse = call.flag("inverse"),
                              .is_one_sided = call.flag("onesided")};
  const ir::Dim size =
      options.is_inverse && options.is_one_sided ? (x.dim(axis) - 1) * 2 : x.dim(axis);
  options.length = call.optional_input(1) ? length_input(call, 1) : ops::fourier_length(size);
  if (options.is_inverse && options.length > 0)
    options.factor = 1 / static_cast<double>(options.length);
  return ops::fourier(b, x, axis, options);
}

Value stft(Builder& b, Call& call) {
  // PyTorch's exporters leave out a real signal's last axis, and ONNX Runtime lets them.
  const Value signal =
      call.input(0).rank() == 2 ? ops::unsqueeze(b, call.input(0), {2}) : call.input(0);
  require(signal.rank() == 3, "expected [batch, samples, 1 or 2], got {}", signal.type());
  const std::optional<Value> window = call.optional_input(2);
  const std::int64_t length =
      call.optional_input(3) ? length_input(call, 3)
                             : ops::fourier_length(window ? window->type().size() : signal.dim(1));
  ops::Array frames(b, ops::frames(b, signal, 1, length, length_input(call, 1)));
  if (window) frames = frames * ops::reshape(b, *window, {length, 1});
  return ops::fourier(b, frames, 2,
                      {.length = length, .is_one_sided = call.flag("onesided", true)});
}

DType output_type(Call& call) {
  const std::optional<std::int64_t> code = call.find<std::int64_t>("output_datatype");
  return code ? to_dtype(*code) : DType::float32;
}

constexpr ops::CosineTerms hamming_terms = {25.0 / 46, 21.0 / 46, 0};

template <const ops::CosineTerms& Terms>
Value window(Builder& b, Call& call) {
  return ops::cosine_window(b, call.size_input(0), Terms, call.flag("periodic", true),
                            output_type(call));
}

Value mel_weight_matrix(Builder& b, Call& call) {
  const auto number = [&](std::size_t position) {
    call.scalar_input(position);
    return ir::convert(DType::float64, call.constant_input(position)).elements<double>()[0];
  };
  const Tensor filters = ops::mel_filters(
      {length_input(call, 0), length_input(call, 1), number(2), number(3), number(4)});
  return ops::cast(b, b.constant(filters), output_type(call));
}

constexpr auto transform_limits =
    "A fixed length of at most 2²⁰, with no prime factor above 2,048.";

constexpr auto audio_table = std::to_array<Operator>({
    {"BlackmanWindow", window<ops::blackman_terms>},
    {"DFT", dft, transform_limits},
    {"HammingWindow", window<hamming_terms>},
    {"HannWindow", window<ops::hann_terms>},
    {"MelWeightMatrix", mel_weight_matrix, "Its inputs must be known when compiling."},
    {"STFT", stft, transform_limits},
});

}  // namespace

std::span<const Operator> audio_operators() { return audio_table; }

}  // namespace ferrule::onnx
