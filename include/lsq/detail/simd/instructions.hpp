// The instructions that portable vector syntax cannot name. They take references, so that no
// vector crosses a call between code for different CPUs.
#pragma once

#include <cmath>

#include "lsq/detail/simd/cpu.hpp"
#include "lsq/detail/types.hpp"

namespace lsq::detail::lanes {

template <class T, int N>
struct Register {
  using Type = T;
};

#if defined(FP_FAST_FMA) || defined(LSQ_NEON)
inline constexpr bool baseline_fuses = true;
#else
inline constexpr bool baseline_fuses = false;
#endif

#if defined(LSQ_NEON)
inline constexpr int baseline_registers = 32;
#else
inline constexpr int baseline_registers = 16;
#endif

/// Stops the optimiser from seeing how x was made: no reassociation, no contraction.
template <class V>
LSQ_INLINE void hide(V& x) {
#if defined(LSQ_AVX2)
  constexpr int x87_digits = 64;  // a long double of any other format is in an SSE register
  if constexpr (std::numeric_limits<V>::digits == x87_digits) {
    __asm__("" : "+t"(x));
  } else {
    __asm__("" : "+x"(x));
  }
#elif defined(LSQ_NEON)
  __asm__("" : "+w"(x));
#else
  memory_barrier(x);
#endif
}

template <class T>
LSQ_INLINE void fill(T& out, const T& x) {
  out = x;
}

template <class T>
LSQ_INLINE void root(T& x) {
  using std::sqrt;
  x = sqrt(x);
}

/// c ← a·b + c, rounded once.
template <std::floating_point T>
LSQ_INLINE void fuse(T& c, const T& a, const T& b) {
  c = std::fma(a, b, c);
}

/// no ← a < b ? yes : no.
template <class V>
LSQ_INLINE void pick(V& no, const V& a, const V& b, const V& yes) {
  no = a < b ? yes : no;
}

/// Bit i is set where lane i of a is less than that of b.
template <class T>
LSQ_INLINE unsigned less_bits(const T& a, const T& b) {
  return a < b ? 1U : 0U;
}

#if defined(LSQ_GNU_EXTENSIONS)
template <int N>
requires(N > 1) struct Register<double, N> {
  using Type LSQ_VECTOR(8 * N) = double;
  using Bits LSQ_VECTOR(8 * N) = std::uint64_t;
};

using V2 = Register<double, 2>::Type;

LSQ_INLINE void fill(V2& out, double x) { out = V2{x, x}; }
#if defined(LSQ_NEON)
LSQ_INLINE void root(V2& x) { __asm__("fsqrt %0.2d, %0.2d" : "+w"(x)); }
LSQ_INLINE void fuse(V2& c, const V2& a, const V2& b) {
  __asm__("fmla %0.2d, %1.2d, %2.2d" : "+w"(c) : "w"(a), "w"(b));
}
#else
LSQ_INLINE void root(V2& x) { x = V2{std::sqrt(x[0]), std::sqrt(x[1])}; }
LSQ_INLINE void fuse(V2& c, const V2& a, const V2& b) {
  c = V2{std::fma(a[0], b[0], c[0]), std::fma(a[1], b[1], c[1])};
}
#endif
LSQ_INLINE unsigned less_bits(const V2& a, const V2& b) {
  return less_bits(a[0], b[0]) | less_bits(a[1], b[1]) << 1U;
}
#endif

#if defined(LSQ_AVX2)
using V4 = Register<double, 4>::Type;
using V8 = Register<double, 8>::Type;

#define LSQ_WIDE_LANES(V, TARGET)                                              \
  [[TARGET]] inline void hide(V& x) { __asm__("" : "+v"(x)); }                 \
  [[TARGET]] inline void fill(V& out, double x) { out = x - V{}; }             \
  [[TARGET]] inline void root(V& x) { __asm__("vsqrtpd %0, %0" : "+v"(x)); }   \
  [[TARGET]] inline void fuse(V& c, const V& a, const V& b) {                  \
    __asm__("vfmadd231pd {%2, %1, %0|%0, %1, %2}" : "+v"(c) : "v"(a), "v"(b)); \
  }                                                                            \
  [[TARGET]] inline void pick(V& no, const V& a, const V& b, const V& yes) {   \
    no = a < b ? yes : no;                                                     \
  }
LSQ_WIDE_LANES(V4, LSQ_AVX2)
LSQ_WIDE_LANES(V8, LSQ_AVX512)
#undef LSQ_WIDE_LANES

[[LSQ_AVX2]] inline unsigned less_bits(const V4& a, const V4& b) {
  return static_cast<unsigned>(__builtin_ia32_movmskpd256(reinterpret_cast<V4>(a < b)));
}
[[LSQ_AVX512]] inline unsigned less_bits(const V8& a, const V8& b) {
  constexpr int less = 1, every_lane = 0xff, current_rounding = 4;
  return __builtin_ia32_cmppd512_mask(a, b, less, every_lane, current_rounding);
}

/// Two Newton steps from a 14-bit estimate of 1/√x take half the time of the divider.
[[LSQ_AVX512]] inline void quick_root(V8& x) {
  V8 inverse = x + std::numeric_limits<double>::min();
  __asm__("vrsqrt14pd %0, %0" : "+v"(inverse));
  const V8 first = x * inverse, half = 0.5 * inverse, error = 0.5 - first * half;
  const V8 second = first + first * error;
  x = second + (x - second * second) * (half + half * error);
}
#endif

template <class V>
LSQ_INLINE void quick_root(V& x) {
  root(x);
}

}  // namespace lsq::detail::lanes
