// The one rule by which a column counts as dependent on those before it.
//
// Regress column j on the kept earlier columns, with coefficients b and residual r. It is left out
// if ‖r‖ ≤ τ·(νⱼ + Σ|bₖ|·νₖ): if rounding the data could account for r. ν is a column's norm before
// centring, plus the effect of rounding x. Both sides scale alike with units and with n.
#pragma once

#include "lsq/detail/linalg/ldlt.hpp"
#include "lsq/global/solve/normal_equations.hpp"

namespace lsq::detail {

/// τ. Data in double are mostly the results of a few operations; float has no digits to spare.
template <class Scalar>
inline constexpr Scalar rank_tolerance = epsilon<Scalar>*(std::same_as<Scalar, float> ? 1 : 16);

/// A squared norm below this, relative to that of the ones, is lost to underflow.
template <class T>
inline constexpr T underflow_limit = T(1e-250);

/// ν, for columns with these norms. For a power a of u, ‖x·∂z/∂x‖ is about a·‖x·scale·lower‖.
template <class N, int Size, class T>
void noise_floors(const DesignStructure<Size>& structure, const NormalEquations<N, Size>& sums,
                  const T* norms, T* noise_floor) {
  // The values of a banded basis sum to 1, so each errs as a number of size 1 does.
  const T one_row =
      structure.band > 0 ? norms[0] / std::sqrt(std::max(T(1), sums.observations)) : 0;
  for (Index j = 0; j < structure.columns(); ++j) {
    noise_floor[j] = structure.start[j] == structure.start[j + 1] ? norms[j] + one_row : 0;
    for (Index f = structure.start[j]; f < structure.start[j + 1]; ++f) {
      const MonomialFactor& factor = structure.factors[f];
      const AffineMap<T>& map = sums.standardization.maps[factor.variable];
      const T reach =
          std::abs(map.centre) * map.scale + (map.chebyshev && factor.power > 1 ? 1 : 0);
      noise_floor[j] += static_cast<T>(factor.power) * (reach * norms[factor.lower] + norms[j]) +
                        sums.sensitivity[j] * sums.standardization.root_unit * map.scale;
    }
  }
}

/// Applies the rule to the columns of a factorisation as it proceeds.
template <class N, int Size>
class RankRule {
  using T = Plain<N>;

 public:
  RankRule(const Ldlt<N, Size>& factor, const T* noise_floor, T tolerance)
      : factor_(factor), noise_floor_(noise_floor), tolerance_(tolerance), bound_(factor.size()) {}

  /// A cheap upper bound on the right side spares most columns the solve for b.
  bool independent(Index j, T pivot) {
    bound_[j] = noise_floor_[j];
    for (Index k = factor_.lower.begin(j); k < j; ++k) {
      if (factor_.kept(k)) bound_[j] += std::abs(rounded(factor_.lower(j, k))) * bound_[k];
    }
    if (std::sqrt(pivot) > tolerance_ * bound_[j]) return true;
    factor_.residual_weights(j, weights_);
    bound_[j] = 0;
    for (Index k = 0; k <= j; ++k) bound_[j] += std::abs(rounded(weights_[k])) * noise_floor_[k];
    return std::sqrt(pivot) > tolerance_ * bound_[j];
  }

 private:
  const Ldlt<N, Size>& factor_;
  const T* noise_floor_;
  T tolerance_;
  Buffer<T, Size> bound_;
  Buffer<N, Size> weights_;
};

}  // namespace lsq::detail
