// The exponential function on packs.
#pragma once

#include "lsq/detail/simd/dispatch.hpp"

namespace lsq::detail {

/// eˣ to about 2 ulps for x ≤ 709. It is 0 below −700, so that no result is subnormal.
template <class T, int N>
LSQ_INLINE Pack<T, N> exp(const Pack<T, N>& x) {
  using P = Pack<T, N>;
  if constexpr (N == 1) {
    using std::exp;
    return P(exp(x.v));
  } else {
    constexpr double lowest = -700;
    constexpr double log2_e = 0x1.71547652b82fep0;
    constexpr double ln2_high = 0x1.62e42fefp-1, ln2_low = 0x1.473de6af278edp-34;
    constexpr double rounder = 0x1.8p52 + 1023;  // leaves the biased exponent k in the low bits

    // x = k·ln 2 + r with |r| ≤ 0.35, where Taylor's series needs 13 terms.
    P power = fp_barrier(mul_add(x, P(log2_e), P(rounder)));
    const P k = fp_barrier(power - rounder);
    const P r = mul_add(k, P(-ln2_low), fp_barrier(mul_add(k, P(-ln2_high), x)));
    const P square = r * r;
    P even = 1.0 / 479001600, odd = 1.0 / 39916800;
    LSQ_UNROLL
    for (const double factorial : {3628800.0, 40320.0, 720.0, 24.0, 2.0}) {
      even = mul_add(even, square, P(1 / factorial));
    }
    LSQ_UNROLL
    for (const double factorial : {362880.0, 5040.0, 120.0, 6.0, 1.0}) {
      odd = mul_add(odd, square, P(1 / factorial));
    }
    using Bits = typename lanes::Register<T, N>::Bits;
    power.v = reinterpret_cast<decltype(power.v)>(reinterpret_cast<Bits>(power.v) << 52U);
    return if_less(x, P(lowest), P(0), mul_add(mul_add(even, r, odd), r, P(1)) * power);
  }
}

}  // namespace lsq::detail
