// Full knot vectors for `bspline`. With k intervals, a spline of degree g has k + g columns.
#pragma once

#include "lsq/basis/bspline.hpp"

namespace lsq {
namespace detail {

inline void require_intervals(Index degree, Index intervals) {
  require_within("the degree of bspline", degree, 0, max_spline_degree);
  require_within("the number of intervals", intervals, 1, max_columns - degree);
}

/// The values of one predictor without its NaNs, which a fit may be told to skip.
template <class T>
std::vector<T> present_values(const InputView<T>& x) {
  if (x.cols != 1) fail("knots are for one predictor, but x has ", x.cols, " columns");
  std::vector<T> values(static_cast<std::size_t>(x.rows));
  x.read(0, x.rows, values.data(), x.rows);
  for (Index row = 0; const T value : values) check_value(x.name, row++, value, true);
  std::erase_if(values, is_nan<T>);
  if (std::adjacent_find(values.begin(), values.end(), std::not_equal_to<>()) == values.end()) {
    fail("x must hold at least two different values to place knots by");
  }
  return values;
}

}  // namespace detail

/// Equal intervals from lo to hi. The spacing goes on for g knots beyond each end, as P-splines
/// need: a penalty on second differences then leaves straight lines free.
template <class T = double>
[[nodiscard]] Vector<T> uniform_knots(Index degree, Index intervals, std::type_identity_t<T> lo,
                                      std::type_identity_t<T> hi) {
  detail::require_intervals(degree, intervals);
  detail::require_interval("the interval of uniform_knots", lo, hi);
  Vector<T> knots(intervals + 2 * degree + 1);
  for (Index i = 0; i < knots.size(); ++i) {
    knots[i] = lo + (hi - lo) * static_cast<T>(i - degree) / static_cast<T>(intervals);
  }
  knots[degree + intervals] = hi;
  return knots;
}

/// The same over the range of x.
template <Data X, class T = detail::Working<detail::ScalarOf<X>>>
[[nodiscard]] Vector<T> uniform_knots(Index degree, Index intervals, const X& x) {
  const std::vector<T> values = detail::present_values(detail::view<T>("x", detail::stored(x)));
  const auto [lo, hi] = std::minmax_element(values.begin(), values.end());
  return uniform_knots<T>(degree, intervals, *lo, *hi);
}

/// Intervals that hold equal shares of x, with each end g + 1 times, as in R's `bs`. Quantiles
/// that tie become one knot, so there may be fewer intervals.
template <Data X, class T = detail::Working<detail::ScalarOf<X>>>
[[nodiscard]] Vector<T> quantile_knots(Index degree, Index intervals, const X& x) {
  detail::require_intervals(degree, intervals);
  std::vector<T> values = detail::present_values(detail::view<T>("x", detail::stored(x)));
  std::sort(values.begin(), values.end());
  std::vector<T> knots(static_cast<std::size_t>(degree + 1), values.front());
  for (Index k = 1; k <= intervals; ++k) {
    const std::int64_t position = std::int64_t{k} * (std::ssize(values) - 1),
                       rest = position % intervals;
    const T* below = values.data() + position / intervals;
    const T share = static_cast<T>(rest) / static_cast<T>(intervals);
    const T quantile = rest == 0 ? *below : *below + share * (below[1] - *below);
    if (quantile > knots.back()) knots.push_back(quantile);
  }
  knots.insert(knots.end(), static_cast<std::size_t>(degree), values.back());
  return Eigen::Map<const Vector<T>>(knots.data(), std::ssize(knots));
}

}  // namespace lsq
