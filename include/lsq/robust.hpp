// Global fits that resist outliers: `ols(basis, x, y, {.loss = tukey()})`. For data in long double,
// name that type, as in `tukey<long double>()`.
#pragma once

#include "lsq/detail/push_macros.inc"

#include "lsq/global/solve/m_estimate.hpp"

namespace lsq {

/// Huber's loss, as MASS::rlm: the square up to `tuning` scales, and linear beyond. It resists
/// outliers in y, but not in x. The default keeps 95% efficiency on normal errors.
template <std::floating_point Scalar = double>
[[nodiscard]] Loss huber(double tuning = 1.345) {
  using namespace detail;
  require_positive("the tuning constant of huber", tuning);
  return {&any_method<robust_method<LossKind::huber, Working<Scalar>>>, tuning};
}

/// Tukey's bisquare, as rlm's method "MM": rows beyond `tuning` scales get no weight. It resists
/// outliers in x too. The default keeps 95% efficiency on normal errors.
template <std::floating_point Scalar = double>
[[nodiscard]] Loss tukey(double tuning = 4.685) {
  using namespace detail;
  if (!is_finite(tuning) || tuning < half_breakdown) {
    fail("the tuning constant of tukey is ", tuning, ", but must be finite and at least ",
         half_breakdown);
  }
  return {&any_method<robust_method<LossKind::tukey, Working<Scalar>>>, tuning};
}

/// `robustness_weights(fit, x, y)` or `(fit, x, y, w)`: from 1 for a row that the loss trusts to 0
/// for an outlier. It is NaN for a row with a NaN or without weight.
template <GlobalFit F, Data X, Data Y, Data... W>
requires(sizeof...(W) <= 1) [[nodiscard]] typename F::Values
    robustness_weights(const F& fit, const X& x, const Y& y, const W&... w) {
  using Scalar = typename F::Scalar;
  constexpr auto resolution =
      detail::Tolerances<detail::Working<Scalar>>::template of<Scalar>().rank;
  return detail::with_rows(
      fit,
      [&](const auto& erased, const auto& data) {
        const auto weights = detail::robustness_weights_of(erased, data, resolution);
        return detail::converted<typename F::Values>(weights.data(), data.rows(), data.y.cols);
      },
      x, y, w...);
}

}  // namespace lsq

#include "lsq/detail/pop_macros.inc"
