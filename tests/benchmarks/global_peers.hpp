// The peers of the global fits. Matrices are column-major, and `out` receives the coefficients.
#pragma once

#include <cstddef>

#include "benchmarks/peer.hpp"

namespace peers {

using Index = std::ptrdiff_t;

struct Problem {
  const double* x;
  const double* y;
  Index n;
  Index p;
  Index k = 1;
  const double* w = nullptr;
};

BENCH_PEER void eigen_normal(const Problem& problem, double* out);
BENCH_PEER void eigen_qr(const Problem& problem, double* out);
BENCH_PEER void eigen_qr_row_major(const Problem& problem, double* out);
BENCH_PEER void eigen_qr_float(const float* x, const float* y, Index n, Index p, float* out);
/// Here x is one column, and p the number of its powers.
BENCH_PEER void eigen_vandermonde(const Problem& problem, double* out);
/// Here x is one column, and p the number of cubic splines on these knots.
BENCH_PEER void eigen_sparse_spline(const Problem& problem, const double* knots, double* out);

/// One QR solve for each window; `out` is n×p.
BENCH_PEER void eigen_rolling(const Problem& problem, Index window, double* out);
/// Rank-one updates of XᵀX and XᵀY, row by row.
BENCH_PEER void eigen_row_by_row(const Problem& problem, double* out);
BENCH_PEER void eigen_horner(const double* x, Index n, const double* theta, Index p, double* out);
BENCH_PEER void eigen_product(const Problem& problem, const double* theta, double* out);
/// From a QR factorisation: the standard errors, each row's leverage, and the HC3 covariance.
BENCH_PEER void eigen_standard_errors(const Problem& problem, double* out);
BENCH_PEER void eigen_leverage(const Problem& problem, double* out);
BENCH_PEER void eigen_hc3(const Problem& problem, double* out);

/// Limits of this core: the time to read the data, and to do this many multiply-adds.
BENCH_PEER double read_all(const double* data, Index count);
BENCH_PEER double multiply_adds(Index count);

#if defined(BENCH_HAS_LAPACK)
BENCH_PEER void blas_normal(const Problem& problem, double* out);
/// It overwrites x and y, and leaves the coefficients at the start of y.
BENCH_PEER void lapack_getsls(double* x, double* y, Index n, Index p);
#endif

}  // namespace peers
