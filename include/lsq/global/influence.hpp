// The calls that take the rows of a fit again, as it keeps none.
#pragma once

#include "lsq/global/fit.hpp"
#include "lsq/global/stats/influence.hpp"

namespace lsq {

/// For each row, in the caller's order. A row that did not count has NaN throughout.
template <class Values>
struct Influence {
  Vector<typename Values::Scalar> leverage;  ///< hᵢ, the diagonal of the hat matrix
  Values standardized;  ///< √wᵢ·rᵢ / (σ·√(1 − hᵢ)): R's rstandard
  Values studentized;   ///< the same with σ from the other rows: R's rstudent
  Values cooks_distance;
};

/// y − fit.predict(x), without the rounding of a large prediction. They are not weighted.
template <GlobalFit F, Data X, Data Y>
[[nodiscard]] typename F::Values residuals(const F& fit, const X& x, const Y& y) {
  return detail::with_rows(
      fit,
      [](const auto& erased, const auto& data) {
        auto values = detail::shaped<typename F::Values>(data.rows(), detail::responses_of(erased));
        detail::residual_rows(erased, data, values.data());
        return values;
      },
      x, y);
}

/// `influence(fit, x, y)` or `influence(fit, x, y, w)`, on the data of the fit, in O(np²).
template <GlobalFit F, Data X, Data Y, Data... W>
requires(sizeof...(W) <= 1)
    [[nodiscard]] Influence<typename F::Values> influence(const F& fit, const X& x, const Y& y,
                                                          const W&... w) {
  using Values = typename F::Values;
  return detail::with_rows(
      fit,
      [](const auto& erased, const auto& data) {
        const auto all = detail::influence_of(erased, data);
        const Index n = data.rows(), k = data.y.cols;
        const auto part = [&](Index i) {
          return detail::converted<Values>(all.data() + (1 + i * k) * n, n, k);
        };
        return Influence<Values>{detail::converted<Vector<typename F::Scalar>>(all.data(), n, 1),
                                 part(0), part(1), part(2)};
      },
      x, y, w...);
}

}  // namespace lsq
