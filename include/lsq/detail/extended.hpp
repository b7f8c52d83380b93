// Twice the working precision, as an unevaluated sum hi + lo (Dekker 1971), on numbers or packs.
// Each step whose rounding error is recovered passes through `opaque`, so that -ffast-math and
// contraction cannot simplify the error away.
#pragma once

#include "lsq/detail/simd.hpp"

namespace lsq::detail {

template <std::floating_point T>
LSQ_INLINE T opaque(T x) {
  lanes::hide(x);
  return x;
}

/// a·b − p exactly, where p is the rounded product.
template <class T, int N>
LSQ_INLINE Pack<T, N> product_error(const Pack<T, N>& a, const Pack<T, N>& b, const Pack<T, N>& p) {
  using P = Pack<T, N>;
  if constexpr (P::fuses) {
    return fused(a, b, -p);
  } else {  // Veltkamp's split into halves whose products are exact
    const P splitter = T(1) + T(std::uint64_t{1} << ((std::numeric_limits<T>::digits + 1) / 2));
    const P a_big = opaque(splitter * a), b_big = opaque(splitter * b);
    const P a1 = opaque(a_big - opaque(a_big - a)), a2 = opaque(a - a1);
    const P b1 = opaque(b_big - opaque(b_big - b)), b2 = opaque(b - b1);
    return opaque(opaque(opaque(opaque(a1 * b1 - p) + a1 * b2) + a2 * b1) + a2 * b2);
  }
}

template <std::floating_point T>
LSQ_INLINE T product_error(T a, T b, T p) {
  return product_error<T, 1>(a, b, p).v;
}

/// V is a floating-point type or a Pack. Each operation errs by about ε² of its operands.
template <class V>
struct Extended {
  V hi;
  V lo;

  Extended() = default;
  LSQ_INLINE Extended(const V& value) : hi(value), lo(0) {}
  LSQ_INLINE Extended(const V& high, const V& low) : hi(high), lo(low) {}

  /// a + b, exactly.
  LSQ_INLINE static Extended sum(const V& a, const V& b) {
    const V s = opaque(opaque(a) + opaque(b));
    const V b_part = opaque(s - a);
    return {s, opaque(opaque(a - opaque(s - b_part)) + opaque(b - b_part))};
  }

  /// a·b, exactly.
  LSQ_INLINE static Extended product(const V& a, const V& b) {
    const V p = opaque(opaque(a) * opaque(b));
    return {p, product_error(a, b, p)};
  }

  /// big + small, exactly if |big| ≥ |small|.
  LSQ_INLINE static Extended ordered_sum(const V& big, const V& small) {
    const V rest = opaque(small);
    const V s = opaque(big + rest);
    return {s, opaque(rest - opaque(s - big))};
  }

  LSQ_INLINE Extended operator-() const { return {-hi, -lo}; }

  LSQ_INLINE friend Extended operator+(const Extended& a, const Extended& b) {
    const Extended s = sum(a.hi, b.hi);
    return ordered_sum(s.hi, s.lo + (a.lo + b.lo));
  }
  LSQ_INLINE friend Extended operator-(const Extended& a, const Extended& b) { return a + -b; }
  LSQ_INLINE friend Extended operator*(const Extended& a, const Extended& b) {
    const Extended p = product(a.hi, b.hi);
    return ordered_sum(p.hi, p.lo + (a.hi * b.lo + a.lo * b.hi));
  }
  LSQ_INLINE friend Extended operator/(const Extended& a, const Extended& b) {
    const V first = opaque(a.hi / b.hi);
    return ordered_sum(first, (a - b * Extended(first)).hi / b.hi);
  }

  LSQ_INLINE void operator+=(const Extended& b) { *this = *this + b; }
  LSQ_INLINE void operator-=(const Extended& b) { *this = *this - b; }
  LSQ_INLINE void operator*=(const Extended& b) { *this = *this * b; }
};

}  // namespace lsq::detail
