// The peer of `prepare`.
#pragma once

#include "benchmarks/global_peers.hpp"

namespace peers {

/// Factors x by Householder's QR, and keeps that for `eigen_stored_solve`.
BENCH_PEER void eigen_store_qr(const Problem& problem);
BENCH_PEER void eigen_stored_solve(const double* y, double* out);

}  // namespace peers
