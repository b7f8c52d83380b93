// The options of a global fit.
#pragma once

#include <algorithm>
#include <cmath>

#include "lsq/basis/concept.hpp"

namespace lsq {

/// The last argument of a fit: `lsq::ols(basis, x, y, {.ridge = 0.1})`.
struct Options {
  /// Adds ridge·‖θ‖² to the sum of squares, leaving out the intercept.
  double ridge = 0;
  /// Adds θᵀPθ, for a positive semidefinite p×p matrix P.
  Eigen::MatrixXd penalty{};
  /// Says that w = 1/σ² exactly: the covariance is not scaled by the residuals.
  bool known_variance = false;
  /// Leaves out rows with a NaN in x, y or w, which otherwise are an error.
  bool skip_missing = false;
};

/// P such that θᵀPθ = λ·Σ(Δᵒʳᵈᵉʳθ)², for `size` coefficients: the penalty of P-splines.
[[nodiscard]] inline Eigen::MatrixXd difference_penalty(Index size, Index order = 2,
                                                        double lambda = 1) {
  if (size > max_columns) detail::fail("a penalty has at most ", max_columns, " rows");
  detail::require_within("the order of a difference", order, 0, size - 1);
  if (!detail::is_finite(lambda) || lambda < 0) {
    detail::fail("lambda is ", lambda, ", but must be finite and not negative");
  }
  Eigen::MatrixXd penalty(size, size);
  double* entry = penalty.data();
  std::fill_n(entry, size * size, 0.0);
  const auto next_binomial = [order](double c, Index i) {
    return -c * static_cast<double>(order - i) / static_cast<double>(i + 1);
  };
  double a = 1;
  for (Index i = 0; i <= order; a = next_binomial(a, i++)) {
    double b = 1;
    for (Index j = 0; j <= order; b = next_binomial(b, j++)) {
      for (Index row = 0; row + order < size; ++row) entry[(row + j) * size + row + i] += a * b;
    }
  }
  // Rounded products would not leave polynomials free, so λ gives up the bits that they need.
  const int bits = std::numeric_limits<double>::digits - 1 -
                   std::ilogb(*std::max_element(entry, entry + size * size));
  int exponent = 0;
  const double mantissa = std::frexp(lambda, &exponent);
  const double shortened =
      bits > 30 ? std::ldexp(std::round(std::ldexp(mantissa, bits)), exponent - bits) : lambda;
  for (Index i = 0; i < size * size; ++i) entry[i] *= shortened;
  return penalty;
}

namespace detail {

inline bool is_penalised(const Options& options) {
  return options.ridge > 0 || options.penalty.size() > 0;
}

inline void check_options(const Options& options, Index coefficients) {
  if (!is_finite(options.ridge) || options.ridge < 0) {
    fail("ridge is ", options.ridge, ", but must be finite and not negative");
  }
  const Eigen::MatrixXd& penalty = options.penalty;
  if (penalty.size() > 0 && (penalty.rows() != coefficients || penalty.cols() != coefficients)) {
    fail("penalty is ", penalty.rows(), " by ", penalty.cols(), " but the basis has ", coefficients,
         " columns");
  }
  for (Index i = 0; i < penalty.size(); ++i) {
    if (!is_finite(penalty.data()[i])) fail("penalty is not finite in row ", i % coefficients);
  }
  // The factorisation finds an indefinite penalty only where it outweighs the data.
  for (Index j = 0; j < penalty.cols() && penalty.size() > 0; ++j) {
    for (Index i = 0; i <= j; ++i) {
      const double limit =
          2.000001 * std::sqrt(std::abs(penalty(i, i))) * std::sqrt(std::abs(penalty(j, j)));
      if (penalty(j, j) >= 0 && std::abs(penalty(i, j) + penalty(j, i)) <= limit) continue;
      fail("penalty is not positive semidefinite in row ", i, ", column ", j);
    }
  }
}

}  // namespace detail
}  // namespace lsq
