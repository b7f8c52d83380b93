// Many fits in one call: to each trailing window, to each group, and the Savitzky-Golay filter.
#pragma once

#include "lsq/detail/push_macros.inc"

#include "lsq/global/options.hpp"
#include "lsq/many/fit_windows.hpp"
#include "lsq/many/fits.hpp"
#include "lsq/many/groups.hpp"
#include "lsq/many/savitzky_golay.hpp"
#include "lsq/many/trailing.hpp"

namespace lsq {

/// Data that hold integers, which name groups.
template <class X>
concept GroupIds = Data<X> && std::integral<detail::ElementOf<X>>;

namespace detail {

/// A window that can never determine its polynomial is a mistake. One in time has a length of 0.
inline void require_long_enough(Index window, const DesignStructure& structure) {
  if (window == 0 || !structure.is_polynomial() || window > structure.degree) return;
  if (structure.coefficients == 1) return;
  fail("a window of ", window, " rows is too short for degree ", structure.degree, ", which takes ",
       structure.degree + 1);
}

template <class B, class X, class Y, class... W>
BasicFits<ScalarOf<X, Y, W...>> fit_trailing(const B& basis, const Trailing& window,
                                             const Options& options, const X& x, const Y& y,
                                             const W&... w) {
  using Scalar = ScalarOf<X, Y, W...>;
  using T = Working<Scalar>;
  require_one_scalar<X, Y, W...>();
  const auto solve = [&](const Dataset<T>& data) {
    if (data.rows() == 0) fail("x has no rows");
    const Windows windows = TrailingAccess::windows(window, data.rows());
    const Settings<T> settings = settings_of<Scalar>(options);
    FitsBuilder<Scalar> fits(windows.count, checked_size(basis, data.x.cols), data.y.cols);
    if (!settings.penalised() && settings.solver == nullptr) {
      require_long_enough(TrailingAccess::length(window),
                          structure_for(windows, BasisRef<T>(basis), data));
    }
    fit_windows<T>(BasisRef<T>(basis), data, settings, windows, fits.table());
    return std::move(fits).finish();
  };
  return with_dataset<T>(options.skip_missing, solve, x, y, w...);
}

template <class B, class Ids, class X, class Y, class... W>
BasicFits<ScalarOf<X, Y, W...>> fit_by_id(const B& basis, const Ids& ids, const Options& options,
                                          const X& x, const Y& y, const W&... w) {
  using Scalar = ScalarOf<X, Y, W...>;
  using T = Working<Scalar>;
  require_one_scalar<X, Y, W...>();
  const auto solve = [&](const Dataset<T>& data) {
    if (data.rows() == 0) fail("x has no rows");
    const Groups groups = groups_of(view<ElementOf<Ids>>("ids", stored(ids)), data.rows());
    FitsBuilder<Scalar> fits(groups.keys.size(), checked_size(basis, data.x.cols), data.y.cols);
    fit_groups<T>(BasisRef<T>(basis), data, settings_of<Scalar>(options), groups, fits.table());
    return std::move(fits).finish({groups.keys.begin(), groups.keys.end()});
  };
  return with_dataset<T>(options.skip_missing, solve, x, y, w...);
}

}  // namespace detail

/// Fit i is `ols` on the window that ends at row i.
template <class B, Data X, Data Y>
requires BasisFor<B, X, Y>
[[nodiscard]] BasicFits<detail::ScalarOf<X, Y>> rolling_fits(const B& basis, const X& x, const Y& y,
                                                             const Trailing& window,
                                                             const Options& options = {}) {
  return detail::fit_trailing(basis, window, options, x, y);
}

/// The same with weights.
template <class B, Data X, Data Y, Data W>
requires BasisFor<B, X, Y, W>
[[nodiscard]] BasicFits<detail::ScalarOf<X, Y, W>> rolling_fits(const B& basis, const X& x,
                                                                const Y& y, const W& w,
                                                                const Trailing& window,
                                                                const Options& options = {}) {
  return detail::fit_trailing(basis, window, options, x, y, w);
}

/// Fit i is `ols` on the rows whose id is `keys()[i]`. The ids may be in any order.
template <class B, Data X, Data Y, GroupIds Ids>
requires BasisFor<B, X, Y>
[[nodiscard]] BasicFits<detail::ScalarOf<X, Y>> by_group(const B& basis, const X& x, const Y& y,
                                                         const Ids& ids,
                                                         const Options& options = {}) {
  return detail::fit_by_id(basis, ids, options, x, y);
}

/// The same with weights.
template <class B, Data X, Data Y, Data W, GroupIds Ids>
requires BasisFor<B, X, Y, W>
[[nodiscard]] BasicFits<detail::ScalarOf<X, Y, W>> by_group(const B& basis, const X& x, const Y& y,
                                                            const W& w, const Ids& ids,
                                                            const Options& options = {}) {
  return detail::fit_by_id(basis, ids, options, x, y, w);
}

}  // namespace lsq

#include "lsq/detail/pop_macros.inc"
