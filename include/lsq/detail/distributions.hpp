// Tails of the F and t distributions, and the quantile of t, for any positive degrees of freedom.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lsq/detail/types.hpp"
#include "lsq/error.hpp"

namespace lsq::detail {

/// Degrees of freedom at which t is normal to working precision.
inline constexpr double unlimited_dof = 1e18;

/// ln Γ(x) less Stirling's formula. (std::lgamma writes a global, and cancels at large x.)
inline double stirling_remainder(double x) {
  constexpr double series_from = 15;  // where the first term left out is below 3e-16
  if (x < series_from) {
    return std::log(std::tgamma(x) * std::sqrt(x / (2 * std::numbers::pi))) - x * (std::log(x) - 1);
  }
  const double s = 1 / (x * x);
  return (1. / 12 - s * (1. / 360 - s * (1. / 1260 - s * (1. / 1680 - s / 1188)))) / x;
}

/// The density of ln F at ln f, where F has 2b and 2a degrees of freedom: xᵃ(1 − x)ᵇ / B(a, b)
/// at x = a / (a + b·f).
inline double log_f_density(double f, double a, double b) {
  const double total = a + b * f;
  const auto log_ratio = [total](double value, double excess) {  // ln(value / total)
    return 2 * value > total ? std::log1p(excess / total) : std::log(value / total);
  };
  const double exponent =
      a * log_ratio(a + b, b * (1 - f)) + b * log_ratio(f * (a + b), a * (f - 1));
  const double remainder =
      stirling_remainder(a + b) - stirling_remainder(a) - stirling_remainder(b);
  return std::sqrt(a * b / (2 * std::numbers::pi * (a + b))) * std::exp(exponent + remainder);
}

/// P(F > f) for f ≥ 1: the incomplete beta function Iₓ(a, b), by a continued fraction that never
/// forms 1 − x by subtraction, evaluated with Lentz's method.
inline double upper_f_tail(double f, double a, double b) {
  constexpr int most_terms = 100'000;  // it needs O(√min(a, b)) of them
  const double x = a / (a + b * f), gap = x * b * (f - 1) + 1;
  double fraction = a * gap / (a + 1), c = fraction, d = 0;
  for (int term = 1; term < most_terms; ++term) {
    const double m = term, below = a + 2 * m - 1, shared = m * (b - m) * x / below;
    const double numerator = (a + m - 1) * (a + b + m - 1) * shared * x / below;
    const double denominator = m + shared + (a + m) * (gap + m * (2 - x)) / (below + 2);
    d = 1 / (denominator + numerator * d);
    c = denominator + numerator / c;
    fraction *= c * d;
    if (std::abs(c * d - 1) <= epsilon<double>) break;
  }
  return log_f_density(f, a, b) / fraction;
}

/// P(F > f).
inline double f_tail(double f, double numerator_dof, double denominator_dof) {
  constexpr double beyond = 1e280;  // keeps dof × f finite
  if (is_nan(f) || is_nan(numerator_dof + denominator_dof) || numerator_dof <= 0 ||
      denominator_dof <= 0) {
    return not_a_number<double>;
  }
  if (!is_finite(f) || f > beyond) return 0;
  if (f < 1 / beyond) return 1;
  const double a = std::min(denominator_dof, unlimited_dof) / 2, b = numerator_dof / 2;
  return f >= 1 ? upper_f_tail(f, a, b) : 1 - upper_f_tail(1 / f, b, a);
}

/// P(|T| > |t|).
inline double t_tails(double t, double dof) { return f_tail(t * t, 1, dof); }

/// The t with P(T ≤ t) = p; NaN unless 0 < p < 1 and dof > 0. Newton's method on the logarithm of
/// the tails as a function of ln t, which is concave.
inline double t_quantile(double p, double dof) {
  constexpr int most_steps = 400;     // each changes t by at most a factor of e
  constexpr double last_step = 1e-9;  // the error after it is its square
  if (is_nan(p + dof) || p <= 0 || p >= 1 || dof <= 0) return not_a_number<double>;
  if (p == 0.5) return 0;
  const double wanted = 2 * std::min(p, 1 - p), a = std::min(dof, unlimited_dof) / 2;
  constexpr double far = 1e100;  // from here the tails fall as 1/t^dof, and soon t² overflows
  if (const double tails = t_tails(far, dof); tails > wanted) {
    return std::copysign(far * std::pow(tails / wanted, 1 / dof), p - 0.5);
  }
  double t = 2;
  for (int i = 0; i < most_steps; ++i) {
    const double tails = t_tails(t, dof), slope = 2 * log_f_density(t * t, a, 0.5);
    const double step = tails > 0 ? std::log(tails / wanted) * tails / slope : -0.5;
    t *= std::exp(std::clamp(step, -1.0, 1.0));
    if (std::abs(step) < last_step) break;
  }
  return p < 0.5 ? -t : t;
}

/// How many standard errors lie between an estimate and its limits at this confidence level.
inline double t_multiplier(double level, double dof) {
  if (is_nan(level) || level <= 0 || level >= 1) {
    fail("level is ", level, ", but must lie between 0 and 1, such as 0.95");
  }
  return -t_quantile((1 - level) / 2, dof);
}

}  // namespace lsq::detail
