#include <immintrin.h>

#define FERRULE_SIMD __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")))

#include "sim/functional/lanes.h"
#include "sim/functional/simd_kernel.h"

namespace ferrule::sim {
namespace {

template <int count>
struct Vnni : Vectors<count> {
  using Bytes = typename Vectors<count>::Bytes;
  using Words = typename Vectors<count>::Words;
  using Int32 = typename Vectors<count>::Int32;
  using Int64 = typename Vectors<count>::Int64;

  static constexpr int max_columns = 4;
  static constexpr int max_sums = 24;
  static constexpr bool saturates = false;

  FERRULE_SIMD static Words dot(Words sums, Words x, Words w) {
    if constexpr (count == 8) {
      return reinterpret_cast<Words>(_mm256_dpbusd_epi32(reinterpret_cast<__m256i>(sums),
                                                         reinterpret_cast<__m256i>(x),
                                                         reinterpret_cast<__m256i>(w)));
    } else {
      return reinterpret_cast<Words>(_mm512_dpbusd_epi32(reinterpret_cast<__m512i>(sums),
                                                         reinterpret_cast<__m512i>(x),
                                                         reinterpret_cast<__m512i>(w)));
    }
  }

  FERRULE_SIMD static Int32 widen(Bytes bytes) { return __builtin_convertvector(bytes, Int32); }

  FERRULE_SIMD static Bytes low_bytes(Int32 values) {
    return __builtin_convertvector(values, Bytes);
  }

  class Scale {
   public:
    FERRULE_SIMD Scale(Int32 multiplier, Int32 shift)
        : multiplier_(__builtin_convertvector(multiplier, Int64)),
          shift_(__builtin_convertvector(shift > 63 ? Int32{} + 63 : shift, Int64)) {}

    FERRULE_SIMD Int32 operator()(Int32 values) const {
      const Int64 largest = Int64{} + largest_term;
      Int64 terms = __builtin_convertvector(values, Int64) * multiplier_ >> shift_;
      terms = terms < -largest ? -largest : terms;
      return __builtin_convertvector(terms > largest ? largest : terms, Int32);
    }

   private:
    Int64 multiplier_, shift_;
  };
};

}  // namespace

std::unique_ptr<ComputeKernel> make_avx512_kernel(Buffers& buffers) {
  return with_lanes(buffers.hardware, [&]<int lanes>() -> std::unique_ptr<ComputeKernel> {
    return std::make_unique<SimdKernel<Vnni<std::min(lanes, 16)>, lanes>>(buffers);
  });
}

}  // namespace ferrule::sim
