// The options of a local fit.
#pragma once

#include <vector>

#include "lsq/detail/types.hpp"

namespace lsq {

/// The last argument of a fit: `lsq::lwr(x, y, kernel, {.robust_iterations = 3})`.
struct LocalOptions {
  /// Times to refit with rows weighted down by the bisquare of their residuals.
  int robust_iterations = 0;
  /// Leave out rows with a NaN, which otherwise are an error.
  bool skip_missing = false;
  /// The predictors that the kernel sees; all of them if empty.
  std::vector<Index> distance_columns{};
};

}  // namespace lsq
