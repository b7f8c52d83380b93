// The automatic bandwidth of a Gaussian polynomial in one predictor: from the rows of a fit to the
// search, and back.
#pragma once

#include "lsq/local/automatic/curve_search.hpp"
#include "lsq/local/problem/weights.hpp"

namespace lsq::detail::local {

/// The weight of a typical row: the geometric mean, which a few heavy rows do not decide.
template <class T>
T typical_weight(const TrainingData<T>& training) {
  T logs = 0;
  for (Index i = 0; i < training.w.rows && training.w.cols > 0; ++i) {
    logs += std::log(training.weight(i));
  }
  return std::exp(logs / T(training.rows()));
}

/// In units where x spans about 1, y spans 1 and a typical row weighs 1.
template <class T>
LSQ_COLD LinePoints line_points(const TrainingData<T>& training) {
  constexpr T heaviest = T(1e30);  // more changes no choice, and would overflow
  const SortedPoints<T>& sorted_points = training.points();
  const Index count = sorted_points.count(), responses = training.y.cols;
  const Weights<T> weights(training, {0, responses});
  const PointWeights<T>& merged = weights.point_weights();
  const T typical = typical_weight(training);
  const auto relative = [&](T weight) {
    return std::clamp(weight / typical, 1 / heaviest, heaviest);
  };

  LinePoints points{List<double>(count), List<double>(count), allocate<double>(count, responses),
                    static_cast<double>(training.rows())};
  for (Index j = 0; j < count; ++j) {
    points.x[j] = static_cast<double>(sorted_points.line()[j] * training.unit);
    points.w[j] = static_cast<double>(relative(merged.weights(j, 0)));
  }
  for (Index r = 0; r < responses; ++r) {
    Interval<T> extent{};
    find_extent(training.y.col(r), training.rows(), extent);
    const T size = extent.length() > 0 ? extent.length() : 1;
    for (Index j = 0; j < count; ++j) {
      points.y(j, r) = static_cast<double>(merged.means(j, r) / size);
    }
    T within = 0;
    for (Index i = 0; i < training.rows() && sorted_points.tied(); ++i) {
      const Index row = sorted_points.order()[i];
      const T miss =
          (training.y(row, r) - weights.centre(r) - merged.means(sorted_points.point(i), r)) / size;
      within += relative(training.weight(row)) * miss * miss;
    }
    points.extents.push_back({});
    find_extent(points.y.col(r), count, points.extents.back());
    points.within.push_back(static_cast<double>(within));
  }
  return points;
}

template <class T>
LSQ_COLD BandwidthSpec curve_bandwidth(const TrainingData<T>& training, Range degrees) {
  LinePoints points = line_points(training);
  // Rows that only long double tells apart are left to one width.
  const bool distinct =
      std::adjacent_find(points.x.begin(), points.x.end()) == points.x.end() && points.count() > 1;
  if (!distinct) {
    const T length = training.extents[0].length();
    return {.widths = {length > 0 ? static_cast<double>(length) : 1}, .degree = degrees.begin};
  }
  measure_noise(points);
  ChosenCurve chosen = best_curve(points, degrees);
  WidthProfile& profile = chosen.width;

  constexpr Index sample_size = 64;
  List<double> sample;
  for (Index j = 0; j < points.count(); j += points.count() / sample_size + 1) {
    sample.push_back(profile(points.x[j]));
  }
  const double typical = median(sample.data(), sample.size());
  for (double& knot : profile.knots) knot = static_cast<double>(knot / training.unit);
  for (double& log : profile.logs) log -= std::log(typical);
  profile.growth = static_cast<double>(training.unit / typical);
  return {.widths = {static_cast<double>(typical / training.unit)},
          .profile = std::make_shared<const WidthProfile>(std::move(profile)),
          .degree = chosen.degree};
}

}  // namespace lsq::detail::local
