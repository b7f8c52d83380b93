// Whether a solution in plain precision is good enough, judged from estimates of its errors.
#pragma once

#include "lsq/global/solve/factorization.hpp"

namespace lsq::detail {

enum class Verdict {
  good,
  refine,  ///< summing the residuals against this solution may make it good
  extend,  ///< it takes extended precision
};

/// What is asked of a solution. Data in float leave more room.
template <class T>
struct Tolerances {
  T rank_tolerance;
  T coefficient;  ///< the relative error of a coefficient: 13 digits, with a margin of two
  T noise;        ///< or, past `few_rows`, its error in standard errors
  T variance;     ///< the relative error of σ and of standard errors: 12 digits
  bool needs_rss = true;

  /// Up to here extended precision costs microseconds, so every coefficient gets its digits.
  static constexpr T few_rows = 256;

  /// Of rounding errors in plain sums, beyond which the standard errors would miss `variance`.
  [[nodiscard]] T most_growth() const { return variance / (2 * epsilon<T>); }

  template <class Scalar>
  static constexpr Tolerances of() {
    constexpr T unit = std::same_as<Scalar, float> ? T(1e4) : epsilon<T> / epsilon<double>;
    return {detail::rank_tolerance<Scalar>, T(5e-14) * unit, T(1e-10) * unit, T(1e-12) * unit};
  }
};

/// ‖G⁻¹‖ for G scaled to a unit diagonal, by which rounding errors in the sums grow; or 0 if it is
/// too large, or if the rank is in any doubt.
template <class T, int Size>
T error_growth(const Equations<T, Size>& equations, const Tolerances<T>& tolerances) {
  constexpr T rank_margin = 16;  // for what the estimates leave out
  const DesignStructure<Size>& structure = equations.structure;
  if (equations.rank < structure.coefficients) return 0;
  T growth = equations.factor.inverse_norm(equations.norms.data()), noise = 0, weakest = 1;
  for (Index j = structure.implicit_intercept; j < structure.columns(); ++j) {
    noise += equations.noise_floor[j] / equations.norms[j];
    weakest = std::max(weakest, equations.norms[0] / equations.norms[j]);
  }
  if (structure.is_series() && structure.degree > 2)
    growth *= weakest;  // moments err as the ones do
  const bool sound = is_finite(growth + noise) && growth <= tolerances.most_growth() &&
                     rank_margin * tolerances.rank_tolerance * noise * std::sqrt(growth) < 1;
  return sound ? growth : 0;
}

/// With all in units of the columns' norms, β errs by ε·growth·(‖step‖ + ‖Y − Z·pilot‖) from the
/// sums, and by ε·√growth·‖β‖ from the rounding of Z and Y, which averages out over many rows.
template <class T, int Size>
Verdict judge(const Equations<T, Size>& equations, T growth, const Tolerances<T>& tolerances,
              const typename Equations<T, Size>::Coefficients& theta) {
  const DesignStructure<Size>& structure = equations.structure;
  const NormalEquations<T, Size>& sums = equations.sums;
  const Index m = structure.columns(), k = structure.responses;
  const T averaging = std::min(T(1), 4 / std::sqrt(sums.observations));
  T noise = sums.observations > tolerances.few_rows ? tolerances.noise : 0;
  // A penalty shrinks the standard errors too.
  for (Index j = structure.implicit_intercept; j < m && equations.penalty.size() > 0; ++j) {
    noise = std::min(noise, tolerances.noise * std::sqrt(sums.gram(j, j)) / equations.norms[j]);
  }
  Verdict verdict = Verdict::good;
  Buffer<T, 2 * Size> errors(2 * m);  // of each coefficient: its rounding, and its size for σ = 1
  for (Index r = 0; r < k; ++r) {
    const AffineMap<T>& map = sums.standardization.maps[structure.response_variable(r)];
    const T centre = std::abs(map.centre * map.scale), rss = std::max(T(0), equations.rss[r]);
    T step = 0, size = 0;
    for (Index j = 0; j < m; ++j) {
      const T norm = equations.norms[j], beta = equations.beta[j * k + r];
      step += (equations.step[j * k + r] * norm) * (equations.step[j * k + r] * norm);
      size += (beta * norm) * (beta * norm);
    }
    const T squares = sums.squares[r] + step;
    // A penalty acts on the whole of β, centre and all, so its rounding is not cured by a pilot.
    const T penalised =
        equations.options.penalty.size() > 0 ? std::sqrt(size) + centre * equations.norms[0] : 0;
    const T lasting = epsilon<T> * (std::sqrt(growth * size) * averaging + growth * penalised);
    const T now = lasting + epsilon<T> * growth * std::sqrt(squares);
    const T refined = lasting + epsilon<T> * growth * std::sqrt(rss);
    const T allowed = noise * std::sqrt(rss / sums.observations);
    for (Index j = 0; j < m; ++j) {
      errors[2 * j] = epsilon<T> * (std::abs(equations.beta[j * k + r]) + (j == 0 ? centre : 0));
      errors[2 * j + 1] = j < structure.implicit_intercept ? 0 : 1 / equations.norms[j];
    }
    for (const auto& s : equations.back_transform.map.steps) {
      for (Index c = 0; c < 2; ++c) {
        T& to = errors[2 * s.to + c];
        to = std::abs(s.factor) * errors[2 * s.from + c] + (s.to == s.from ? 0 : to);
      }
    }
    for (Index j = structure.implicit_intercept; j < m; ++j) {
      const T room = std::max(tolerances.coefficient * std::abs(theta[j * k + r]),
                              allowed * errors[2 * j + 1]) -
                     errors[2 * j];
      if (!is_finite(room) || refined * errors[2 * j + 1] > room) return Verdict::extend;
      if (now * errors[2 * j + 1] > room) verdict = Verdict::refine;
    }
    // rss is a difference of sums that each err by several roundings. An exact fit may keep an
    // error as small as the rounding of Y.
    constexpr T roundings = 8;
    const T rss_room = 2 * tolerances.variance * rss + epsilon<T> * epsilon<T> * size;
    if (tolerances.needs_rss && roundings * epsilon<T> * squares > rss_room) {
      verdict = Verdict::refine;
    }
  }
  return verdict;
}

}  // namespace lsq::detail
