// From coefficients on the working columns to those on the user's.
#pragma once

#include "lsq/global/sums.hpp"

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
bool is_constant(const Layout<Size>& layout, const Sums<N, Size>& sums, Index v) {
  const Index f = layout.variables[v].first;
  return f >= 0 && rounded(sums.gram(layout.factors[f].column, layout.factors[f].column)) == 0;
}

/// The basis may declare it; else it is the first constant column that is not zero.
template <class N, int Size>
Intercept<Plain<N>> find_intercept(const Layout<Size>& layout, const Sums<N, Size>& sums) {
  if (layout.hidden == 0) return {0, 1};
  if (layout.unit_sum > 0) return {1, 1 + layout.unit_sum};
  for (Index j = 1; j < layout.columns(); ++j) {
    const Factor& factor = layout.factors[layout.start[j]];
    const Plain<N> centre = sums.frame.axes[factor.variable].centre;
    if (factor.lower == 0 && centre != 0 && rounded(sums.gram(j, j)) == 0) {
      return {j, j + 1, centre};
    }
  }
  return {};
}

/// θⱼ = (Sᵀβ)ⱼ·2^exponentⱼ, for a response of scale 1. The powers of two stand apart so that no
/// step overflows unless θ itself does.
template <class N, int Size>
struct Conversion {
  using T = Plain<N>;

  Substitution<N, Size> map;
  Buffer<int, Size> exponents;

  void reset(const Layout<Size>& layout, const Frame<T, Size>& frame,
             const Intercept<T>& intercept) {
    map.steps.resize(0);
    exponents.assign_zeros(layout.columns());
    for (Index v = 0; v < layout.response_variable(0); ++v) {
      const Axis<T> uncentred = frame.axes[v].uncentred();
      map.add_variable(layout, v, uncentred, frame.axes[v]);
      for (Index f = layout.variables[v].first; f >= 0; f = layout.factors[f].next) {
        const Factor& factor = layout.factors[f];
        exponents[factor.column] += static_cast<int>(factor.power) * exponent_of(uncentred.scale);
      }
    }
    for (Index j = std::max<Index>(1, intercept.first); j < intercept.end; ++j) {
      map.add(j, 0, N(1) / N(scaled(intercept.value, exponents[j])));
    }
  }
};

}  // namespace lsq::detail
