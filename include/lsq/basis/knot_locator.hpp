// Which of many sorted intervals holds x, in a few steps without branches.
#pragma once

#include <algorithm>
#include <vector>

#include "lsq/detail/simd/dispatch.hpp"

namespace lsq::detail {

/// A grid of equal cells narrows the search to a window of intervals, and bisection ends it. That
/// takes one step where the intervals are even, and never more than plain bisection would.
class KnotLocator {
 public:
  KnotLocator() = default;

  /// Interval i runs from edges[i] to edges[i + 1]. The first and the last have no outer end.
  template <class Edge>
  KnotLocator(const Edge* edges, Index intervals)
      : origin_(static_cast<double>(edges[0])),
        cells_(2 * intervals),
        scale_(static_cast<double>(cells_) / static_cast<double>(edges[intervals] - edges[0])),
        starts_(static_cast<std::size_t>(cells_)) {
    for (Index c = 0, last = 0; Index & start : starts_) {
      start = last;
      while (last + 1 < intervals && cell(static_cast<double>(edges[last + 1])) <= c) ++last;
      window_ = std::max(window_, last - start + 1);
      ++c;
    }
    for (Index& start : starts_) start = std::min(start, intervals - window_);
  }

  /// For each lane, the last interval that starts at or below x. A NaN gets some valid one.
  template <class P, class Edge>
  LSQ_INLINE void find(const Edge* edges, const P& x, Index* found) const {
    typename P::Scalar lane[std::size_t{P::size}];
    x.store(lane);
    LSQ_UNROLL
    for (int i = 0; i < P::size; ++i) {
      found[i] = starts_.begin()[cell(static_cast<double>(lane[i]))];
    }
    for (Index left = window_; left > 1; left -= left / 2) {
      LSQ_UNROLL
      for (int i = 0; i < P::size; ++i) {
        found[i] += left / 2 & mask(lane[i] >= edges[found[i] + left / 2]);
      }
    }
  }

 private:
  /// It never falls as x rises, and rounds alike for edges and for points.
  [[nodiscard]] LSQ_INLINE Index cell(double x) const {
    double offset = x - origin_;
    lanes::hide(offset);
    const double position = std::min(static_cast<double>(cells_), offset * scale_);
    return std::clamp<Index>(static_cast<Index>(std::max(-1.0, position)), 0, cells_ - 1);
  }

  /// All ones or all zeros, hidden from clang, which would make a branch of it.
  LSQ_INLINE static Index mask(bool condition) {
    return integer_barrier<Index>(condition ? -1 : 0);
  }

  double origin_ = 0;
  Index cells_ = 0;
  double scale_ = 0;
  std::vector<Index> starts_;  ///< of each cell: the first interval of its window
  Index window_ = 1;
};

}  // namespace lsq::detail
