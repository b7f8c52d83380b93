// Marks a function of a *_peers.cpp file that the cases may call. Pass it only numbers and plain
// pointers: Eigen's types are aligned differently on the two sides.
// BENCH_HAS_LAPACK is defined, on both sides, where <cblas.h> and <lapacke.h> can be used.
#pragma once

#define BENCH_PEER __attribute__((visibility("default")))
