// G = L·D·Lᵀ without pivoting, on plain or extended numbers, with columns that may be left out.
#pragma once

#include "lsq/detail/linalg/symmetric.hpp"

namespace lsq::detail {

template <class T>
struct PackedLdlt;

/// L has a unit diagonal. A column that is left out is zero in L and in D⁻¹, so that it gets
/// coefficient 0. Right-hand sides are row-major, with `width` columns.
template <class N>
struct Ldlt {
  using T = Plain<N>;

  SymmetricMatrix<N> lower;    ///< holds G, in whole packs, until `factor` is called
  Scratch<N> inverse_pivot{};  ///< D⁻¹.

  [[nodiscard]] Index size() const { return lower.size(); }
  [[nodiscard]] bool kept(Index j) const { return rounded(inverse_pivot[j]) != 0; }

  /// keep(j, pivot) decides on each column in turn, when row j of L is known. The pivot is the
  /// column's squared distance from the kept ones before it. A banded G must leave out column 0.
  template <class Keep>
  void factor(const Keep& keep) {
    inverse_pivot.assign_zeros(size());
    Scratch<N> factors(size());
    for (Index j = 0, last_kept = -1; j < size(); ++j) {
      const Index first = lower.begin(j), end = std::max(first, last_kept + 1);
      for (Index k = first; k < end; ++k) factors[k] = lower.column(k)[j] * lower.column(k)[k];
      eliminate(j, first, end, factors.data());
      N* column = lower.column(j);
      if (keep(j, rounded(column[j]))) {
        inverse_pivot[j] = N(1) / column[j];
        last_kept = j;
      }
      scal(column + j + 1, inverse_pivot[j], lower.end(j) - j - 1);
    }
  }

  /// b ← L⁻¹b.
  LSQ_NOINLINE void forward(N* b, Index width) const {
    for (Index j = 1; j < size(); ++j) gemv_sub(b + j * width, width, left_of(j, b, width));
  }

  /// b ← L⁻ᵀb, in the leading `rows` rows.
  LSQ_NOINLINE void backward(N* b, Index width, Index rows) const {
    for (Index j = rows - 2; j >= 0; --j) {
      const Index terms = std::min(rows, lower.end(j)) - j - 1;
      N* row = b + j * width;
      if (kept(j)) gemv_sub(row, width, {row + width, width, lower.column(j) + j + 1, 1, terms});
    }
  }

  /// b ← G⁻¹b.
  void solve(N* b, Index width) const {
    forward(b, width);
    for (Index j = 0; j < size(); ++j) scal(b + j * width, inverse_pivot[j], width);
    backward(b, width, size());
  }

  /// b ← D^−½·L⁻¹b, in which coordinates G is the identity.
  LSQ_NOINLINE void whiten(N* b, Index width) const {
    forward(b, width);
    for (Index j = 0; j < size(); ++j) {
      scal(b + j * width, N(std::sqrt(rounded(inverse_pivot[j]))), width);
    }
  }

  /// The weights that make column j's residual: 1 for itself, and minus its coefficients on the
  /// kept columns before it.
  [[nodiscard]] Scratch<N> residual_weights(Index j) const {
    Scratch<N> weights;
    weights.assign_zeros(size());
    weights[j] = N(1);
    backward(weights.data(), 1, j + 1);
    return weights;
  }

  [[nodiscard]] LSQ_NOINLINE PackedLdlt<T> packed() const {
    PackedLdlt<T> out{Scratch<T>(size()), {}, lower.band()};
    Index count = 0;
    for (Index j = 0; j < size(); ++j) count += lower.end(j) - j - 1;
    out.below_diagonal.resize(count);
    T* next = out.below_diagonal.data();
    for (Index j = 0; j < size(); ++j) {
      out.inverse_pivot[j] = rounded(inverse_pivot[j]);
      const N* column = lower.column(j);
      for (Index i = j + 1, end = lower.end(j); i < end; ++i) *next++ = rounded(column[i]);
    }
    return out;
  }

  /// Estimates ‖G⁻¹‖₂ after G is scaled by these norms of its columns, from below and mostly within
  /// a factor of 3: one solve against signs that are picked to make it grow, as in LINPACK.
  [[nodiscard]] T inverse_norm(const T* norms) const requires(!is_double_double<N>) {
    Scratch<T> x;
    x.assign_zeros(size());
    T estimate = 0, halfway = 0, whole = 0;
    for (Index j = 0; j < size(); ++j) {
      gemv_sub(&x[j], 1, left_of(j, x.data(), 1));
      x[j] += std::copysign(norms[j], x[j]);
      halfway += x[j] * x[j] * inverse_pivot[j];
      estimate = std::max(estimate, norms[j] * norms[j] * inverse_pivot[j]);
    }
    for (Index j = 0; j < size(); ++j) x[j] *= inverse_pivot[j];
    backward(x.data(), 1, size());
    for (Index j = 0; j < size(); ++j) whole += (norms[j] * x[j]) * (norms[j] * x[j]);
    return std::max(estimate, whole / halfway);
  }

 private:
  /// Σ L(j, k)·b_k over k < j.
  [[nodiscard]] Combination<N> left_of(Index j, const N* b, Index width) const {
    const Index first = lower.begin(j);
    return {b + first * width, width, lower.column(first) + j, lower.stride(), j - first};
  }

  /// Takes columns first … end − 1, times their factors, from column j.
  LSQ_NOINLINE void eliminate(Index j, Index first, Index end, const N* factors) {
    N* column = lower.column(j);
    if (lower.banded()) {
      for (Index k = first; k < end; ++k) {
        axpy(column + j, lower.column(k) + j, -factors[k], lower.end(k) - j);
      }
    } else if (end > 0) {  // on whole packs, which reach above the diagonal
      const Index top = j / max_lanes * max_lanes, count = round_up(size(), max_lanes) - top;
      gemv_sub(column + top, count, {lower.column(0) + top, lower.stride(), factors, 1, end});
      for (Index i = top; i < j; ++i) column[i] = N(0);
    }
  }
};

/// The factors in plain precision and without padding, as a fit keeps them.
template <class T>
struct PackedLdlt {
  Scratch<T> inverse_pivot;
  Scratch<T> below_diagonal;  ///< of L, by columns
  Index band = 0;

  template <class N = T>
  [[nodiscard]] LSQ_NOINLINE Ldlt<N> unpacked() const {
    Ldlt<N> out{{}, Scratch<N>(inverse_pivot.size())};
    std::copy(inverse_pivot.begin(), inverse_pivot.end(), out.inverse_pivot.begin());
    out.lower.reset(inverse_pivot.size(), band);
    const T* next = below_diagonal.data();
    for (Index j = 0; j < out.size(); ++j) {
      for (Index i = j + 1; i < out.lower.end(j); ++i) out.lower.column(j)[i] = *next++;
    }
    return out;
  }

  void for_each_field(auto& visit) { visit(inverse_pivot, below_diagonal, band); }
};

}  // namespace lsq::detail
