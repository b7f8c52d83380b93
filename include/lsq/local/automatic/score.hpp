// What the automatic bandwidth minimises: n·ln(rss) and a price for the trace t of the smoother.
#pragma once

#include <algorithm>
#include <cmath>

namespace lsq::detail::local {

/// The score of a fit that cannot be judged, or must not be chosen.
inline constexpr double unfit = 1e100;

/// Of a mean square, relative to that of y: anything less is as good as exact.
inline constexpr double least_mean_square = 1e-18;

/// The most correlation that noise is taken to have with the row before. More is signal.
inline constexpr double highest_correlation = 0.9;

/// Fewer distinct points tell nothing of how their errors are related.
inline constexpr double fewest_to_relate = 15;

/// The lesser of AICc's price and one like GCV's, as AICc alone flattens a sine of 8 points. From
/// 20 rows on it is raised towards 1.6 times that, which makes a far too narrow width rare.
inline double price_of_trace(double t, double n) {
  constexpr double least_freedom = 1.5, few = 20, several = 30;
  constexpr double surcharge = 0.6;
  if (t > n - least_freedom) return unfit;
  const double gcv = -2 * n * std::log1p(-t / n) + 2 * t * t / (n - t) * std::min(1.0, n / several);
  const double aicc = t < n - 2 ? 2 * (t + 1) * n / (n - t - 2) - 2 : unfit;
  return (1 + surcharge * std::max(0.0, 1 - few / n)) * std::min(gcv, aicc);
}

inline double misfit(double rss, double n) {
  return n * std::log(std::max(rss / n, least_mean_square));
}

}  // namespace lsq::detail::local
