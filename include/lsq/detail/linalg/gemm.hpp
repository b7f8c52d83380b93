// The product of two small matrices: every inner product of their columns.
#pragma once

#include <algorithm>

#include "lsq/detail/matrix.hpp"
#include "lsq/detail/simd/dispatch.hpp"

namespace lsq::detail {

struct GemmLoop {
  /// A tile of one pack's worth of left columns by three right ones, whose sums fill three packs.
  template <class P, class T>
  LSQ_INLINE static void tile(MatrixView<const T> left, Index l, MatrixView<const T> right, Index r,
                              MatrixView<T> out) {
    constexpr std::size_t lanes = P::size, width = 3;
    const T *a[lanes], *b[width];
    P total[width][lanes];
    LSQ_UNROLL
    for (std::size_t i = 0; i < lanes; ++i) {
      a[i] = left.col(std::min(l + Index(i), left.cols - 1));
      total[0][i] = total[1][i] = total[2][i] = P(0);
    }
    LSQ_UNROLL
    for (std::size_t j = 0; j < width; ++j) {
      b[j] = right.col(std::min(r + Index(j), right.cols - 1));
    }
    for (Index at = 0; at < left.rows; at += P::size) {
      const P y0 = P::load(b[0] + at), y1 = P::load(b[1] + at), y2 = P::load(b[2] + at);
      LSQ_UNROLL
      for (std::size_t i = 0; i < lanes; ++i) {
        const P x = fp_barrier(P::load(a[i] + at));  // loaded once, not as an operand three times
        total[0][i] = mul_add(x, y0, total[0][i]);
        total[1][i] = mul_add(x, y1, total[1][i]);
        total[2][i] = mul_add(x, y2, total[2][i]);
      }
    }
    LSQ_UNROLL
    for (std::size_t j = 0; j < width; ++j) {
      if (r + Index(j) == right.cols) break;
      T* to = out.col(r + Index(j)) + l;
      (P::load(to) + sum_each(total[j])).store(to);
    }
  }

  template <class P, class T>
  LSQ_INLINE static void run(MatrixView<const T> left, MatrixView<const T> right,
                             MatrixView<T> out) {
    Index l = 0;
    for (; left.cols - l > std::max(1, P::size / 4); l += P::size) {
      for (Index r = 0; r < right.cols; r += 3) tile<P>(left, l, right, r, out);
    }
    for (; l < left.cols; ++l) {
      for (Index r = 0; r < right.cols; ++r) {
        P total = 0;
        for (Index at = 0; at < left.rows; at += P::size) {
          total = mul_add(P::load(left.col(l) + at), P::load(right.col(r) + at), total);
        }
        out.col(r)[l] += sum(total);
      }
    }
  }
};

/// out += leftᵀ·right. The columns of all three are whole packs, but for an `out` of one row.
template <class T>
void gemm(MatrixView<const T> left, MatrixView<const T> right, MatrixView<T> out) {
  vectorised<GemmLoop, T>(left, right, out);
}

}  // namespace lsq::detail
