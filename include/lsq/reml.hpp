// Smoothness without tuning: `ols(spline, x, y, {.penalty = P, .choose_penalty = reml()})`.
#pragma once

#include "lsq/detail/push_macros.inc"

#include "lsq/global/solve/restricted_likelihood.hpp"
#include "lsq/ols.hpp"

namespace lsq {

/// Restricted maximum likelihood, as mgcv::gam's method "REML". For data in long double, name that
/// type.
template <std::floating_point Scalar = double>
[[nodiscard]] PenaltyChoice reml() {
  return {&detail::any_method<detail::reml_method<detail::Working<Scalar>>>};
}

}  // namespace lsq

#include "lsq/detail/pop_macros.inc"
