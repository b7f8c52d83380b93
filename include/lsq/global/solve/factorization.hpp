// Step 2: XᵀWX + P = L·D·Lᵀ, less dependent columns. It knows nothing of y.
#pragma once

#include "lsq/global/solve/limits.hpp"
#include "lsq/global/solve/penalty.hpp"
#include "lsq/global/solve/pivoting.hpp"

namespace lsq::detail {

template <class N>
struct Factorization {
  using T = Plain<N>;

  BackTransform<N> back;
  Ldlt<N> ldlt;
  Scratch<T> norms;          ///< of the columns, with their penalty
  Scratch<T> noise_floor{};  ///< ν of the rank rule
  Index rank = 0;
  /// In plain precision: ‖G⁻¹‖ for G scaled to a unit diagonal, by which rounding errors in the
  /// sums grow; or 0 if that is too large, or if the rank is in any doubt.
  T condition = 0;
  bool drowned = false;  ///< whether the rounding of the penalty hides what the data determine

  /// How far rounding of relative size 1 moves the combination of columns with these weights.
  [[nodiscard]] T noise(const Model<T>& model, const NormalEquations<N>& sums,
                        const Scratch<N>& weights) const {
    if (model.structure.degree == 1 || model.settings.penalised()) {
      return absolute_sum(weights, noise_floor.data());
    }
    return monomial_noise(model.structure, sums, weights, norms.data(), noise_floor.data());
  }

  /// How far rounding may leave column j, which was left out, from its combination of the others.
  [[nodiscard]] T slack(const Model<T>& model, const NormalEquations<N>& sums, Index j) const {
    return std::max(model.settings.tolerances.rank * noise(model, sums, ldlt.residual_weights(j)),
                    std::sqrt(std::abs(rounded(ldlt.lower(j, j)))));
  }
};

template <class T>
T condition_estimate(const Model<T>& model, const Factorization<T>& factor) {
  constexpr T rank_margin = 16;  // for what the estimates leave out
  const DesignStructure& structure = model.structure;
  const Tolerances<T>& tolerances = model.settings.tolerances;
  if (factor.rank < structure.coefficients) return 0;
  T condition = factor.ldlt.inverse_norm(factor.norms.data()), noise = 0, weakest = 1;
  for (Index j = structure.implicit_intercept; j < structure.columns(); ++j) {
    noise += factor.noise_floor[j] / factor.norms[j];
    weakest = std::max(weakest, factor.norms[0] / factor.norms[j]);
  }
  if (structure.is_series() && structure.degree > 2) {
    condition *= weakest;  // moments err as the ones do
  }
  const bool sound = is_finite(condition + noise) && condition <= tolerances.most_condition() &&
                     rank_margin * tolerances.rank * noise * std::sqrt(condition) < 1;
  return sound ? condition : 0;
}

/// Whether the rank rule keeps column j, when the factorisation has reached it.
template <class N, class T>
bool is_independent(const Model<T>& model, const NormalEquations<N>& sums,
                    const Factorization<N>& factor, RankRule<N>& rule, Index j, T pivot,
                    bool representable) {
  const Settings<T>& settings = model.settings;
  const T size = factor.noise_floor[j];
  if (settings.has_matrix() && pivot < -std::sqrt(settings.tolerances.rank) * size * size) {
    fail("penalty is not positive semidefinite");
  }
  const bool inherited =
      !settings.penalised() && has_dependent_divisor(model.structure, factor.ldlt, j);
  const auto noise = [&](const Scratch<N>& weights) { return factor.noise(model, sums, weights); };
  if (representable && !inherited && rule.independent(j, pivot, noise)) return true;
  if (inherited || model.independent == nullptr || model.independent[j] == 0) return false;
  require_resolved(factor.ldlt, j, representable ? pivot : 0, factor.norms.data());
  return true;
}

/// Factors again with the columns that pivoting takes, if those are more.
template <class N, class T>
LSQ_COLD void choose_by_pivoting(const Model<T>& model, const NormalEquations<N>& sums,
                                 Factorization<N>& factor) {
  const Index first = model.structure.implicit_intercept, m = sums.columns();
  const T tolerance = model.settings.tolerances.rank;
  Ldlt<N>& ldlt = factor.ldlt;
  if (!blames_earlier_columns(ldlt, first, factor.noise_floor.data(), tolerance)) return;
  ldlt.lower.assign(sums.gram);
  Scratch<char> taken =
      pivoted_columns(ldlt.lower, first, sums.intercept, factor.noise_floor.data(), tolerance,
                      [](const Scratch<N>&, T) {});
  if (std::count(taken.begin(), taken.end(), 1) <= factor.rank) {
    for (Index j = 0; j < m; ++j) taken[j] = ldlt.kept(j) ? 1 : 0;
  }
  ldlt.lower.assign(sums.gram);
  factor.rank = 0;
  ldlt.factor([&](Index j, T pivot) {
    const bool keep = taken[j] != 0 && pivot > 0;
    factor.rank += keep ? 1 : 0;
    return keep;
  });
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
  Scratch<T>& noise_floor = factor.noise_floor;
  noise_floor = noise_floors(structure, sums, factor.norms.data());
  for (Index j = 0; j < m && settings.penalised(); ++j) {
    factor.norms[j] = std::sqrt(std::abs(rounded(factor.ldlt.lower(j, j))));
    noise_floor[j] = std::max(noise_floor[j], factor.norms[j]);
  }
  for (Index j = 0; j < m && is_double_double<N>; ++j) {
    noise_floor[j] += sums_resolution<T> / settings.tolerances.rank * factor.norms[j];
  }

  RankRule<N> rule(factor.ldlt, noise_floor.data(), settings.tolerances.rank);
  const T least = underflow_limit<T> * rounded(sums.gram(0, 0));
  factor.ldlt.factor([&](Index j, T pivot) {
    if (j < structure.implicit_intercept) return false;
    bool keep = pivot > least;
    if constexpr (is_double_double<N>) {  // plain precision cannot decide, and gives up
      keep = is_independent(model, sums, factor, rule, j, pivot, keep);
    }
    factor.rank += keep ? 1 : 0;
    return keep;
  });
  if constexpr (!is_double_double<N>) {
    factor.condition = condition_estimate(model, factor);
  } else if (settings.penalised()) {
    factor.drowned = penalty_drowns_data(model, sums, factor.ldlt, factor.norms.data());
  } else if (factor.rank < structure.coefficients && structure.degree == 1 && structure.band == 0) {
    choose_by_pivoting(model, sums, factor);
  }
  return factor;
}

}  // namespace lsq::detail
