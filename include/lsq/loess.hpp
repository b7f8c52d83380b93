// R's lowess and loess, as settings of lwr.
#pragma once

#include "lsq/detail/push_macros.inc"

#include "lsq/lwr.hpp"

namespace lsq {

struct LowessOptions {
  double span = 2.0 / 3;  ///< the share of the rows in each window
  int robust_iterations = 3;
  bool skip_missing = false;
};

struct LoessOptions {
  double span = 0.75;
  int degree = 2;
  int robust_iterations = 0;  ///< 3 is R's family = "symmetric"
  bool normalize = true;      ///< divide several predictors by their trimmed standard deviations
  bool skip_missing = false;
};

/// R's lowess(x, y, f = span, iter = robust_iterations, delta = 0).
template <Data X, Data Y>
[[nodiscard]] LocalFitOf<Polynomial<1>, X, Y> lowess(X&& x, Y&& y,
                                                     const LowessOptions& options = {}) {
  detail::local::BandwidthSpec spec = fraction(options.span).spec();
  spec.amount = std::min(spec.amount, 1.0);
  spec.slack = 1e-7;
  return lwr(std::forward<X>(x), std::forward<Y>(y), tricube(Bandwidth(spec)),
             {options.robust_iterations, options.skip_missing});
}

/// R's loess(y ~ x, span, degree, normalize, surface = "direct").
template <Data X, Data Y>
[[nodiscard]] LocalFitOf<Polynomial<>, X, Y> loess(X&& x, Y&& y, const LoessOptions& options = {}) {
  const Bandwidth span = fraction(options.span);
  return lwr(polynomial(options.degree), std::forward<X>(x), std::forward<Y>(y),
             tricube(options.normalize ? span.normalized() : span),
             {options.robust_iterations, options.skip_missing});
}

/// Any other arguments get a message that says what to do.
template <class... Arguments>
auto lowess(const Arguments&... /*arguments*/) {
  return detail::explain<detail::Call::loess, Arguments...>();
}
template <class... Arguments>
auto loess(const Arguments&... /*arguments*/) {
  return detail::explain<detail::Call::loess, Arguments...>();
}

}  // namespace lsq

#include "lsq/detail/pop_macros.inc"
