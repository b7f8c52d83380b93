// The obvious Eigen code for a local fit.
#pragma once

#include <cstddef>

#include "peer.hpp"

namespace bench {

enum class PlainKernel { gaussian, exponential, tricube, bisquare, epanechnikov, cauchy };

/// All matrices are column-major. `design` and `query_design` are X at the rows and the queries.
struct PlainLocal {
  const double *x, *design, *y, *w, *queries, *query_design;
  std::ptrdiff_t rows, predictors, columns, responses, query_count;
  PlainKernel kernel;
  double width;
  std::ptrdiff_t neighbours;  ///< if not 0, these set the width
  bool variance;              ///< whether to form Σ lᵢ² too
};

/// For each query: the weights, XᵀWX, XᵀWy and an LDLT solve. `out` is queries × responses.
BENCH_PEER void plain_local(const PlainLocal& problem, double* out);

}  // namespace bench
