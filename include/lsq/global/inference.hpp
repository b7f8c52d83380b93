// Inference beyond one fit's own statistics: covariances for other errors, and tests between fits.
#pragma once

#include "lsq/global/fit.hpp"
#include "lsq/global/stats/given_covariance.hpp"
#include "lsq/global/stats/sandwich.hpp"

namespace lsq {

/// What is assumed of the errors: a `Robust` kind, `clustered(ids)` or `newey_west(lags)`.
template <class Kind>
concept ErrorModel =
    std::same_as<Kind, Robust> || std::same_as<Kind, Clustered> || std::same_as<Kind, NeweyWest>;

namespace detail {

template <class F, class Kind, class... Inputs>
Covariance<typename F::Scalar> robust_covariance_on(const F& fit, const Kind& kind, Index response,
                                                    const Inputs&... inputs) {
  const auto [middle, whole] = with_rows(
      fit,
      [&](const auto& erased, const auto& data) {
        if constexpr (std::same_as<Kind, Clustered>) {
          return clustered_sandwich(erased, data, kind, response);
        } else if constexpr (std::same_as<Kind, NeweyWest>) {
          return newey_west_sandwich(erased, data, kind, response);
        } else {
          return robust_sandwich(erased, data, kind, response);
        }
      },
      inputs...);
  auto covariance =
      converted<Covariance<typename F::Scalar>>(whole.data(), whole.cols(), whole.cols());
  CovarianceAccess::middle(covariance).assign(middle.data(), middle.data() + middle.size());
  return covariance;
}

}  // namespace detail

/// The covariance of θ where the errors differ in variance, or are correlated, in a way that is not
/// known.
template <GlobalFit F, Data X, Data Y, ErrorModel Kind = Robust>
[[nodiscard]] Covariance<typename F::Scalar> robust_covariance(const F& fit, const X& x, const Y& y,
                                                               const Kind& kind = Robust::hc3,
                                                               Index response = 0) {
  return detail::robust_covariance_on(fit, kind, response, x, y);
}

template <GlobalFit F, Data X, Data Y, Data W, ErrorModel Kind = Robust>
[[nodiscard]] Covariance<typename F::Scalar> robust_covariance(const F& fit, const X& x, const Y& y,
                                                               const W& w,
                                                               const Kind& kind = Robust::hc3,
                                                               Index response = 0) {
  return detail::robust_covariance_on(fit, kind, response, x, y, w);
}

/// The F test that the larger of two nested fits of the same rows adds nothing.
template <GlobalFit Small, GlobalFit Large>
requires std::same_as<typename Small::Scalar, typename Large::Scalar>
[[nodiscard]] FTest anova(const Small& smaller, const Large& larger, Index response = 0) {
  using T = detail::Working<typename Small::Scalar>;
  return detail::anova_of<T>(detail::state_of(detail::FitAccess::erased(smaller)),
                             detail::state_of(detail::FitAccess::erased(larger)), response,
                             detail::epsilon<T>);
}

}  // namespace lsq
