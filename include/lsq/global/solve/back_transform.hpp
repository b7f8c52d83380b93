// From coefficients on the working columns to those on the user's.
#pragma once

#include "lsq/global/solve/normal_equations.hpp"

namespace lsq::detail {

/// θⱼ = (Sᵀβ)ⱼ·2^exponentⱼ, for a response of scale 1. The powers of two stand apart so that no
/// step overflows unless θ itself does.
template <class N>
struct BackTransform {
  ChangeOfBasis<N> map;  ///< S
  Scratch<int> exponents;

  BackTransform() = default;

  LSQ_NOINLINE BackTransform(const DesignStructure& structure, const NormalEquations<N>& sums) {
    exponents.assign_zeros(structure.columns());
    for (Index v = 0; v < structure.response_variable(0); ++v) {
      const AffineMap<Plain<N>> standardized = sums.standardization.maps[v],
                                uncentred = standardized.uncentred();
      map.add_variable(structure, v, uncentred, standardized);
      for (Index f = structure.variables[v].first; f >= 0; f = structure.factors[f].next) {
        const MonomialFactor& factor = structure.factors[f];
        exponents[factor.column] += factor.power * exponent_of(uncentred.scale);
      }
    }
    for (Index j = std::max<Index>(1, sums.intercept.first); j < sums.intercept.end; ++j) {
      map.add(j, 0, N(1) / N(scaled(sums.intercept.value, exponents[j])));
    }
  }

  void for_each_field(auto& visit) { visit(map.steps, exponents); }
};

}  // namespace lsq::detail
