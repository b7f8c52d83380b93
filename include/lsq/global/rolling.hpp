// The coefficients of each trailing window.
#pragma once

#include "lsq/detail/mistakes.hpp"
#include "lsq/global/options.hpp"
#include "lsq/many/fit_windows.hpp"
#include "lsq/many/result_columns.hpp"
#include "lsq/many/trailing.hpp"

namespace lsq {
namespace detail {

template <class B, class X, class Y, class... W>
Matrix<ScalarOf<X, Y, W...>> roll(const B& basis, Index window, const Options& options, const X& x,
                                  const Y& y, const W&... w) {
  using Scalar = ScalarOf<X, Y, W...>;
  using T = Working<Scalar>;
  require_one_scalar<X, Y, W...>();
  const auto solve = [&](const Dataset<T>& data) {
    require_window(window, data.rows());
    ResultColumns<Scalar> theta(data.rows(), checked_size(basis, data.x.cols) * data.y.cols);
    fit_windows<T>(BasisRef<T>(basis), data, settings_of<Scalar>(options),
                   {.count = data.rows(), .length = window, .first_fit = window - 1},
                   {.coefficients = theta.data(), .for_float = std::same_as<Scalar, float>});
    return std::move(theta).matrix();
  };
  return with_dataset<T>(options.skip_missing, solve, x, y, w...);
}

}  // namespace detail

/// Row i holds θ for the rows i − window + 1 … i, and is NaN where there is no such window or none
/// of its rows counts. So is a coefficient that the window does not determine. With k responses it
/// holds the p coefficients of each in turn.
template <class B, Data X, Data Y>
requires BasisFor<B, X, Y>
[[nodiscard]] Matrix<detail::ScalarOf<X, Y>> rolling(const B& basis, const X& x, const Y& y,
                                                     Index window, const Options& options = {}) {
  return detail::roll(basis, window, options, x, y);
}

/// The same with weights.
template <class B, Data X, Data Y, Data W>
requires BasisFor<B, X, Y, W>
[[nodiscard]] Matrix<detail::ScalarOf<X, Y, W>> rolling(const B& basis, const X& x, const Y& y,
                                                        const W& w, Index window,
                                                        const Options& options = {}) {
  return detail::roll(basis, window, options, x, y, w);
}

/// Any other arguments get a message that says what to do.
template <class B, class X, class Y, class... Rest>
requires(!BasisFor<B, X, Y> || !Data<X> || !Data<Y> ||
         sizeof...(Rest) == 0) auto rolling(const B& /*basis*/, const X& /*x*/, const Y& /*y*/,
                                            const Rest&... /*rest*/) {
  return detail::explain<detail::Call::rolling, B, X, Y, Rest...>();
}

}  // namespace lsq
