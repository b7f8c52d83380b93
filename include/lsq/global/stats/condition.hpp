// The condition number of the user's design matrix.
#pragma once

#include "lsq/global/stats/inference.hpp"

namespace lsq::detail {

/// ‖a‖₂, by power iteration on a·aᵀ. It converges slowly only where the error is small anyway.
template <class T>
T spectral_norm(const RowMajor<T>& a) {
  constexpr int most_steps = 1000;
  constexpr T settled = T(1e-9);
  Vector<T> v(a.rows());
  for (Index i = 0; i < v.size(); ++i) v[i] = std::sin(static_cast<T>(i * i + 1));  // no pattern
  T norm = 0;
  for (int step = 0; step < most_steps; ++step) {
    const Vector<T> image = a.transpose() * v.normalized();
    const T before = std::exchange(norm, image.norm());
    if (norm - before <= settled * norm) break;
    v = a * (image / norm);
  }
  return norm;
}

/// The rows of K⁻ᵀ = S⁻¹·L·D^½ have the inner products of the user's columns, as those of K have
/// the entries of the inverse.
template <class T, int Size>
T condition_of(const FitState<T, Size>& state) {
  const DesignStructure<Size>& structure = state.structure;
  if (state.rank == 0) return not_a_number<T>;
  const Index m = structure.columns();
  RowMajor<T> root = RowMajor<T>::Zero(m, m);
  for (Index j = 0; j < m; ++j) {
    if (!state.factor.kept(j)) continue;
    root(j, j) = 1 / std::sqrt(state.factor.inverse_pivot[j]);
    for (Index i = j + 1; i < state.factor.lower.end(j); ++i) {
      root(i, j) = state.factor.lower(i, j) * root(j, j);
    }
  }
  // The hidden ones were not factored: they are the sum of the columns of the intercept.
  for (const auto& step : state.back_transform.map.steps) {
    if (step.from == 0 && step.to > 0) root.row(0) += step.factor * root.row(step.to);
  }
  ChangeOfBasis<T, Size> to_users;
  for (Index v = 0; v < structure.response_variable(0); ++v) {
    to_users.add_variable(structure, v, state.standardization.maps[v],
                          state.standardization.maps[v].uncentred());
  }
  to_users.on_columns(root.data(), m);

  RowMajor<T> columns = root.bottomRows(structure.coefficients), inverse = inverse_root(state);
  for (Index j = 0; j < columns.rows(); ++j) {
    const T norm = state.factor.kept(j + structure.implicit_intercept) ? columns.row(j).norm() : 0;
    columns.row(j) *= norm > 0 ? 1 / norm : 0;
    inverse.row(j) *= norm;
  }
  return spectral_norm(columns) * spectral_norm(inverse);
}

}  // namespace lsq::detail
