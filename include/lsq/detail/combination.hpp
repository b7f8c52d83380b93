// out −= Σₖ fₖ·columnₖ: the step behind residuals, predictions, Cholesky and triangular solves.
#pragma once

#include "lsq/detail/extended.hpp"

namespace lsq::detail {

/// Column k starts at columns + k·stride, and its factor is factors[k·factor_step].
template <class N>
struct Combination {
  const N* columns;
  Index stride;
  const N* factors;
  Index factor_step;
  Index terms;
};

struct CombinationKernel {
  /// `count` is a multiple of max_lanes.
  template <class P, class N>
  LSQ_INLINE static void run(N* out, Index count, const Combination<N>& sum) {
    Index i = 0;
    if constexpr (is_extended<N>) {
      for (; i < count; i += P::size) subtract_extended<P>(out, i, sum);
    } else {
      constexpr int chains = 8;  // independent sums, which hide the latency of the additions
      for (; i + chains * P::size <= count; i += chains * P::size) subtract<P, chains>(out, i, sum);
      for (; i < count; i += P::size) subtract<P, 1>(out, i, sum);
    }
  }

  template <class P, int Count, class T>
  LSQ_INLINE static void subtract(T* out, Index first, const Combination<T>& sum) {
    P total[std::size_t{Count}];
    LSQ_UNROLL
    for (int i = 0; i < Count; ++i) total[i] = P::load(out + first + i * P::size);
    for (Index k = 0; k < sum.terms; ++k) {
      const P factor = -sum.factors[k * sum.factor_step];
      const T* column = sum.columns + k * sum.stride + first;
      LSQ_UNROLL
      for (int i = 0; i < Count; ++i) {
        total[i] = mul_add(factor, P::load(column + i * P::size), total[i]);
      }
    }
    LSQ_UNROLL
    for (int i = 0; i < Count; ++i) total[i].store(out + first + i * P::size);
  }

  template <class P, class T>
  LSQ_INLINE static void subtract_extended(Extended<T>* out, Index first,
                                           const Combination<Extended<T>>& sum) {
    Extended<P> total = load_extended<P>(out + first);
    for (Index k = 0; k < sum.terms; ++k) {
      const Extended<T>& factor = sum.factors[k * sum.factor_step];
      total += load_extended<P>(sum.columns + k * sum.stride + first) *
               Extended<P>(-factor.hi, -factor.lo);
    }
    store_extended(total, out + first);
  }
};

template <class N>
[[gnu::noinline]] void subtract_in_packs(N* out, Index count, const Combination<N>& sum) {
  vectorised<CombinationKernel, Plain<N>>(out, count, sum);
}

/// Subtracts the combination from `count` numbers.
template <class N>
[[gnu::noinline]] void subtract(N* out, Index count, const Combination<N>& sum) {
  const Index packed = count / max_lanes * max_lanes;
  if (packed > 0) subtract_in_packs(out, packed, sum);
  for (Index i = packed; i < count; ++i) {
    N total = out[i];
    for (Index k = 0; k < sum.terms; ++k) {
      total = mul_add(-sum.factors[k * sum.factor_step], sum.columns[k * sum.stride + i], total);
    }
    out[i] = total;
  }
}

/// out += factor·in, on `count` numbers.
template <class N>
[[gnu::noinline]] void add_multiple(N* out, const N* in, N factor, Index count) {
  for (Index i = 0; i < count; ++i) out[i] = mul_add(factor, in[i], out[i]);
}

template <class N>
[[gnu::noinline]] void multiply(N* values, N factor, Index count) {
  for (Index i = 0; i < count; ++i) values[i] *= factor;
}

}  // namespace lsq::detail
