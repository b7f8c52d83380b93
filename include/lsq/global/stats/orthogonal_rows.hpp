// Gram-Schmidt on the rows of a small matrix, for tests and covariances in whitened coordinates.
#pragma once

#include "lsq/global/stats/covariance.hpp"

namespace lsq::detail {

/// Q = U·A, where the rows of Q are orthonormal or zero and U is upper triangular.
template <class T>
struct OrthogonalRows {
  RowMatrix<T> q;
  RowMatrix<T> u;

  /// It starts at the last row. That keeps the digits of a triangular A, as a polynomial's is,
  /// however far x lies from zero. A row that shrinks to `least` of its length becomes zero.
  OrthogonalRows(RowMatrix<T> a, T least) : q(std::move(a)), u(q.rows(), q.rows()) {
    const Index n = q.rows(), m = q.cols();
    const auto length = [&](Index i) { return std::sqrt(dot(q.row(i), q.row(i), m)); };
    for (Index i = n - 1; i >= 0; --i) {
      const T before = length(i);
      u(i, i) = 1;
      for (int pass = 0; pass < 2; ++pass) {  // the second removes the rounding of the first
        for (Index j = n - 1; j > i; --j) {
          const T share = dot(q.row(i), q.row(j), m);
          axpy(q.row(i), q.row(j), -share, m);
          axpy(u.row(i), u.row(j), -share, n);
        }
      }
      const T after = length(i), unit = after > least * before ? 1 / after : 0;
      scal(q.row(i), unit, m);
      scal(u.row(i), unit, n);
    }
  }
};

/// What `least` is for rows of the inverse root, which only constraints make dependent.
template <class T>
T least_length(const FitState<T>& fit) {
  return fit.flags.constrained ? 4096 * epsilon<T> : 0;
}

}  // namespace lsq::detail
