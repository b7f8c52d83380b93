// The condition number of the user's design matrix.
#pragma once

#include "lsq/global/stats/covariance.hpp"

namespace lsq::detail {

/// ‖a‖₂, by power iteration on a·aᵀ. It converges slowly only where the error is small anyway.
template <class T>
T spectral_norm(const RowMatrix<T>& a) {
  constexpr int most_steps = 1000;
  constexpr T settled = T(1e-9);
  const auto normalize = [](RowMatrix<T>& v) {
    const T norm = std::sqrt(dot(v.data(), v.data(), v.size()));
    scal(v.data(), 1 / norm, v.size());
    return norm;
  };
  const RowMatrix<T> a_transposed = transposed(a);
  RowMatrix<T> v(1, a.rows());
  for (Index i = 0; i < v.size(); ++i) v(0, i) = std::sin(static_cast<T>(i * i + 1));  // no pattern
  T norm = 0;
  for (int step = 0; step < most_steps; ++step) {
    normalize(v);
    RowMatrix<T> image = product(v, a);
    const T before = std::exchange(norm, normalize(image));
    if (norm - before <= settled * norm) break;
    v = product(image, a_transposed);
  }
  return norm;
}

/// The rows of K⁻ᵀ = S⁻¹·L·D^½ have the inner products of the user's columns, as those of K have
/// the entries of the inverse.
template <class T>
T condition_of(const FitState<T>& fit) {
  const DesignStructure& structure = fit.structure;
  if (fit.rank == 0) return not_a_number<T>;
  const Index m = structure.columns(), first = structure.implicit_intercept;
  const Ldlt<T> ldlt = fit.factor.unpacked();
  RowMatrix<T> root(m, m);
  for (Index j = 0; j < m; ++j) {
    if (!ldlt.kept(j)) continue;
    root(j, j) = 1 / std::sqrt(ldlt.inverse_pivot[j]);
    for (Index i = j + 1; i < ldlt.lower.end(j); ++i) root(i, j) = ldlt.lower(i, j) * root(j, j);
  }
  // Implicit ones were not factored: they are the sum of the columns of the intercept.
  for (const auto& step : fit.back.map.steps) {
    if (step.from == 0 && step.to > 0) axpy(root.row(0), root.row(step.to), step.factor, m);
  }
  ChangeOfBasis<T> to_users;
  for (Index v = 0; v < structure.response_variable(0); ++v) {
    const AffineMap<T>& map = fit.standardization.maps[v];
    to_users.add_variable(structure, v, map, map.uncentred());
  }
  to_users.on_columns(root.data(), m);

  RowMatrix<T> inverse = inverse_root(fit);
  for (Index j = 0; j < m; ++j) {
    const T norm = ldlt.kept(j) ? std::sqrt(dot(root.row(j), root.row(j), m)) : 0;
    scal(root.row(j), norm > 0 ? 1 / norm : 0, m);
    if (j >= first) scal(inverse.row(j - first), norm, m);
  }
  return spectral_norm(root) * spectral_norm(inverse);
}
LSQ_ENTRY_POINT(condition_of<double>);

}  // namespace lsq::detail
