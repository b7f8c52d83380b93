// Which coefficients the data determine: those in which every null vector of X is zero.
#pragma once

#include "lsq/global/solve/factorization.hpp"

namespace lsq::detail {

/// 1 for each working column whose coefficient, as the user names it, is not determined. An entry
/// of a null vector counts if it is more than the rounding of the data could make it.
template <class N, class T>
LSQ_COLD Scratch<char> undetermined_columns(const Model<T>& model, const NormalEquations<N>& sums,
                                            const Factorization<N>& factor) {
  const Ldlt<N>& ldlt = factor.ldlt;
  const Index m = ldlt.size();
  RowMatrix<N> root(m, m);  // of (XᵀWX)⁻¹, over the kept columns
  for (Index j = 0; j < m; ++j) root(j, j) = std::sqrt(rounded(ldlt.inverse_pivot[j]));
  ldlt.backward(root.data(), m, m);
  factor.back.map.on_coefficients(root.data(), m);
  Scratch<T> gain(m, 0);
  for (Index i = 0; i < m; ++i) {
    for (Index c = 0; c < m; ++c) gain[i] += std::abs(rounded(root(i, c)));
  }

  Scratch<char> undetermined(m, 0);
  for (Index j = model.structure.implicit_intercept; j < m; ++j) {
    if (ldlt.kept(j)) continue;
    Scratch<N> null = ldlt.residual_weights(j);
    const T slack = factor.slack(model, sums, j);
    factor.back.map.on_coefficients(null.data(), 1);
    for (Index i = 0; i < m; ++i) {
      if (i == j || std::abs(rounded(null[i])) > slack * gain[i]) undetermined[i] = 1;
    }
  }
  return undetermined;
}

}  // namespace lsq::detail
