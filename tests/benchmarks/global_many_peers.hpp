// The peers of many fits. X holds its column of ones, and `out` has a row for each fit.
#pragma once

#include "benchmarks/global_peers.hpp"

namespace peers {

/// Sums that add the new row and subtract the old, and a Cholesky solve for each window. With two
/// columns the sizes are fixed at compile time.
BENCH_PEER void eigen_sliding_sums(const Problem& problem, Index window, double* out);
/// The normal equations of each group of consecutive rows, likewise.
BENCH_PEER void eigen_group_loop(const Problem& problem, Index group_rows, double* out);

}  // namespace peers
