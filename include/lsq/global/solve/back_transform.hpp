// From coefficients on the working columns to those on the user's.
#pragma once

#include "lsq/global/solve/normal_equations.hpp"

namespace lsq::detail {

/// The working columns first … end − 1, which are the user's too, sum to a constant. They carry
/// what centring takes out of the other columns and the responses.
template <class T>
struct Intercept {
  Index first = 0;
  Index end = 0;
  T value = 1;

  [[nodiscard]] bool exists() const { return end > first; }
  [[nodiscard]] bool holds(Index j) const { return j >= first && j < end; }
};

/// Whether a variable is equal to its centre in every row.
template <class N, int Size>
bool is_constant(const DesignStructure<Size>& structure, const NormalEquations<N, Size>& sums,
                 Index v) {
  const Index f = structure.variables[v].first;
  return f >= 0 &&
         rounded(sums.gram(structure.factors[f].column, structure.factors[f].column)) == 0;
}

/// The basis may declare it; else it is the first constant column that is not zero.
template <class N, int Size>
Intercept<Plain<N>> find_intercept(const DesignStructure<Size>& structure,
                                   const NormalEquations<N, Size>& sums) {
  if (structure.implicit_intercept == 0) return {0, 1};
  if (structure.unit_sum > 0) return {1, 1 + structure.unit_sum};
  for (Index j = 1; j < structure.columns(); ++j) {
    const MonomialFactor& factor = structure.factors[structure.start[j]];
    const Plain<N> centre = sums.standardization.maps[factor.variable].centre;
    if (factor.lower == 0 && centre != 0 && rounded(sums.gram(j, j)) == 0) {
      return {j, j + 1, centre};
    }
  }
  return {};
}

/// θⱼ = (Sᵀβ)ⱼ·2^exponentⱼ, for a response of scale 1. The powers of two stand apart so that no
/// step overflows unless θ itself does.
template <class N, int Size>
struct BackTransform {
  using T = Plain<N>;

  ChangeOfBasis<N, Size> map;
  Buffer<int, Size> exponents;

  void reset(const DesignStructure<Size>& structure,
             const Standardization<T, Size>& standardization, const Intercept<T>& intercept) {
    map.steps.resize(0);
    exponents.assign_zeros(structure.columns());
    for (Index v = 0; v < structure.response_variable(0); ++v) {
      const AffineMap<T> uncentred = standardization.maps[v].uncentred();
      map.add_variable(structure, v, uncentred, standardization.maps[v]);
      for (Index f = structure.variables[v].first; f >= 0; f = structure.factors[f].next) {
        const MonomialFactor& factor = structure.factors[f];
        exponents[factor.column] += static_cast<int>(factor.power) * exponent_of(uncentred.scale);
      }
    }
    for (Index j = std::max<Index>(1, intercept.first); j < intercept.end; ++j) {
      map.add(j, 0, N(1) / N(scaled(intercept.value, exponents[j])));
    }
  }
};

}  // namespace lsq::detail
