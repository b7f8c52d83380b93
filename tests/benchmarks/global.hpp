// The data of the global benchmarks, and the values that their errors are measured against.
#pragma once

#include "benchmarks/global_peers.hpp"
#include "benchmarks/harness.hpp"
#include "lsq/basis.hpp"
#include "lsq/ols.hpp"
#include "support/data.hpp"

namespace bench {

/// A column of ones and normal columns. y has normal coefficients and noise of sd 0.1.
struct Regression {
  MatrixXd x;
  VectorXd y;

  /// `apart` is the distance of each later column from the second, which sets the condition.
  Regression(Index n, Index p, double apart = 0) {
    test::Random random(static_cast<std::uint64_t>(n + p));
    x = random.normal(n, p);
    x.col(0).setOnes();
    for (Index j = 2; j < p && apart > 0; ++j) x.col(j) = x.col(1) + apart * x.col(j);
    y = x * random.normal(p) + 0.1 * random.normal(n);
  }

  [[nodiscard]] peers::Problem problem() const { return {x.data(), y.data(), x.rows(), x.cols()}; }
};

/// x uniform on [0, 1], and y = sin 12x with noise of sd 0.3.
struct Curve {
  VectorXd x;
  VectorXd y;

  explicit Curve(Index n) {
    test::Random random(static_cast<std::uint64_t>(n));
    x = random.uniform(n);
    y = (12 * x).array().sin() + 0.3 * random.normal(n).array();
  }

  [[nodiscard]] peers::Problem problem(Index p) const { return {x.data(), y.data(), x.size(), p}; }
};

/// The error of θ relative to its largest entry. It is G⁻¹Xᵀ(y − Xθ), a step of Newton's method,
/// with the gradient summed in twice the precision. G⁻¹, from a fit, need only be near.
/// entry(i, j, the entry before it) gives X, as a number or an Extended.
template <class Fit, class Entry>
double error_of(const Fit& fit, const Entry& entry, const VectorXd& y, const VectorXd& theta) {
  using Number = lsq::detail::DoubleDouble<double>;
  const Index p = theta.size();
  lsq::detail::Buffer<Number, 1> gradient, row(p);
  gradient.assign_zeros(p);
  for (Index i = 0; i < y.size(); ++i) {
    Number residual = y[i];
    for (Index j = 0; j < p; ++j) {
      row[j] = entry(i, j, j > 0 ? row[j - 1] : Number(1));
      if (row[j].hi != 0) residual -= row[j] * Number(theta[j]);
    }
    for (Index j = 0; j < p; ++j) {
      if (row[j].hi != 0) gradient[j] += row[j] * residual;
    }
  }
  VectorXd rounded(p);
  for (Index j = 0; j < p; ++j) rounded[j] = gradient[j].hi;
  const VectorXd step = fit.covariance() * rounded / (fit.sigma() * fit.sigma());
  return step.cwiseAbs().maxCoeff() / theta.cwiseAbs().maxCoeff();
}

inline double error_of(const MatrixXd& x, const VectorXd& y, const VectorXd& theta) {
  return error_of(
      lsq::ols(x, y), [&](Index i, Index j, auto /*before*/) { return x(i, j); }, y, theta);
}

inline std::string shape(Index n, Index p) {
  const std::string digits = std::to_string(n);
  const bool round = n >= 10'000 && digits.find_first_not_of('0', 1) == std::string::npos;
  return (round ? digits.substr(0, 1) + 'e' + std::to_string(digits.size() - 1) : digits) + "×" +
         std::to_string(p);
}

}  // namespace bench
