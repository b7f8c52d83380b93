// The middle of the sandwich A⁻¹·G·A⁻¹, for fits whose A is not the G of their noise.
#pragma once

#include "lsq/global/solve/pivoting.hpp"

namespace lsq::detail {

/// So many of m columns are whitened at a time.
constexpr Index panel_width(Index m) {
  constexpr Index wide = 64;  // where the stack is no concern
  return m > wide ? wide : max_lanes;
}

/// The lower half of H = W·G·Wᵀ by columns, where W whitens G + Q. Its trace is the effective
/// number of coefficients, and it is their covariance in whitened coordinates.
template <class N, class T = Plain<N>>
LSQ_NOINLINE Scratch<T> influence_matrix(const SymmetricMatrix<N>& gram, const Ldlt<N>& ldlt) {
  const Index m = gram.size(), panel = panel_width(m);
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
  const Index panel = panel_width(m);
  Scratch<T> lower(m * (m + 1) / 2, 0), norms(m), pivots(panel), image(panel * m);
  for (Index j = 0; j < m; ++j) norms[j] = std::sqrt(std::abs(rounded(gram(j, j))));
  RowMatrix<N> columns(m, panel);
  Index width = 0;
  const auto subtract_panel = [&] {
    ldlt.whiten(columns.data(), panel);
    for (Index c = 0; c < width; ++c) {
      for (Index i = 0; i < m; ++i) {
        image[c * m + i] = rounded(columns(i, c)) / std::sqrt(pivots[c]);
      }
    }
    for (Index j = 0, at = 0; j < m; at += m - j++) {
      gemv_sub(&lower[at], m - j, {&image[j], m, &image[j], m, width});
    }
    columns.reset(m, panel);
    width = 0;
  };
  const auto add_column_of_root = [&](const Scratch<N>& column, T pivot) {
    for (Index i = 0; i < m; ++i) columns(i, width) = column[i];
    pivots[width++] = pivot;
    if (width == panel) subtract_panel();
  };
  pivoted_columns(gram, first, {}, norms.data(), sums_resolution<T> / 4, add_column_of_root);
  subtract_panel();
  scal(lower.data(), T(-1), lower.size());
  return lower;
}

/// tr H = tr (G + Q)⁻¹G for a banded G. It takes only the band of the inverse, which Takahashi's
/// recurrence gives in O(m·band²).
template <class N>
LSQ_COLD Plain<N> banded_influence_trace(const SymmetricMatrix<N>& gram, const Ldlt<N>& ldlt) {
  const SymmetricMatrix<N>& lower = ldlt.lower;
  SymmetricMatrix<N> inverse;
  inverse.reset(lower.size(), lower.band());
  N trace = N(0);
  for (Index j = lower.size() - 1; j > 0; --j) {
    for (Index i = lower.end(j) - 1; i >= j; --i) {
      N entry = i == j ? ldlt.inverse_pivot[j] : N(0);
      for (Index k = j + 1; k < lower.end(j); ++k) entry -= lower(k, j) * inverse(i, k);
      inverse(i, j) = entry;
      if (i < gram.end(j)) trace += (i == j ? entry : entry + entry) * gram(i, j);
    }
  }
  return rounded(trace);
}

/// Whether a fit keeps the band of G in the place of H, which is then made when it is needed.
template <class N>
bool defers_influence(const SymmetricMatrix<N>& gram) {
  constexpr Index most_dense = 512;  // columns
  return gram.banded() && gram.size() > most_dense && 8 * gram.band() < gram.size();
}

/// For each column but the first, `band` entries from the diagonal down: a high and a low part
/// each.
template <class N, class T = Plain<N>>
LSQ_COLD Scratch<T> packed_band(const SymmetricMatrix<N>& gram) {
  Scratch<T> parts(2 * (gram.size() - 1) * gram.band(), 0);
  for (Index j = 1; j < gram.size(); ++j) {
    T* next = &parts[2 * (j - 1) * gram.band()];
    for (Index i = j; i < gram.end(j); ++i) {
      *next++ = rounded(gram(i, j));
      *next++ = rounded(gram(i, j) - N(rounded(gram(i, j))));
    }
  }
  return parts;
}

/// The `influence_matrix` from a `packed_band`.
template <class T>
LSQ_COLD Scratch<T> influence_from_band(const Scratch<T>& parts, const PackedLdlt<T>& factor) {
  using N = DoubleDouble<T>;
  const Index m = factor.inverse_pivot.size(), band = parts.size() / (2 * (m - 1));
  SymmetricMatrix<N> gram;
  gram.reset(m, band);
  for (Index j = 1; j < m; ++j) {
    const T* next = &parts[2 * (j - 1) * band];
    for (Index i = j; i < gram.end(j); ++i, next += 2) gram(i, j) = N(next[0], next[1]);
  }
  return influence_matrix(gram, factor.template unpacked<N>());
}

/// The trace of the m×m matrix of which this is the lower half.
template <class T>
T trace_of_lower(const Scratch<T>& lower, Index m) {
  T trace = 0;
  for (Index j = 0, at = 0; j < m; at += m - j++) trace += lower[at];
  return trace;
}

}  // namespace lsq::detail
