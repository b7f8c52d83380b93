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
  /// where the caller judges the pivot, or leaves the column out by returning 0.
  template <class System>
  LSQ_INLINE void factor(System& system) {
    P* unscaled = upper_.col(upper_.cols);
    for (Index j = 0; j < upper_.cols; ++j) {
      P pivot = system.entry(j, j);
      for (Index i = 0; i < j; ++i) {
        P x = system.entry(i, j);
        for (Index l = 0; l < i; ++l) x -= unscaled[l] * upper_(l, i);
        unscaled[i] = x;
        upper_(i, j) = x * upper_(i, i);
        pivot -= x * upper_(i, j);
      }
      upper_(j, j) = system.invert_pivot(j, pivot);
    }
  }

  /// x ← G⁻¹x.
  LSQ_INLINE void solve(P* x) const {
    for (Index j = 1; j < upper_.cols; ++j) {
      P rest = x[j];
      for (Index i = 0; i < j; ++i) rest -= upper_(i, j) * x[i];
      x[j] = rest;
    }
    for (Index j = upper_.cols - 1; j >= 0; --j) {
      P rest = x[j] * upper_(j, j);
      for (Index i = j + 1; i < upper_.cols; ++i) rest -= upper_(j, i) * x[i];
      x[j] = rest;
    }
  }

 private:
  MatrixView<P> upper_;  ///< Lᵀ, with D⁻¹ on the diagonal
};

}  // namespace lsq::detail
