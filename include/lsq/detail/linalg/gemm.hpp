// Every dot product of a few rows with a few others.
#pragma once

#include <algorithm>

#include "lsq/detail/simd/dispatch.hpp"

namespace lsq::detail::local {

template <class T>
struct Strip {
  T* data;
  Index stride;
  Index count = 0;

  T* operator[](Index i) const { return data + i * stride; }
};

struct GemmLoop {
  /// A tile of one pack's worth of left rows by three right rows, whose sums fill three packs.
  template <class P, class T>
  LSQ_INLINE static void tile(const Strip<const T>& left, Index l, const Strip<const T>& right,
                              Index r, Index length, const Strip<T>& out) {
    constexpr std::size_t lanes = P::size, width = 3;
    const T *a[lanes], *b[width];
    P total[width][lanes];
    LSQ_UNROLL
    for (std::size_t i = 0; i < lanes; ++i) {
      a[i] = left[std::min(l + Index(i), left.count - 1)];
      total[0][i] = total[1][i] = total[2][i] = P(0);
    }
    LSQ_UNROLL
    for (std::size_t j = 0; j < width; ++j) b[j] = right[std::min(r + Index(j), right.count - 1)];
    for (Index at = 0; at < length; at += P::size) {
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
      if (r + Index(j) == right.count) break;
      T* to = out[r + Index(j)] + l;
      (P::load(to) + sum_each(total[j])).store(to);
    }
  }

  template <class P, class T>
  LSQ_INLINE static void run(const Strip<const T>& left, const Strip<const T>& right, Index length,
                             const Strip<T>& out) {
    Index l = 0;
    for (; left.count - l > std::max(1, P::size / 4); l += P::size) {
      for (Index r = 0; r < right.count; r += 3) tile<P>(left, l, right, r, length, out);
    }
    for (; l < left.count; ++l) {
      for (Index r = 0; r < right.count; ++r) {
        P total = 0;
        for (Index at = 0; at < length; at += P::size) {
          total = mul_add(P::load(left[l] + at), P::load(right[r] + at), total);
        }
        out[r][l] += sum(total);
      }
    }
  }
};

/// out[r][l] += left[l]·right[r]. The length is whole packs, and so is the room in each out[r]
/// unless there is one left row.
template <class T>
void gemm(const Strip<const T>& left, const Strip<const T>& right, Index length,
          const Strip<T>& out) {
  vectorised<GemmLoop, T>(left, right, length, out);
}

}  // namespace lsq::detail::local
