// Whether the ones are a combination of the columns, as they are of a full set of dummies.
#pragma once

#include "lsq/global/solve/factorization.hpp"

namespace lsq::detail {

/// G = L·D·Lᵀ without the implicit ones, less those that the sums cannot tell from dependent.
template <class N, class T = Plain<N>>
LSQ_COLD Ldlt<N> factor_of_gram(const SymmetricMatrix<N>& gram) {
  Ldlt<N> ldlt{{gram, gram.band(), Padding::whole_packs}};
  Scratch<T> norms(gram.size());
  for (Index j = 0; j < gram.size(); ++j) norms[j] = std::sqrt(std::abs(rounded(gram(j, j))));
  RankRule<N> rule(ldlt, norms.data(), sums_resolution<T>);
  const auto noise = [&](const Scratch<N>& weights) { return absolute_sum(weights, norms.data()); };
  ldlt.factor([&](Index j, T pivot) {
    if (j == 0 || pivot <= underflow_limit<T> * rounded(gram(0, 0))) return false;
    return is_double_double<N> ? rule.independent(j, pivot, noise)
                               : pivot > sums_resolution<T> * norms[j] * norms[j];
  });
  return ldlt;
}

/// The coefficients of the ones on the columns that `ldlt` keeps.
template <class N>
Scratch<N> weights_of_ones(const NormalEquations<N>& sums, const Ldlt<N>& ldlt) {
  Scratch<N> weights(sums.columns());
  std::copy_n(sums.gram.column(0), weights.size(), weights.data());
  ldlt.solve(weights.data(), 1);
  return weights;
}

/// Where plain sums may span the ones: whether they surely do, as some columns simply add up to
/// them. Working columns are the user's times a power of two.
template <class T>
LSQ_COLD bool adds_up_to_ones(const NormalEquations<T>& sums, const Factorization<T>& factor) {
  constexpr T rounding = 64 * epsilon<T>;  // of a sum
  const Scratch<T> weights = weights_of_ones(sums, factor.ldlt);
  T total = 0;
  for (Index j = 1; j < weights.size(); ++j) {
    if (weights[j] * factor.norms[j] < std::sqrt(epsilon<T>) * factor.norms[0]) continue;
    total += std::exp2(std::round(std::log2(weights[j]))) * sums.gram(j, 0);
  }
  return std::abs(total - sums.gram(0, 0)) <= rounding * total;
}

/// Regresses the ones on the columns that `ldlt` keeps. The rank rule decides in extended
/// precision; plain precision can only say that it may be so.
template <class N, class T>
LSQ_NOINLINE bool spans_ones(const Model<T>& model, const NormalEquations<N>& sums,
                             const Factorization<N>& factor, const Ldlt<N>& ldlt) {
  const Index m = sums.columns();
  const Scratch<N> weights = weights_of_ones(sums, ldlt);
  N residual = sums.gram(0, 0);
  gemv_sub(&residual, 1, {weights.data(), 1, sums.gram.column(0), 1, m});
  const T rounding = model.settings.tolerances.rank *
                     (factor.norms[0] + absolute_sum(weights, factor.noise_floor.data()));
  const T unresolved = is_double_double<N> ? 0 : std::sqrt(epsilon<T>) * rounded(sums.gram(0, 0));
  return rounded(residual) <= rounding * rounding + unresolved;
}

/// A penalty shrinks the mean of dummies too, so then only what the basis declares counts.
template <class N, class T>
bool has_intercept(const Model<T>& model, const NormalEquations<N>& sums,
                   const Factorization<N>& factor) {
  if (sums.intercept.exists()) return true;
  if (!model.settings.penalised()) return spans_ones(model, sums, factor, factor.ldlt);
  return model.structure.spans_ones && spans_ones(model, sums, factor, factor_of_gram(sums.gram));
}

}  // namespace lsq::detail
