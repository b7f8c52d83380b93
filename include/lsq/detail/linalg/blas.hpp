// The small routines of linear algebra, on plain or double-double numbers. Most stand on gemv_sub,
// out −= Σₖ fₖ·columnₖ: the step behind residuals, predictions, Cholesky and triangular solves.
#pragma once

#include "lsq/detail/linalg/double_double.hpp"
#include "lsq/detail/matrix.hpp"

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

struct GemvLoop {
  /// `count` is a multiple of max_lanes.
  template <class P, class N>
  LSQ_INLINE static void run(N* out, Index count, const Combination<N>& sum) {
    Index i = 0;
    if constexpr (is_double_double<N>) {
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
  LSQ_INLINE static void subtract_extended(DoubleDouble<T>* out, Index first,
                                           const Combination<DoubleDouble<T>>& sum) {
    DoubleDouble<P> total = load_double_double<P>(out + first);
    for (Index k = 0; k < sum.terms; ++k) {
      const DoubleDouble<T>& factor = sum.factors[k * sum.factor_step];
      total += load_double_double<P>(sum.columns + k * sum.stride + first) *
               DoubleDouble<P>(-factor.hi, -factor.lo);
    }
    store_double_double(total, out + first);
  }
};

template <class N>
LSQ_NOINLINE void gemv_sub_packs(N* out, Index count, const Combination<N>& sum) {
  vectorised<GemvLoop, Plain<N>>(out, count, sum);
}

/// Subtracts the combination from `count` numbers.
template <class N>
LSQ_NOINLINE void gemv_sub(N* out, Index count, const Combination<N>& sum) {
  const Index packed = count / max_lanes * max_lanes;
  if (packed > 0) gemv_sub_packs(out, packed, sum);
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
LSQ_NOINLINE void axpy(N* out, const N* in, N factor, Index count) {
  for (Index i = 0; i < count; ++i) out[i] = mul_add(factor, in[i], out[i]);
}

template <class N>
LSQ_NOINLINE void scal(N* values, N factor, Index count) {
  for (Index i = 0; i < count; ++i) values[i] *= factor;
}

template <class N>
N dot(const N* a, const N* b, Index count) {
  N opposite = 0;
  gemv_sub(&opposite, 1, {a, 1, b, 1, count});
  return -opposite;
}

template <class N>
RowMatrix<N> transposed(const RowMatrix<N>& a) {
  RowMatrix<N> out(a.cols(), a.rows());
  for (Index i = 0; i < out.cols(); ++i) {
    for (Index j = 0; j < a.cols(); ++j) out(j, i) = a(i, j);
  }
  return out;
}

template <class N>
RowMatrix<N> product(const RowMatrix<N>& a, const RowMatrix<N>& b) {
  constexpr Index panel = 128;  // rows of b, which stay in a cache
  const Index rows = a.rows(), width = b.cols();
  RowMatrix<N> out(rows, width);
  for (Index first = 0; first < a.cols(); first += panel) {
    const Index terms = std::min(panel, a.cols() - first);
    for (Index i = 0; i < rows; ++i) {
      gemv_sub(out.row(i), width, {b.row(first), width, &a(i, first), 1, terms});
    }
  }
  scal(out.data(), N(-1), out.size());
  return out;
}

}  // namespace lsq::detail
