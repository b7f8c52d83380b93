// The peers of small fits and single steps.
#pragma once

#include "benchmarks/global_peers.hpp"

namespace peers {

/// With sizes fixed at compile time: 10×2, 20×3, 30×6, 100×4 or 250×8.
BENCH_PEER void eigen_fixed_qr(const Problem& problem, double* out);
BENCH_PEER void eigen_fixed_normal(const Problem& problem, double* out);
/// Textbook recursive least squares on three columns. Each row gets its prediction in `fitted`.
BENCH_PEER void recursive_least_squares(const Problem& problem, double factor, double* fitted,
                                        double* out);

}  // namespace peers
