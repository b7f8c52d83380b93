// Twice the working precision, as an unevaluated sum hi + lo (Dekker 1971), on numbers or packs.
// Each step whose rounding error is recovered passes through `opaque`, so that -ffast-math and
// contraction cannot simplify the error away.
#pragma once

#include "lsq/detail/simd/dispatch.hpp"

namespace lsq::detail {

template <std::floating_point T>
LSQ_INLINE T fp_barrier(T x) {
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
    const P a_big = fp_barrier(splitter * a), b_big = fp_barrier(splitter * b);
    const P a1 = fp_barrier(a_big - fp_barrier(a_big - a)), a2 = fp_barrier(a - a1);
    const P b1 = fp_barrier(b_big - fp_barrier(b_big - b)), b2 = fp_barrier(b - b1);
    return fp_barrier(fp_barrier(fp_barrier(fp_barrier(a1 * b1 - p) + a1 * b2) + a2 * b1) +
                      a2 * b2);
  }
}

template <std::floating_point T>
LSQ_INLINE T product_error(T a, T b, T p) {
  return product_error<T, 1>(a, b, p).v;
}

/// V is a floating-point type or a Pack. Each operation errs by about ε² of its operands.
template <class V>
struct DoubleDouble {
  V hi;
  V lo;

  DoubleDouble() = default;
  LSQ_INLINE DoubleDouble(const V& value) : hi(value), lo(0) {}
  LSQ_INLINE DoubleDouble(const V& high, const V& low) : hi(high), lo(low) {}

  /// a + b, exactly.
  LSQ_INLINE static DoubleDouble two_sum(const V& a, const V& b) {
    const V s = fp_barrier(fp_barrier(a) + fp_barrier(b));
    const V b_part = fp_barrier(s - a);
    return {s, fp_barrier(fp_barrier(a - fp_barrier(s - b_part)) + fp_barrier(b - b_part))};
  }

  /// a·b, exactly.
  LSQ_INLINE static DoubleDouble two_product(const V& a, const V& b) {
    const V p = fp_barrier(fp_barrier(a) * fp_barrier(b));
    return {p, product_error(a, b, p)};
  }

  /// big + small, exactly if |big| ≥ |small|.
  LSQ_INLINE static DoubleDouble fast_two_sum(const V& big, const V& small) {
    const V rest = fp_barrier(small);
    const V s = fp_barrier(big + rest);
    return {s, fp_barrier(rest - fp_barrier(s - big))};
  }

  LSQ_INLINE DoubleDouble operator-() const { return {-hi, -lo}; }

  LSQ_INLINE friend DoubleDouble operator+(const DoubleDouble& a, const DoubleDouble& b) {
    return apply<add>(a, b);
  }
  LSQ_INLINE friend DoubleDouble operator-(const DoubleDouble& a, const DoubleDouble& b) {
    return a + -b;
  }
  LSQ_INLINE friend DoubleDouble operator*(const DoubleDouble& a, const DoubleDouble& b) {
    return apply<multiply>(a, b);
  }
  LSQ_INLINE friend DoubleDouble operator/(const DoubleDouble& a, const DoubleDouble& b) {
    return apply<divide>(a, b);
  }

  /// a·b + c without a call, for inner loops.
  LSQ_INLINE friend DoubleDouble mul_add(const DoubleDouble& a, const DoubleDouble& b,
                                         const DoubleDouble& c) {
    return add(multiply(a, b), c);
  }

  LSQ_INLINE void operator+=(const DoubleDouble& b) { *this = *this + b; }
  LSQ_INLINE void operator-=(const DoubleDouble& b) { *this = *this - b; }
  LSQ_INLINE void operator*=(const DoubleDouble& b) { *this = *this * b; }

 private:
  LSQ_INLINE static DoubleDouble add(const DoubleDouble& a, const DoubleDouble& b) {
    const DoubleDouble s = two_sum(a.hi, b.hi);
    return fast_two_sum(s.hi, s.lo + (a.lo + b.lo));
  }
  LSQ_INLINE static DoubleDouble multiply(const DoubleDouble& a, const DoubleDouble& b) {
    const DoubleDouble p = two_product(a.hi, b.hi);
    return fast_two_sum(p.hi, p.lo + (a.hi * b.lo + a.lo * b.hi));
  }
  LSQ_INLINE static DoubleDouble divide(const DoubleDouble& a, const DoubleDouble& b) {
    const V first = fp_barrier(a.hi / b.hi);
    return fast_two_sum(first, add(a, -multiply(b, first)).hi / b.hi);
  }

  /// On single numbers an operation is a call, which costs little time and saves much code.
  template <auto Operation>
  LSQ_INLINE static DoubleDouble apply(const DoubleDouble& a, const DoubleDouble& b) {
    if constexpr (std::floating_point<V>) {
      return call<Operation>(a, b);
    } else {
      return Operation(a, b);
    }
  }
  template <auto Operation>
  LSQ_NOINLINE static DoubleDouble call(DoubleDouble a, DoubleDouble b) {
    return Operation(a, b);
  }
};

/// sum + error += a·b, with an error of ε²·sum. The sum must start at an offset well above all
/// partial sums, so that each step changes it by an amount that is known exactly.
template <class P>
LSQ_INLINE void add_product(P& sum, P& error, const P& a, const P& b) {
  if constexpr (P::fuses) {
    const P next = fused(a, b, sum);
    error += fused(a, b, sum - next);
    sum = next;
  } else {
    const DoubleDouble<P> product = DoubleDouble<P>::two_product(a, b);
    const DoubleDouble<P> next = DoubleDouble<P>::fast_two_sum(sum, product.hi);
    error += next.lo + product.lo;
    sum = next.hi;
  }
}

template <std::floating_point T>
T mul_add(T a, T b, T c) {
  return a * b + c;
}

template <std::floating_point T>
T rounded(T x) {
  return x;
}

template <class T>
T rounded(const DoubleDouble<T>& x) {
  return x.hi;
}

/// The floating-point type of a number type N, which is plain or Extended.
template <class N>
using Plain = decltype(rounded(std::declval<N>()));

template <class N>
inline constexpr bool is_double_double = !std::floating_point<N>;

/// A pack of extended numbers. In memory the two parts of each stand side by side.
template <class P, class T>
LSQ_INLINE DoubleDouble<P> load_double_double(const DoubleDouble<T>* from) {
  if constexpr (P::size == 1) {
    return {from->hi, from->lo};
  } else {
    const T* parts = reinterpret_cast<const T*>(from);
    const P a = P::load(parts), b = P::load(parts + P::size);
    return {shuffle<every_second<0>>(a, b), shuffle<every_second<1>>(a, b)};
  }
}

template <class P, class T>
LSQ_INLINE void store_double_double(const DoubleDouble<P>& pack, DoubleDouble<T>* to) {
  if constexpr (P::size == 1) {
    *to = {pack.hi.v, pack.lo.v};
  } else {
    T* parts = reinterpret_cast<T*>(to);
    shuffle<interleaved<P::size, 0>>(pack.hi, pack.lo).store(parts);
    shuffle<interleaved<P::size, 1>>(pack.hi, pack.lo).store(parts + P::size);
  }
}

}  // namespace lsq::detail
