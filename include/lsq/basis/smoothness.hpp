// The penalty of P-splines, for a basis that holds any number of them.
#pragma once

#include <array>
#include <cmath>

#include "lsq/basis/concept.hpp"

namespace lsq {

/// P such that θᵀPθ is λ times the sum of (θⱼ − 2θⱼ₊₁ + θⱼ₊₂)² along each spline in the basis, for
/// d predictors. A B-spline that was dropped counts with θ = 0: the constant that takes its place
/// shifts all coefficients alike, which changes no difference.
template <class B>
requires Basis<B, double> || Basis<B, long double>
[[nodiscard]] Eigen::MatrixXd smoothness_penalty(const B& basis, Index d, double lambda = 1) {
  constexpr std::array second_difference{1.0, -2.0, 1.0};
  if (d < 1) detail::fail("the number of predictors is ", d, ", but must be at least 1");
  detail::require_not_negative("lambda", lambda);
  const Index p = detail::checked_size(basis, d);
  const detail::SplineColumns splines = detail::spline_columns(basis, d);
  if (splines.empty()) detail::fail("smoothness_penalty needs a basis with a bspline in it");

  Eigen::MatrixXd penalty = Eigen::MatrixXd::Zero(p, p);
  for (const std::vector<Index>& columns : splines) {
    for (const Index j : columns) {
      detail::require_within("a column of a spline", j, detail::dropped_spline, p - 1);
    }
    for (std::size_t first = 0; first + second_difference.size() <= columns.size(); ++first) {
      for (std::size_t a = 0; a < second_difference.size(); ++a) {
        for (std::size_t b = 0; b < second_difference.size(); ++b) {
          const Index i = columns[first + a], j = columns[first + b];
          if (i == detail::dropped_spline || j == detail::dropped_spline) continue;
          penalty(i, j) += second_difference[a] * second_difference[b];
        }
      }
    }
  }
  // Rounded products would not leave lines free, so λ gives up the bits that they need.
  constexpr int kept_bits = 46;  // the entries are whole numbers, at most 6 for each tensor factor
  int exponent = 0;
  const double mantissa = std::frexp(lambda, &exponent);
  penalty *= std::ldexp(std::round(std::ldexp(mantissa, kept_bits)), exponent - kept_bits);
  return penalty;
}

}  // namespace lsq
