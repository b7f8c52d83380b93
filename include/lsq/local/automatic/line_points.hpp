// The data of the search for a curve, and what they tell of the noise before any fit.
#pragma once

#include <numeric>

#include "lsq/detail/shared_matrix.hpp"
#include "lsq/local/automatic/score.hpp"

namespace lsq::detail::local {

/// Distinct rising x that span about 1, with weights and a mean of each response.
struct LinePoints {
  List<double> x, w;
  SharedMatrix<double> y;
  List<double> within;  ///< for each response, the sum of squares of tied rows about their means
  double rows = 0;
  List<double> roughness;  ///< the running sum of the squared misses, scaled to a mean of 1

  /// The distance of point j from the line through its neighbours, squared, in units such that its
  /// mean is the variance of a row (Gasser, Sroka and Jennen-Steinmetz 1986).
  [[nodiscard]] double squared_miss(Index j, Index r) const {
    const double b = (x[j] - x[j - 1]) / (x[j + 1] - x[j - 1]), a = 1 - b;
    const double miss = y(j, r) - a * y(j - 1, r) - b * y(j + 1, r);
    return miss * miss / (1 / w[j] + a * a / w[j - 1] + b * b / w[j + 1]);
  }

  /// The variance of the noise in and around some points, relative to that of all.
  [[nodiscard]] double noise(Range some) const {
    constexpr Index around = 10;
    const Index begin = std::max<Index>(some.begin - around, 0),
                end = std::min(some.end + around, roughness.size() - 1);
    return (roughness[end] - roughness[begin]) / static_cast<double>(end - begin);
  }

  [[nodiscard]] Index count() const { return x.size(); }
  /// The weight under which the step from point j − 1 to j has twice the variance of a row.
  [[nodiscard]] double step_weight(Index j) const {
    return 2 * w[j] * w[j - 1] / (w[j] + w[j - 1]);
  }
};

/// Fills in `roughness`. And tied rows may share an error: their means then stray from the line
/// through their neighbours by more than the scatter within the ties explains, and only the means
/// are evidence.
inline void measure_noise(LinePoints& points) {
  const Index inner = points.count() - 2, responses = points.y.cols;
  const auto count = static_cast<double>(points.count()), repeats = points.rows - count;
  points.roughness.assign(points.count() + 1, 0);
  List<double> misses(points.count());
  double excess = 0;  // the mean log ratio of the two variances
  for (Index r = 0; r < responses && inner > 0; ++r) {
    double mean = least_mean_square;
    for (Index j = 1; j <= inner; ++j)
      mean += (misses[j] = points.squared_miss(j, r)) / (count - 2);
    for (Index j = 0; j < points.count(); ++j) {
      points.roughness[j + 1] += (misses[std::clamp<Index>(j, 1, inner)] + least_mean_square) /
                                 mean / static_cast<double>(responses);
    }
    excess += std::log(mean / (points.within[r] / std::max(repeats, 1.0) + least_mean_square)) /
              static_cast<double>(responses);
  }
  std::partial_sum(points.roughness.begin(), points.roughness.end(), points.roughness.begin());
  if (count < fewest_to_relate || repeats == 0 || excess <= 0) return;
  // A point's variance is then τ² + σ²/w.
  const double shared = std::expm1(excess) * count / points.rows;
  for (double& w : points.w) w = (1 + shared) / (shared + 1 / w);
  points.rows = count;
  points.within.assign(responses, 0);
}

}  // namespace lsq::detail::local
