// A width that varies along one predictor.
#pragma once

#include <algorithm>
#include <cmath>

#include "lsq/detail/buffer.hpp"

namespace lsq::detail::local {

/// The logarithm of the width is a cubic between knots, with a continuous slope, and beyond them
/// the width grows with the distance, so that no curve is continued from the last few rows alone.
struct WidthProfile {
  List<double> knots;  ///< two or more, rising
  List<double> logs;
  double growth = 1;  ///< far beyond the knots, the width per unit of distance

  template <std::floating_point T>
  [[nodiscard]] T operator()(T x) const {
    if (x <= knots[0]) return std::hypot(std::exp(T(logs[0])), growth * (knots[0] - x));
    if (x >= knots.back()) return std::hypot(std::exp(T(logs.back())), growth * (x - knots.back()));
    const Index i = piece(x);
    const T length = knots[i + 1] - knots[i], s = (x - knots[i]) / length,
            rise = logs[i + 1] - logs[i];
    const T bend = (1 - s) * (length * slope(i) - rise) - s * (length * slope(i + 1) - rise);
    return std::exp(logs[i] + s * (rise + (1 - s) * bend));
  }

  /// The i with x between knots i and i + 1, or the nearest.
  template <std::floating_point T>
  [[nodiscard]] Index piece(T x) const {
    Index first = 0;  // without branches, which queries in no order would mispredict
    for (Index count = knots.size() - 1; count > 1; count -= count / 2) {
      first += Index{knots[first + count / 2] <= x} * (count / 2);
    }
    return first;
  }

 private:
  /// The harmonic mean of the two secants, which keeps each piece monotone (Fritsch and Butland).
  [[nodiscard]] double slope(Index i) const {
    if (i == 0 || i == knots.size() - 1) return 0;
    const double left = logs[i] - logs[i - 1], right = logs[i + 1] - logs[i];
    if (left * right <= 0) return 0;
    return 2 * left * right /
           (left * (knots[i + 1] - knots[i]) + right * (knots[i] - knots[i - 1]));
  }
};

}  // namespace lsq::detail::local
