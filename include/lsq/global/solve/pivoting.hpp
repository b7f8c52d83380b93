// The columns to keep where many are alike, as radial functions of one width are. Taken in order,
// the first few are so nearly dependent that their rounding could account for any later column.
#pragma once

#include "lsq/global/solve/rank.hpp"

namespace lsq::detail {

/// Whether a column was left out for the rounding of earlier ones, though far above its own.
template <class N, class T>
bool blames_earlier_columns(const Ldlt<N>& ldlt, Index first, const T* noise_floor, T tolerance) {
  constexpr T far_above = 64;
  for (Index j = first; j < ldlt.size(); ++j) {
    const T residual = std::sqrt(std::abs(rounded(ldlt.lower(j, j))));
    if (!ldlt.kept(j) && residual > far_above * tolerance * noise_floor[j]) return true;
  }
  return false;
}

/// Cholesky with diagonal pivoting on g, which it spoils: the intercept first, and then always the
/// column that stands highest above its noise. Returns 1 for each column that it takes, and calls
/// visit(column of L·D, pivot) for each.
template <class N, class T, class Visit>
LSQ_COLD Scratch<char> pivoted_columns(SymmetricMatrix<N>& g, Index first,
                                       const Intercept<T>& intercept, const T* noise_floor,
                                       T tolerance, const Visit& visit) {
  constexpr T growth = 16;  // Σ|bₖ|·νₖ/νⱼ of the rank rule, which pivoting keeps small
  const Index m = g.size();
  Scratch<char> taken(m, 0);
  Scratch<N> column(m);
  for (Index step = first; step < m; ++step) {
    Index best = -1;
    T highest = growth * tolerance;
    for (Index j = first; j < m; ++j) {
      if (taken[j] != 0 || rounded(g(j, j)) <= 0) continue;
      const T height = std::sqrt(rounded(g(j, j))) / noise_floor[j];
      if (height <= highest) continue;
      best = j, highest = intercept.holds(j) ? std::numeric_limits<T>::max() : height;
    }
    if (best < 0) break;
    taken[best] = 1;
    for (Index j = 0; j < m; ++j) column[j] = g(j, best);
    visit(column, rounded(column[best]));
    const N inverse = N(1) / column[best];
    for (Index j = first; j < m; ++j) {
      const N share = column[j] * inverse;
      gemv_sub<N>(&g(j, j), m - j, {&column[j], 0, &share, 0, 1});
    }
  }
  return taken;
}

}  // namespace lsq::detail
