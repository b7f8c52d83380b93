// G = L·D·Lᵀ for as many small systems as a pack has lanes, one in each.
#pragma once

#include "lsq/detail/matrix.hpp"
#include "lsq/detail/simd/dispatch.hpp"

namespace lsq::detail {

template <class P>
class BatchedLdlt {
 public:
  /// The packs that it works in.
  static constexpr Index room(Index size) { return size * (size + 1); }

  LSQ_INLINE BatchedLdlt(P* memory, Index size) : upper_{memory, size, size, size} {}

  /// `system.entry(i, j)` is Gᵢⱼ for i ≤ j. `system.invert_pivot(j, pivot)` gives 1/Dⱼ, and is
  /// where the caller judges the pivot, or leaves the column out by returning 0. Large systems gain
  /// from taking a `Panel` of several columns at a time.
  template <Index Panel = 1, class System>
  LSQ_INLINE void factor(System& system) {
    P* unscaled = upper_.col(upper_.cols);
    for (Index j = 0, done = 0; j < upper_.cols; ++j) {
      if constexpr (Panel > 1) {
        if (j % Panel == 0) done = j + Panel <= upper_.cols ? eliminate<Panel>(system, j) : 0;
      }
      P pivot = system.entry(j, j);
      for (Index i = 0; i < j; ++i) {
        P x = i < done ? upper_(i, j) : system.entry(i, j);
        for (Index l = 0; l < i && i >= done; ++l) x -= unscaled[l] * upper_(l, i);
        unscaled[i] = x;
        upper_(i, j) = x * upper_(i, i);
        pivot -= x * upper_(i, j);
      }
      upper_(j, j) = system.invert_pivot(j, pivot);
    }
  }

  /// x ← G⁻¹x.
  LSQ_INLINE void solve(P* x) const {
    forward(x);
    for (Index j = upper_.cols - 1; j >= 0; --j) {
      P rest = x[j] * upper_(j, j);
      for (Index i = j + 1; i < upper_.cols; ++i) rest -= upper_(j, i) * x[i];
      x[j] = rest;
    }
  }

  /// xᵀG⁻¹x. It overwrites x.
  LSQ_INLINE P inverse_form(P* x) const {
    forward(x);
    P form = x[0] * x[0] * upper_(0, 0);
    for (Index j = 1; j < upper_.cols; ++j) form += x[j] * x[j] * upper_(j, j);
    return form;
  }

 private:
  /// x ← L⁻¹x.
  LSQ_INLINE void forward(P* x) const {
    for (Index j = 1; j < upper_.cols; ++j) {
      P rest = x[j];
      for (Index i = 0; i < j; ++i) rest -= upper_(i, j) * x[i];
      x[j] = rest;
    }
  }

  /// Leaves D·Lᵀ in the rows above a panel that starts at column j, and returns their number.
  template <Index Panel, class System>
  LSQ_INLINE Index eliminate(System& system, Index j) {
    const MatrixView<P> upper = upper_;
    for (Index i = 0; i < j; ++i) {
      P x[std::size_t{Panel}];
      LSQ_UNROLL
      for (Index c = 0; c < Panel; ++c) x[c] = system.entry(i, j + c);
      for (Index l = 0; l < i; ++l) {
        LSQ_UNROLL
        for (Index c = 0; c < Panel; ++c) x[c] -= upper(l, j + c) * upper(l, i);
      }
      LSQ_UNROLL
      for (Index c = 0; c < Panel; ++c) upper(i, j + c) = x[c];
    }
    return j;
  }

  MatrixView<P> upper_;  ///< Lᵀ, with D⁻¹ on the diagonal
};

}  // namespace lsq::detail
