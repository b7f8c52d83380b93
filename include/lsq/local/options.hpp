// The options of a local fit.
#pragma once

#include <optional>
#include <vector>

#include "lsq/detail/types.hpp"

namespace lsq {
namespace detail::local {
template <class T>
struct GlobeCalls;
}  // namespace detail::local

/// How a kernel measures distance: in a straight line, or as `great_circle()` says.
struct DistanceMetric {
  const detail::local::GlobeCalls<double>* calls = nullptr;
  double radius = 0;
};

/// The last argument of a fit: `lsq::lwr(x, y, kernel, {.robust_iterations = 3})`.
struct LocalOptions {
  /// Times to refit with rows weighted down by the bisquare of their residuals.
  int robust_iterations = 0;
  /// Leave out rows with a NaN, which otherwise are an error.
  bool skip_missing = false;
  /// The predictors that the kernel sees; all of them if empty.
  std::vector<Index> distance_columns{};
  /// Whether bands allow for bias, and for uneven and correlated noise. Unless this is set they do
  /// for an automatic bandwidth, and are the textbook's for any other.
  std::optional<bool> honest_bands{};
  /// `great_circle()` for longitudes and latitudes.
  DistanceMetric metric{};
};

}  // namespace lsq
