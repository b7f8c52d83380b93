// The middle of the sandwich A⁻¹·G·A⁻¹, for fits whose A is not the G of their noise.
#pragma once

#include "lsq/global/solve/pivoting.hpp"

namespace lsq::detail {

/// The lower half of H = W·G·Wᵀ by columns, where W whitens G + Q. Its trace is the effective
/// number of coefficients, and it is their covariance in whitened coordinates.
template <class N, class T = Plain<N>>
LSQ_NOINLINE Scratch<T> influence_matrix(const SymmetricMatrix<N>& gram, const Ldlt<N>& ldlt) {
  constexpr Index wide = 64;  // columns at a time where the stack is no concern
  const Index m = gram.size(), panel = m > wide ? wide : max_lanes;
  Scratch<T> lower(m * (m + 1) / 2);
  T* next = lower.data();
  for (Index first = 0; first < m; first += panel) {
    const Index width = std::min(panel, m - first);
    RowMatrix<N> columns(m, width), image(m, width);
    for (Index c = 0; c < width; ++c) {
      columns(first + c, c) = N(-std::sqrt(rounded(ldlt.inverse_pivot[first + c])));
    }
    ldlt.backward(columns.data(), width, first + width);
    gram.subtract_product(image.data(), columns.data(), width);
    ldlt.whiten(image.data(), width);
    for (Index c = 0; c < width; ++c) {
      for (Index i = first + c; i < m; ++i) *next++ = rounded(image(i, c));
    }
  }
  return lower;
}

/// Whether the penalty alone holds up some column, so that W magnifies the rounding of G.
template <class N>
bool rests_on_penalty(const SymmetricMatrix<N>& gram, const Ldlt<N>& ldlt) {
  constexpr Plain<N> weak = 1e-6;  // H errs by the rounding of G over the square of this
  for (Index j = 0; j < gram.size() && !gram.banded(); ++j) {
    if (weak * rounded(gram(j, j)) * rounded(ldlt.inverse_pivot[j]) > 1) return true;
  }
  return false;
}

/// The same H as (W·R)·(W·R)ᵀ with G = R·Rᵀ, in which dependent columns leave no rounding. The
/// columns from `first` on count, and G is spoilt.
template <class N, class T = Plain<N>>
LSQ_COLD Scratch<T> influence_matrix_by_root(SymmetricMatrix<N>& gram, const Ldlt<N>& ldlt,
                                             Index first) {
  const Index m = gram.size();
  Scratch<T> lower(m * (m + 1) / 2, 0), image(m), norms(m);
  for (Index j = 0; j < m; ++j) norms[j] = std::sqrt(std::abs(rounded(gram(j, j))));
  const auto add_column_of_root = [&](Scratch<N> column, T pivot) {
    ldlt.whiten(column.data(), 1);
    for (Index i = 0; i < m; ++i) image[i] = rounded(column[i]) / std::sqrt(pivot);
    for (Index j = 0, at = 0; j < m; at += m - j++) axpy(&lower[at], &image[j], image[j], m - j);
  };
  pivoted_columns(gram, first, {}, norms.data(), sums_resolution<T> / 4, add_column_of_root);
  return lower;
}

/// The trace of the m×m matrix of which this is the lower half.
template <class T>
T trace_of_lower(const Scratch<T>& lower, Index m) {
  T trace = 0;
  for (Index j = 0, at = 0; j < m; at += m - j++) trace += lower[at];
  return trace;
}

}  // namespace lsq::detail
