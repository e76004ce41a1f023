// The vector type of one instruction set. Only *.simd.cpp files include this.
#pragma once

#include <cstdint>
#include <utility>

#include "core/dispatch.hpp"
#include "core/view.hpp"

#ifdef __AVX2__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define SPLINEFAST_EXPORT_KERNELS(Table, ...)                          \
  template <>                                                          \
  const Table& compiled_for<Table, InstructionSet::SPLINEFAST_SET>() { \
    static constexpr Table table{__VA_ARGS__};                         \
    return table;                                                      \
  }

// Unrolling lets the compiler keep small arrays of packs in registers.
#define SPLINEFAST_UNROLL _Pragma("GCC unroll 16")

namespace splinefast::inline SPLINEFAST_SET {

#ifdef __AVX512F__
inline constexpr Index lanes = 8;
#elif defined(__AVX2__)
inline constexpr Index lanes = 4;
#else
inline constexpr Index lanes = 2;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr int registers = 32;
#else
inline constexpr int registers = 16;
#endif

using Pack = double __attribute__((vector_size(lanes * sizeof(double))));
using Mask = decltype(Pack{} < Pack{1});
using LaneSequence = std::make_integer_sequence<int, lanes>;

SPLINEFAST_INLINE Pack broadcast(double value) { return value - Pack{}; }

template <int... lane>
SPLINEFAST_INLINE Mask lane_numbers(std::integer_sequence<int, lane...> /*lanes*/) {
  return Mask{lane...};
}
SPLINEFAST_INLINE Mask first_lanes(Index count) { return lane_numbers(LaneSequence{}) < count; }

SPLINEFAST_INLINE Pack load(const double* source) {
  Pack value;
  __builtin_memcpy(&value, source, sizeof value);
  return value;
}
SPLINEFAST_INLINE void store(double* target, Pack value) {
  __builtin_memcpy(target, &value, sizeof value);
}

// These touch only the first `count` lanes, which may be more than there are. The rest load as 0.
SPLINEFAST_INLINE Pack load(const double* source, Index count) {
  if (__builtin_constant_p(count) && count >= lanes) return load(source);
#ifdef __AVX512F__
  return _mm512_maskz_loadu_pd((1U << smaller(count, lanes)) - 1, source);
#elif defined(__AVX2__)
  return _mm256_maskload_pd(source, reinterpret_cast<__m256i>(first_lanes(count)));
#else
  return count > 1 ? load(source) : Pack{*source, 0};
#endif
}
SPLINEFAST_INLINE void store(double* target, Pack value, Index count) {
  if (count >= lanes) {
    store(target, value);
    return;
  }
#ifdef __AVX512F__
  _mm512_mask_storeu_pd(target, (1U << count) - 1, value);
#else
  SPLINEFAST_UNROLL
  for (Index lane = 0; lane < lanes - 1; ++lane) {
    if (lane < count) target[lane] = value[lane];
  }
#endif
}

template <int... lane>
SPLINEFAST_INLINE Pack load_strided(const double* source, Index stride, Index count,
                                    std::integer_sequence<int, lane...> /*lanes*/) {
  if (count >= lanes) return Pack{source[lane * stride]...};
  return Pack{(lane < count ? source[lane * stride] : 0.0)...};
}
SPLINEFAST_INLINE Pack load_strided(const double* source, Index stride, Index count) {
  return stride == 1 ? load(source, count) : load_strided(source, stride, count, LaneSequence{});
}

// Keeps a loaded value in a register. GCC would load it again for each use in a full tile.
SPLINEFAST_INLINE Pack held(Pack value) {
#ifdef __AVX2__
  asm("" : "+v"(value));
#endif
  return value;
}

// a * b + c, with one rounding where the processor can.
SPLINEFAST_INLINE Pack multiply_add(Pack a, Pack b, Pack c) {
#ifdef __AVX512F__
  return _mm512_fmadd_pd(a, b, c);
#elif defined(__AVX2__)
  return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f64(c, a, b);
#else
  return a * b + c;
#endif
}

// a * b + c with one rounding, for a c whose sum with the rounded a * b is exact.
SPLINEFAST_INLINE Pack cancel_product(Pack a, Pack b, Pack c) {
#if defined(__AVX2__) || defined(__aarch64__)
  return multiply_add(a, b, c);
#else
  // Dekker's product: halves of 26 bits multiply exactly.
  constexpr double splitter = 0x1p27 + 1;
  const Pack a_high = a * splitter - (a * splitter - a);
  const Pack b_high = b * splitter - (b * splitter - b);
  const Pack a_low = a - a_high;
  const Pack b_low = b - b_high;
  const Pack product = a * b;
  return (product + c) +
         (((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low);
#endif
}

SPLINEFAST_INLINE Pack magnitude(Pack value) {
  return reinterpret_cast<Pack>(reinterpret_cast<Mask>(value) & INT64_MAX);
}
SPLINEFAST_INLINE Pack maximum(Pack a, Pack b) { return a > b ? a : b; }
SPLINEFAST_INLINE Pack minimum(Pack a, Pack b) { return a < b ? a : b; }

SPLINEFAST_INLINE Pack square_root(Pack value) {
  SPLINEFAST_UNROLL
  for (Index lane = 0; lane < lanes; ++lane) value[lane] = __builtin_sqrt(value[lane]);
  return value;
}

SPLINEFAST_INLINE bool any(Mask mask) {
#ifdef __AVX512F__
  return _mm512_movepi64_mask(reinterpret_cast<__m512i>(mask)) != 0;
#elif defined(__AVX2__)
  return _mm256_movemask_pd(reinterpret_cast<Pack>(mask)) != 0;
#else
  return (mask[0] | mask[1]) != 0;
#endif
}

SPLINEFAST_INLINE double sum(Pack value) {
  double total = value[0];
  SPLINEFAST_UNROLL
  for (Index lane = 1; lane < lanes; ++lane) total += value[lane];
  return total;
}
SPLINEFAST_INLINE double largest(Pack value) {
  double best = value[0];
  SPLINEFAST_UNROLL
  for (Index lane = 1; lane < lanes; ++lane) best = value[lane] > best ? value[lane] : best;
  return best;
}

// Cuts a and b into runs of `width` lanes, and takes the even runs of each in turn, or the odd
// ones. That is one instruction on every processor.
template <int width, bool odd, int... lane>
SPLINEFAST_INLINE Pack alternate(Pack a, Pack b, std::integer_sequence<int, lane...> /*lanes*/) {
  constexpr int skipped = odd ? width : 0;
#ifdef __clang__
  return __builtin_shufflevector(a, b, (lane + skipped + lane / width % 2 * (lanes - width))...);
#else
  return __builtin_shuffle(a, b, Mask{(lane + skipped + lane / width % 2 * (lanes - width))...});
#endif
}

template <int width = 1>
SPLINEFAST_INLINE void transpose(Pack (&tile)[lanes]) {
  SPLINEFAST_UNROLL
  for (Index row = 0; row < lanes; ++row) {
    if ((row & width) != 0) continue;
    const Pack even = alternate<width, false>(tile[row], tile[row + width], LaneSequence{});
    tile[row + width] = alternate<width, true>(tile[row], tile[row + width], LaneSequence{});
    tile[row] = even;
  }
  if constexpr (width < lanes / 2) transpose<2 * width>(tile);
}

// Lane i is the sum of sums[i], for far fewer shuffles than summing them in turn.
template <int width = 1>
SPLINEFAST_INLINE Pack sum_each(Pack (&sums)[lanes]) {
  SPLINEFAST_UNROLL
  for (Index row = 0; row < lanes; row += Index{2} * width) {
    sums[row] = alternate<width, false>(sums[row], sums[row + width], LaneSequence{}) +
                alternate<width, true>(sums[row], sums[row + width], LaneSequence{});
  }
  if constexpr (width < lanes / 2) return sum_each<2 * width>(sums);
  return sums[0];
}

}  // namespace splinefast::inline SPLINEFAST_SET
