// Whether the data determine the prediction at a row: they do if it obeys each relation by which a
// column was left out.
#pragma once

#include "lsq/global/fit_state.hpp"

namespace lsq::detail {

/// For each row of working columns z: the largest breach of a relation, beyond the rounding of z,
/// in units of the relation's slack.
template <class T>
LSQ_COLD Scratch<T> breaches(const FitState<T>& fit, const Ldlt<T>& ldlt, MatrixView<T> z) {
  constexpr T rounding = 4096 * epsilon<T>;  // of the terms of a relation
  constexpr T boundless = std::numeric_limits<T>::max();
  Scratch<T> worst(z.rows, 0), residuals, sizes;
  for (Index j = fit.structure.implicit_intercept, at = 0; j < ldlt.size(); ++j) {
    if (ldlt.kept(j)) continue;
    Scratch<T> weights = ldlt.residual_weights(j);
    if (const Index m = ldlt.size(); fit.flags.constrained) {
      std::copy_n(&fit.restriction[(2 * m + at) * m], m, weights.data());
    }
    residuals.assign_zeros(z.rows), sizes.assign_zeros(z.rows);
    for (Index k = 0; k < weights.size(); ++k) {
      for (Index i = 0; i < z.rows && weights[k] != 0; ++i) {
        residuals[i] += weights[k] * z(i, k);
        sizes[i] += std::abs(weights[k] * z(i, k));
      }
    }
    const T slack = fit.slack[at++];
    for (Index i = 0; i < z.rows; ++i) {
      const T excess = std::abs(residuals[i]) - rounding * sizes[i];
      if (is_finite(excess) && excess <= 0) continue;
      worst[i] = std::max(worst[i], is_finite(excess) && slack > 0 ? excess / slack : boundless);
    }
  }
  return worst;
}

/// Sets the variance of each undetermined prediction to NaN. One row of mean weight may take up the
/// whole slack, and a row far out as much more as its error grows.
template <class T>
void mark_undetermined(const FitState<T>& fit, const Scratch<T>& breach, Scratch<T>& variances) {
  const T one_row = std::sqrt(std::max(T(1), fit.observations) / fit.total_weight);
  for (Index i = 0; i < breach.size(); ++i) {
    if (breach[i] > one_row + std::sqrt(variances[i])) variances[i] = not_a_number<T>;
  }
}

}  // namespace lsq::detail
