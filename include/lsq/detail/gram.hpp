// The inner products of a block's columns, in register tiles: plain, or to twice the precision.
#pragma once

#include <algorithm>

#include "lsq/detail/extended.hpp"

namespace lsq::detail {

/// Which products are wanted, and where they go: those of each of the `leading` columns with itself
/// and all later ones, and of each other column with itself. Tiles take columns in groups of four.
struct GramShape {
  static constexpr Index group = 4;

  Index leading;
  Index columns;  ///< in all; a block is padded with zeros to whole groups

  [[nodiscard]] Index padded() const { return round_up(columns, group); }
  [[nodiscard]] Index groups() const { return round_up(leading, group) / group; }

  [[nodiscard]] Index entries() const { return (groups() + 1) * group * padded(); }

  /// The place of the product of columns i ≤ j.
  [[nodiscard]] Index at(Index i, Index j) const {
    return (std::min(i / group, groups()) * padded() + j) * group + i % group;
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
struct GramKernel {
  static constexpr int group = GramShape::group;

  struct Pace {
    Index tiles;
    Index fetched = 0;
    Index owed = 0;  ///< columns, times `tiles`
  };

  template <class P, class T>
  LSQ_INLINE static void run(const GramJob<T>& job) {
    constexpr int wide = P::registers / 8, narrow = wide / 2;
    constexpr Index panel_numbers = 1 << 16;  // 512 KiB, which stay in a second-level cache
    const GramShape shape = job.shape;
    const Index panel = std::max<Index>(group, panel_numbers / job.stride / group * group);
    const Index leading = shape.groups() * group;
    Pace pace{shape.groups() * (shape.groups() + 1) / 2 * (Exact ? group / narrow : group / wide)};
    for (Index top = 0; top < leading; top += panel) {
      for (Index j = std::max(top, job.first / narrow * narrow), width; j < shape.columns;
           j += width) {
        width = !Exact && j % wide == 0 && shape.columns - j > narrow ? wide : narrow;
        const Index own = j / group * group;
        const Index end = std::min({own + group, top + panel, leading});
        const bool own_too = top == 0 && own >= leading;
        for (Index step = top; step < end + (own_too ? group : 0); step += group) {
          const Index i = step < end ? step : own;
          if constexpr (Exact) {
            exact_tile<P, narrow>(job, i, j, pace);
          } else if (width == narrow) {
            tile<P, narrow, false>(job, i, j, pace);
          } else if (wide == group && i == j) {
            tile<P, wide, wide == group>(job, i, j, pace);
          } else {
            tile<P, wide, false>(job, i, j, pace);
          }
        }
      }
    }
  }

  /// Columns i … i + 3 against `Width` columns from j on.
  template <class P, int Width, bool Diagonal, class T>
  LSQ_INLINE static void tile(const GramJob<T>& job, Index i, Index j, Pace& pace) {
    const Index stride = job.stride, rows = job.rows;
    const T *a = job.left + i * stride, *b = job.right + j * stride;
    const auto [next_a, next_b] = to_prefetch(job, b, pace);
    T* out = job.sums + job.shape.at(i, j);
    P total[std::size_t{group * Width}];
    LSQ_UNROLL
    for (int e = 0; e < group * Width; ++e) total[e] = T(0);
    for (Index row = 0; row < rows; row += P::size) {
      prefetch(next_a + row);
      prefetch(next_b + row);
      P x[group];
      LSQ_UNROLL
      for (int r = 0; r < group; ++r) x[r] = P::load(a + r * stride + row);
      LSQ_UNROLL
      for (int c = 0; c < Width; ++c) {
        const P y = P::load(b + c * stride + row);
        LSQ_UNROLL
        for (int r = 0; r < (Diagonal ? c + 1 : group); ++r) {
          total[c * group + r] = mul_add(x[r], y, total[c * group + r]);
        }
      }
    }
    LSQ_UNROLL
    for (int e = 0; e < group * Width; e += P::size) {
      (P::load(out + e) + sum_each(total + e)).store(out + e);
    }
  }

  /// A sum that starts at 3‖a‖‖b‖ stays within a factor of two, so each step's increase is exact,
  /// and so is the product less that increase: four operations a product. Without the start, the
  /// lanes are multiples of one unit and add exactly too.
  template <class P, int Width, class T>
  LSQ_INLINE static void exact_tile(const GramJob<T>& job, Index i, Index j, Pace& pace) {
    constexpr int count = group * Width;
    const Index stride = job.stride, rows = job.rows, at = job.shape.at(i, j);
    const T *a = job.left + i * stride, *b = job.right + j * stride;
    const auto [next_a, next_b] = to_prefetch(job, b, pace);
    T start[std::size_t{count}];
    P total[std::size_t{count}], error[std::size_t{count}];
    LSQ_UNROLL
    for (int e = 0; e < count; ++e) {
      start[e] = opaque(3 * job.norms[i + e % group] * job.norms[j + e / group]);
      total[e] = start[e];
      error[e] = T(0);
    }
    for (Index row = 0; row < rows; row += P::size) {
      prefetch(next_a + row);
      prefetch(next_b + row);
      LSQ_UNROLL
      for (int e = 0; e < count; ++e) {
        const P x = P::load(a + e % group * stride + row),
                y = P::load(b + e / group * stride + row);
        if constexpr (P::fuses) {
          const P next = fused(x, y, total[e]);
          error[e] += fused(x, y, total[e] - next);
          total[e] = next;
        } else {
          const Extended<P> product = Extended<P>::product(x, y);
          const Extended<P> next = Extended<P>::ordered_sum(total[e], product.hi);
          error[e] += next.lo + product.lo;
          total[e] = next.hi;
        }
      }
    }
    LSQ_UNROLL
    for (int e = 0; e < count; ++e) total[e] = opaque(total[e] - P(start[e]));
    LSQ_UNROLL
    for (int e = 0; e < count; e += P::size) {
      sum_each(total + e).store(job.sums + at + e);
      sum_each(error + e).store(job.errors + at + e);
    }
  }

  /// Spreads the next columns evenly over the tiles, at most two each. Otherwise it gives `idle`.
  template <class T>
  LSQ_INLINE static std::pair<const T*, const T*> to_prefetch(const GramJob<T>& job, const T* idle,
                                                              Pace& pace) {
    const T* columns[2] = {idle, idle};
    pace.owed += job.next_count;
    for (const T*& column : columns) {
      if (pace.owed <= 0 || pace.fetched == job.next_count) break;
      column = job.next[pace.fetched++];
      pace.owed -= pace.tiles;
    }
    return {columns[0], columns[1]};
  }

  LSQ_INLINE static void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__)
    __builtin_prefetch(address, 0, 2);
#endif
  }
};

template <bool Exact, class T>
void add_products(const GramJob<T>& job) {
  vectorised<GramKernel<Exact>, T>(job);
}

}  // namespace lsq::detail
