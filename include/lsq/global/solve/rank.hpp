// The one rule by which a column counts as dependent on those before it.
//
// Regress column j on the kept earlier columns, with coefficients b and residual r. It is left out
// if ‖r‖ ≤ τ·(νⱼ + Σ|bₖ|·νₖ): if rounding the data could account for r. ν is a column's norm before
// centring, plus the effect of rounding x, which on monomials is taken for r as a whole. Both sides
// scale alike with units and with n.
#pragma once

#include "lsq/detail/linalg/ldlt.hpp"
#include "lsq/global/solve/normal_equations.hpp"

namespace lsq::detail {

/// Extended sums tell a residual from zero down to this share of the norms of its columns.
template <class T>
inline constexpr T sums_resolution = 256 * epsilon<T>;

/// Σ|bₖ|·sizeₖ.
template <class N, class T>
LSQ_NOINLINE T absolute_sum(const Scratch<N>& weights, const T* sizes) {
  T total = 0;
  for (Index k = 0; k < weights.size(); ++k) {
    if (rounded(weights[k]) != 0) total += std::abs(rounded(weights[k])) * sizes[k];
  }
  return total;
}

/// ν of column j, for columns with these norms. For a power a of u, ‖x·∂z/∂x‖ is about
/// a·‖x·scale·lower‖.
template <class T>
T noise_floor_of(const DesignStructure& structure, const Standardization<T>& standardization,
                 Index j, const T* norms, const T* sensitivity) {
  T noise = structure.start[j] == structure.start[j + 1] ? norms[j] : 0;
  for (Index f = structure.start[j]; f < structure.start[j + 1]; ++f) {
    const MonomialFactor& factor = structure.factors[f];
    const AffineMap<T>& map = standardization.maps[factor.variable];
    const T reach = std::abs(map.centre) * map.scale + (map.chebyshev && factor.power > 1 ? 1 : 0);
    noise += static_cast<T>(factor.power) * (reach * norms[factor.lower] + norms[j]);
    const Index source = structure.variables[factor.variable].source;
    if (source < 0) continue;
    noise +=
        sensitivity[source + structure.implicit_intercept] * standardization.root_unit * map.scale;
  }
  return noise;
}

/// ν of all columns.
template <class N, class T>
Scratch<T> noise_floors(const DesignStructure& structure, const NormalEquations<N>& sums,
                        const T* norms) {
  Scratch<T> noise_floor(structure.columns());
  // The values of a banded basis sum to 1, so each errs as a number of size 1 does.
  const T one_row =
      structure.band > 0 ? norms[0] / std::sqrt(std::max(T(1), sums.observations)) : 0;
  for (Index j = 0; j < structure.columns(); ++j) {
    noise_floor[j] =
        noise_floor_of(structure, sums.standardization, j, norms, sums.sensitivity.data()) +
        (structure.start[j] == structure.start[j + 1] ? one_row : 0);
  }
  return noise_floor;
}

/// Σ|bₖ|·νₖ for the residual r = Z·b of monomials, without its excess at an offset. Rounding x
/// moves all its monomials together, so r moves by ‖x·∂r/∂x‖, in which their parts may cancel.
template <class N, class T>
LSQ_COLD T monomial_noise(const DesignStructure& structure, const NormalEquations<N>& sums,
                          const Scratch<N>& weights, const T* norms, const T* noise_floor) {
  const T separately = absolute_sum(weights, noise_floor);
  RowMatrix<N> b(weights.size(), 1);
  std::copy(weights.begin(), weights.end(), b.data());
  T excess = 0;
  for (Index v = 0; v < structure.predictors; ++v) {
    const AffineMap<T>& map = sums.standardization.maps[v];
    T apart = 0;
    for (Index f = structure.variables[v].first; f >= 0; f = structure.factors[f].next) {
      const MonomialFactor& factor = structure.factors[f];
      if (rounded(weights[factor.column]) == 0) continue;
      apart += std::abs(rounded(weights[factor.column])) * static_cast<T>(factor.power) *
               norms[factor.lower];
    }
    if (apart == 0 || map.centre == 0) continue;
    const RowMatrix<N> slope = differentiated(structure, AffineMap<T>{0, 1, map.chebyshev}, b, v);
    const T together = std::sqrt(std::abs(rounded(sums.gram.quadratic_form(slope.data()))));
    if (together < apart) excess += std::abs(map.centre) * map.scale * (apart - together);
  }
  return std::max(separately - excess, sums_resolution<T> * separately);
}

/// Whether column j is a multiple of a monomial that was left out, and so is dependent too.
template <class N>
bool has_dependent_divisor(const DesignStructure& structure, const Ldlt<N>& factor, Index j) {
  for (Index f = structure.start[j]; f < structure.start[j + 1]; ++f) {
    const MonomialFactor& divisor = structure.factors[f];
    if (divisor.lower > 0 && !factor.kept(divisor.lower) &&
        structure.inherits_dependence(divisor)) {
      return true;
    }
  }
  return false;
}

/// Applies the rule to the columns of a factorisation as it proceeds.
template <class N>
class RankRule {
  using T = Plain<N>;

 public:
  RankRule(const Ldlt<N>& factor, const T* noise_floor, T tolerance)
      : factor_(factor),
        noise_floor_(noise_floor),
        tolerance_(tolerance),
        bound_(is_double_double<N> ? factor.size() : 0) {}

  /// noise(b) gives the right side. A cheap upper bound on it spares most columns the solve for b.
  template <class Noise>
  bool independent(Index j, T pivot, const Noise& noise) {
    bound_[j] = noise_floor_[j];
    for (Index k = factor_.lower.begin(j); k < j; ++k) {
      if (factor_.kept(k)) bound_[j] += std::abs(rounded(factor_.lower(j, k))) * bound_[k];
    }
    if (std::sqrt(pivot) > tolerance_ * bound_[j]) return true;
    const Scratch<N> weights = factor_.residual_weights(j);
    bound_[j] = absolute_sum(weights, noise_floor_);
    return std::sqrt(pivot) > tolerance_ * bound_[j] ||
           std::sqrt(pivot) > tolerance_ * noise(weights);
  }

 private:
  const Ldlt<N>& factor_;
  const T* noise_floor_;
  T tolerance_;
  Scratch<T> bound_;
};

}  // namespace lsq::detail
