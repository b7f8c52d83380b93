// The options of a global fit.
#pragma once

#include <algorithm>
#include <cmath>

#include "lsq/global/method_options.hpp"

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
  /// `huber()` or `tukey()` in the place of the square, for a fit that resists outliers.
  Loss loss{};
  /// Such as `{through(0, 0), increasing()}`.
  Constraints constraints{};
  /// With `reml()`, the penalty and the ridge are multiplied by the factor that REML picks.
  PenaltyChoice choose_penalty{};
};

/// P such that θᵀPθ = λ·Σ(Δᵒʳᵈᵉʳθ)², for `size` coefficients: the penalty of P-splines.
[[nodiscard]] inline Eigen::MatrixXd difference_penalty(Index size, Index order = 2,
                                                        double lambda = 1) {
  if (size > max_columns) detail::fail("a penalty has at most ", max_columns, " rows");
  detail::require_within("the order of a difference", order, 0, size - 1);
  detail::require_not_negative("lambda", lambda);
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

template <class T>
LSQ_COLD void add_methods(const Options& options, Settings<T>& settings) {
  const Method<T>* method = nullptr;
  settings.constraints = options.constraints.get();
  if (settings.constraints != nullptr) {
    method = settings.constrained_method =
        options.constraints.get()->method().get<T>("constraints");
  }
  if (options.choose_penalty.method != nullptr) {
    if (options.loss.method != nullptr) fail("choose_penalty cannot be combined with a loss");
    if (!settings.penalised()) fail("choose_penalty needs a penalty or a ridge to multiply");
    method = options.choose_penalty.method->get<T>("choose_penalty");
  }
  if (options.loss.method != nullptr) {
    method = options.loss.method->get<T>("a loss");
    settings.tuning = options.loss.tuning;
  }
  settings = settings.with_method(method);
}

/// The result refers to the options.
template <class Scalar, class T = Working<Scalar>>
Settings<T> settings_of(const Options& options) {
  const Eigen::MatrixXd& p = options.penalty;
  Settings<T> settings{Tolerances<T>::template of<Scalar>(),
                       options.ridge,
                       {p.data(), p.rows(), p.cols(), p.rows()},
                       options.known_variance,
                       options.skip_missing};
  if (options.loss.method != nullptr || options.constraints.get() != nullptr ||
      options.choose_penalty.method != nullptr) {
    add_methods(options, settings);
  }
  return settings;
}

}  // namespace detail
}  // namespace lsq
