// The data of the search for a curve, and what they tell of the noise before any fit.
#pragma once

#include "lsq/detail/shared_matrix.hpp"
#include "lsq/local/automatic/score.hpp"

namespace lsq::detail::local {

/// Distinct rising x that span about 1, with weights and a mean of each response.
struct LinePoints {
  List<double> x, w;
  SharedMatrix<double> y;
  double rows = 0;
  List<Interval<double>> extents{};  ///< of each column of y
  List<double> within{};  ///< for each response, the sum of squares of tied rows about their means
  List<double> roughness{};  ///< the running sum of the squared misses, scaled to a mean of 1

  /// The distance of point j from the line through its neighbours, squared, in units such that its
  /// mean is the variance of a row (Gasser, Sroka and Jennen-Steinmetz 1986).
  [[nodiscard]] double squared_miss(Index j, Index r) const {
    const double b = (x[j] - x[j - 1]) / (x[j + 1] - x[j - 1]), a = 1 - b;
    const double miss = y(j, r) - a * y(j - 1, r) - b * y(j + 1, r), outer = w[j - 1] * w[j + 1];
    return miss * miss * w[j] * outer / (outer + w[j] * (a * a * w[j + 1] + b * b * w[j - 1]));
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
    return w[j] == w[j - 1] ? w[j] : 2 * w[j] * w[j - 1] / (w[j] + w[j - 1]);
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
    double total = 0;
    for (Index j = 1; j <= inner; ++j) {
      total += misses[j] = points.squared_miss(j, r) + least_mean_square;
    }
    misses[0] = misses[1];
    misses[inner + 1] = misses[inner];
    const double mean = total / (count - 2), scale = 1 / (mean * static_cast<double>(responses));
    double running = 0;
    for (Index j = 0; j < misses.size(); ++j) {
      points.roughness[j + 1] += running += scale * misses[j];
    }
    excess += std::log(mean / (points.within[r] / std::max(repeats, 1.0) + least_mean_square)) /
              static_cast<double>(responses);
  }
  if (count < fewest_to_relate || repeats == 0 || excess <= 0) return;
  // A point's variance is then τ² + σ²/w.
  const double shared = std::expm1(excess) * count / points.rows;
  for (double& w : points.w) w = (1 + shared) / (shared + 1 / w);
  points.rows = count;
  points.within.assign(responses, 0);
}

}  // namespace lsq::detail::local
