// The one rule by which a column counts as dependent on those before it.
//
// Regress column j on the kept earlier columns, with coefficients b and residual r. It is left out
// if ‖r‖ ≤ τ·(νⱼ + Σ|bₖ|·νₖ): if rounding the data could account for r. ν is a column's norm before
// centring, plus the effect of rounding x. Both sides scale alike with units and with n.
#pragma once

#include "lsq/detail/linalg/ldlt.hpp"
#include "lsq/global/solve/normal_equations.hpp"

namespace lsq::detail {

/// ν, for columns with these norms. For a power a of u, ‖x·∂z/∂x‖ is about a·‖x·scale·lower‖.
template <class N, class T>
Scratch<T> noise_floors(const DesignStructure& structure, const NormalEquations<N>& sums,
                        const T* norms) {
  Scratch<T> noise_floor(structure.columns());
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
  return noise_floor;
}

/// Estimates from a few rows of a block how far the rounding of x moves the columns that are no
/// monomials. The block stands for `rows` rows.
template <class N, class T>
LSQ_NOINLINE void probe_sensitivity(const Design<T>& design, const BlockReader<T>& block, T rows,
                                    NormalEquations<N>& sums) {
  constexpr Index most_probes = 8;  // it is needed to a factor of two or so
  const DesignStructure& structure = design.structure;
  if (!design.basis.traits().differentiable || !structure.evaluates() || structure.band > 0) return;
  const Index d = structure.predictors, p = structure.coefficients;
  const Index probes = std::min(most_probes, block.rows());
  Scratch<T> room(probes * (d + p + 1));
  const MatrixView<T> x{room.data(), probes, d, probes}, slopes{x.col(d), probes, p, probes};
  T* roots = slopes.col(p);
  for (Index i = 0; i < probes; ++i) {
    const Index row = (i + 1) * block.rows() / probes - 1;
    roots[i] = block.roots()[row] * std::sqrt(rows / static_cast<T>(probes));
    for (Index v = 0; v < d; ++v) x(i, v) = block.values()[v][row];
  }
  for (Index v = 0; v < d; ++v) {
    design.basis.derivative(x, v, slopes);
    for (Index u = d; u < structure.response_variable(0); ++u) {
      const Index j = structure.variables[u].source;
      const T unit = sums.standardization.maps[u].scale * sums.standardization.root_unit;
      T& norm = sums.sensitivity[j + structure.implicit_intercept];
      T total = (norm * unit) * (norm * unit);
      for (Index i = 0; i < probes; ++i) {
        const T change = x(i, v) * slopes(i, j) * unit * roots[i];
        if (is_finite(change * change)) total += change * change;
      }
      norm = std::sqrt(total) / unit;
    }
  }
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

  /// A cheap upper bound on the right side spares most columns the solve for b.
  bool independent(Index j, T pivot) {
    bound_[j] = noise_floor_[j];
    for (Index k = factor_.lower.begin(j); k < j; ++k) {
      if (factor_.kept(k)) bound_[j] += std::abs(rounded(factor_.lower(j, k))) * bound_[k];
    }
    if (std::sqrt(pivot) > tolerance_ * bound_[j]) return true;
    const Scratch<N> weights = factor_.residual_weights(j);
    bound_[j] = 0;
    for (Index k = 0; k <= j; ++k) bound_[j] += std::abs(rounded(weights[k])) * noise_floor_[k];
    return std::sqrt(pivot) > tolerance_ * bound_[j];
  }

 private:
  const Ldlt<N>& factor_;
  const T* noise_floor_;
  T tolerance_;
  Scratch<T> bound_;
};

}  // namespace lsq::detail
