// The inner products of a block's columns, in register tiles: plain, or to twice the precision.
#pragma once

#include <algorithm>

#include "lsq/detail/linalg/double_double.hpp"

namespace lsq::detail {

/// Which products are wanted, and where they go: those of each of the `leading` columns with itself
/// and all later ones, and of each other column with itself. Tiles take columns in groups of four.
struct GramShape {
  static constexpr Index group = 4;

  Index leading;
  Index columns;  ///< in all; a block is padded with zeros to whole groups

  [[nodiscard]] Index padded() const { return round_up(columns, group); }
  [[nodiscard]] Index groups() const { return round_up(leading, group) / group; }

  [[nodiscard]] Index entries() const { return at(groups() * group, padded()); }

  /// The place of the product of columns i ≤ j. Each group of i has a row, from its diagonal on.
  [[nodiscard]] Index at(Index i, Index j) const {
    const Index row = std::min(i / group, groups());
    return (row * (padded() - group * (row + 1) / 2) + j) * group + i % group;
  }
};

template <class T>
struct GramJob {
  GramShape shape;
  const T* left;   ///< the block for the earlier column of a pair
  const T* right;  ///< the block for the later one
  Index stride;
  Index rows;  ///< a multiple of max_lanes
  T* sums;
  Index first = 0;                 ///< the later column is this one or after it
  const T* const* next = nullptr;  ///< columns to prefetch meanwhile
  Index next_count = 0;
  const T* norms = nullptr;  ///< for exact products: of the columns
  T* errors = nullptr;       ///< for exact products: what `sums` lacks
};

/// Adds the products to job.sums. If `Exact`, sums and errors must start at zero.
template <bool Exact>
struct SyrkLoop {
  static constexpr int group = GramShape::group;

  /// Spreads the columns that are to be prefetched evenly over the tiles, at most two to each.
  template <class T>
  struct Pace {
    const T* const* next;
    Index count;
    Index tiles;
    Index fetched = 0;
    Index owed = 0;  ///< columns, times `tiles`

    /// A tile asks twice. Where nothing is due, it gets `idle`.
    LSQ_INLINE const T* due(const T* idle) {
      owed += count;
      if (owed <= 0 || fetched == count) return idle;
      owed -= 2 * tiles;
      return next[fetched++];
    }
  };

  /// A group stays in the first-level cache while a panel of later columns passes it.
  template <class P, class T>
  LSQ_INLINE static void run(const GramJob<T>& shared) {
    const GramJob<T> job = shared;            // which no store to the sums can change
    constexpr Index panel_numbers = 1 << 15;  // 256 KiB, which stay in a second-level cache
    const GramShape shape = job.shape;
    const Index panel = std::max<Index>(1, panel_numbers / job.stride / group) * group;
    const Index leading = shape.groups() * group;
    const Index squares = shape.groups() * (shape.groups() + 1) / 2;
    Pace<T> pace{job.next, job.next_count, Exact ? squares * group / narrow<P> : squares};
    for (Index start = 0; start < shape.columns; start += panel) {
      const Index end = std::min(start + panel, shape.columns);
      for (Index i = 0; i < end; i += group) {
        const Index first = std::max({i, start, job.first / 2 * 2});
        pass<P>(job, i, first, i < leading ? end : std::min(end, i + group), pace);
      }
    }
  }

  /// Columns to a tile: as many as the registers hold sums for, and fewer for what is left over.
  template <class P>
  static constexpr int wide = P::registers == 32 ? 4 : 3;
  template <class P>
  static constexpr int narrow = Exact ? P::registers / 16 : 2;

  /// The group at column i against the columns j … end − 1, where j is even.
  template <class P, class T>
  LSQ_INLINE static void pass(const GramJob<T>& job, Index i, Index j, Index end, Pace<T>& pace) {
    while (j < end) {
      if constexpr (Exact) {
        j += exact_tile<P, narrow<P>>(job, i, j, pace);
      } else if (j == i && end - j > narrow<P>) {
        j += tile<P, group, true>(job, i, j, pace);
      } else if (end - j > narrow<P> && end - j != wide<P> + 1) {
        j += tile<P, wide<P>, false>(job, i, j, pace);
      } else {
        j += tile<P, narrow<P>, false>(job, i, j, pace);
      }
    }
  }

  /// Columns i … i + 3 against `Width` columns from j on. Returns that width.
  template <class P, int Width, bool Diagonal, class T>
  LSQ_INLINE static int tile(const GramJob<T>& job, Index i, Index j, Pace<T>& pace) {
    const Index stride = job.stride, rows = job.rows;
    const T *a = job.left + i * stride, *b = job.right + j * stride;
    const T *next_a = pace.due(b), *next_b = pace.due(b);
    T* out = job.sums + job.shape.at(i, j);
    P total[std::size_t{group * Width}];
    LSQ_UNROLL
    for (int e = 0; e < group * Width; ++e) total[e] = T(0);
    for (Index row = 0; row < rows; row += P::size) {
      prefetch<2>(next_a + row);
      prefetch<2>(next_b + row);
      P y[std::size_t{Width}];
      LSQ_UNROLL
      for (int c = 0; c < Width; ++c) y[c] = fp_barrier(P::load(b + c * stride + row));
      LSQ_UNROLL
      for (int r = 0; r < group; ++r) {
        const P x = fp_barrier(P::load(a + r * stride + row));  // loaded once, not for each product
        LSQ_UNROLL
        for (int c = Diagonal ? r : 0; c < Width; ++c) {
          total[c * group + r] = mul_add(x, y[c], total[c * group + r]);
        }
      }
    }
    LSQ_UNROLL
    for (int e = 0; e < group * Width; e += P::size) {
      (P::load(out + e) + sum_each(total + e)).store(out + e);
    }
    return Width;
  }

  /// A sum that starts at 3‖a‖‖b‖ stays within a factor of two, so each step's increase is exact,
  /// and so is the product less that increase: four operations a product. Without the start, the
  /// lanes are multiples of one unit and add exactly too.
  template <class P, int Width, class T>
  LSQ_INLINE static int exact_tile(const GramJob<T>& job, Index i, Index j, Pace<T>& pace) {
    constexpr int count = group * Width;
    const Index stride = job.stride, rows = job.rows, at = job.shape.at(i, j);
    const T *a = job.left + i * stride, *b = job.right + j * stride;
    const T *next_a = pace.due(b), *next_b = pace.due(b);
    T start[std::size_t{count}];
    P total[std::size_t{count}], error[std::size_t{count}];
    LSQ_UNROLL
    for (int e = 0; e < count; ++e) {
      start[e] = fp_barrier(3 * job.norms[i + e % group] * job.norms[j + e / group]);
      total[e] = start[e];
      error[e] = T(0);
    }
    for (Index row = 0; row < rows; row += P::size) {
      prefetch<2>(next_a + row);
      prefetch<2>(next_b + row);
      LSQ_UNROLL
      for (int e = 0; e < count; ++e) {
        const P x = P::load(a + e % group * stride + row),
                y = P::load(b + e / group * stride + row);
        add_product(total[e], error[e], x, y);
      }
    }
    LSQ_UNROLL
    for (int e = 0; e < count; ++e) total[e] = fp_barrier(total[e] - P(start[e]));
    LSQ_UNROLL
    for (int e = 0; e < count; e += P::size) {
      sum_each(total + e).store(job.sums + at + e);
      sum_each(error + e).store(job.errors + at + e);
    }
    return Width;
  }
};

template <bool Exact, class T>
void syrk(const GramJob<T>& job) {
  vectorised<SyrkLoop<Exact>, T>(job);
}

}  // namespace lsq::detail
