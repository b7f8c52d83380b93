// Step 2: XᵀWX + P = L·D·Lᵀ, less dependent columns. It knows nothing of y.
#pragma once

#include "lsq/global/solve/penalty.hpp"
#include "lsq/global/solve/rank.hpp"

namespace lsq::detail {

template <class N>
struct Factorization {
  using T = Plain<N>;

  BackTransform<N> back;
  Ldlt<N> ldlt;
  Scratch<T> norms;  ///< of the columns, with their penalty
  Index rank = 0;
  /// In plain precision: ‖G⁻¹‖ for G scaled to a unit diagonal, by which rounding errors in the
  /// sums grow; or 0 if that is too large, or if the rank is in any doubt.
  T condition = 0;
};

template <class T>
T condition_estimate(const Model<T>& model, const Factorization<T>& factor, const T* noise_floor) {
  constexpr T rank_margin = 16;  // for what the estimates leave out
  const DesignStructure& structure = model.structure;
  const Tolerances<T>& tolerances = model.settings.tolerances;
  if (factor.rank < structure.coefficients) return 0;
  T condition = factor.ldlt.inverse_norm(factor.norms.data()), noise = 0, weakest = 1;
  for (Index j = structure.implicit_intercept; j < structure.columns(); ++j) {
    noise += noise_floor[j] / factor.norms[j];
    weakest = std::max(weakest, factor.norms[0] / factor.norms[j]);
  }
  if (structure.is_series() && structure.degree > 2)
    condition *= weakest;  // moments err as the ones do
  const bool sound = is_finite(condition + noise) && condition <= tolerances.most_condition() &&
                     rank_margin * tolerances.rank * noise * std::sqrt(condition) < 1;
  return sound ? condition : 0;
}

template <class N, class T>
LSQ_NOINLINE Factorization<N> factorize(const Model<T>& model, const NormalEquations<N>& sums) {
  const DesignStructure& structure = model.structure;
  const Settings<T>& settings = model.settings;
  const Index m = structure.columns();
  Factorization<N> factor{{structure, sums}, {}, Scratch<T>(m)};
  factor.ldlt.lower = settings.penalised()
                          ? WorkingPenalty<N>{model, sums, factor.back}.plus_gram()
                          : SymmetricMatrix<N>(sums.gram, sums.gram.band(), Padding::whole_packs);

  for (Index j = 0; j < m; ++j) factor.norms[j] = std::sqrt(std::abs(rounded(sums.gram(j, j))));
  Scratch<T> noise_floor = noise_floors(structure, sums, factor.norms.data());
  for (Index j = 0; j < m && settings.penalised(); ++j) {
    factor.norms[j] = std::sqrt(std::abs(rounded(factor.ldlt.lower(j, j))));
    noise_floor[j] = std::max(noise_floor[j], factor.norms[j]);
  }

  RankRule<N> rule(factor.ldlt, noise_floor.data(), settings.tolerances.rank);
  const T least = underflow_limit<T> * rounded(sums.gram(0, 0));
  factor.ldlt.factor([&](Index j, T pivot) {
    if (j < structure.implicit_intercept) return false;
    bool keep = pivot > least;
    if constexpr (is_double_double<N>) {  // plain precision cannot decide, and gives up
      const T rounding = std::sqrt(settings.tolerances.rank) * noise_floor[j] * noise_floor[j];
      if (settings.has_matrix() && pivot < -rounding) fail("penalty is not positive semidefinite");
      // Once a power of x depends on the lower ones, so does every higher power.
      keep = keep && (factor.rank == j || !structure.is_series() || settings.penalised()) &&
             rule.independent(j, pivot);
    }
    factor.rank += keep ? 1 : 0;
    return keep;
  });
  if constexpr (!is_double_double<N>) {
    factor.condition = condition_estimate(model, factor, noise_floor.data());
  }
  return factor;
}

}  // namespace lsq::detail
