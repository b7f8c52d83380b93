// The distance from a query to its k-th nearest row.
#pragma once

#include "lsq/local/sites.hpp"

namespace lsq::detail::local {

/// On a line the nearest `count` are consecutive. `first` is where they start: it comes in as the
/// answer for an earlier query, or 0.
template <class T>
T kth_distance(const T* x, Index n, T query, Index count, Index& first) {
  constexpr Index stroll = 4;  // the steps that are tried before a binary search
  const auto too_low = [&](const T& at) { return query - at > (&at)[count] - query; };
  Index steps = 0;
  for (Index i = first; i < std::min(first + stroll, n - count); ++i)
    steps += too_low(x[i]) ? 1 : 0;
  first += steps;
  for (Index stride = steps; steps == stroll; stride *= 4) {
    const Index end = std::min(first + stride, n - count);
    first = std::partition_point(x + first, x + end, too_low) - x;
    if (first < end || end == n - count) break;
  }
  return std::max(query - x[first], x[first + count - 1] - query);
}

/// Finds the count-th smallest squared distance from a query to the sites in some runs.
struct KthKernel {
  template <class P, class T>
  LSQ_INLINE static Index count_below(const T* values, Index n, T limit) {
    P total = 0;
    for (Index i = 0; i < n; i += P::size)
      total += if_less(P::load(values + i), P(limit), P(1), P(0));
    return static_cast<Index>(sum(total));
  }

  /// The answer lies in `bracket`. `squares` has room for the sites and a pack more.
  template <class P, class T>
  LSQ_INLINE static T run(const Sites<T>& sites, const List<Range>& runs, const Interval<T>* point,
                          Index count, Interval<T> bracket, T* squares) {
    Index n = 0;
    for (const Range& run : runs) {
      for (Index a = 0; a < sites.axes().count(); ++a) {
        const T* x = sites.records().col(sites.axes()[a].column) + run.begin;
        const P query = point[a].low, scale = sites.axes()[a].scale;
        for (Index i = 0, size = run.size(); i < size; i += P::size) {
          const P step = (P::load(x + i) - query) * scale;
          mul_add(step, step, a == 0 ? P(0) : P::load(squares + n + i)).store(squares + n + i);
        }
      }
      n += run.size();
    }
    P(std::numeric_limits<T>::max()).store(squares + n);

    // Counting is far cheaper than selecting, so narrow the bracket by interpolation first.
    constexpr Index few = 24, most_passes = 6;
    Range counts{count_below<P>(squares, n, bracket.low), count_below<P>(squares, n, bracket.high)};
    for (Index pass = 0; pass < most_passes && counts.size() > few; ++pass) {
      const Index aim = count + (count - counts.begin > counts.end - count ? -few / 4 : few / 4);
      const T guess = bracket.low + bracket.length() * T(aim - counts.begin) / T(counts.size());
      const Index below = count_below<P>(squares, n, guess);
      (below < count ? bracket.low : bracket.high) = guess;
      (below < count ? counts.begin : counts.end) = below;
    }
    Index kept = 0;
    for (Index i = 0; i < n; i += P::size) {
      const P square = P::load(squares + i);
      unsigned inside = less_bits(square, P(bracket.high)) & ~less_bits(square, P(bracket.low));
      for (; inside != 0; inside &= inside - 1)
        squares[kept++] = squares[i + std::countr_zero(inside)];
    }
    const Index rank = count - 1 - counts.begin;
    if (rank >= kept) return bracket.high;
    std::nth_element(squares, squares + rank, squares + kept);
    return squares[rank];
  }
};

/// In a tree. Nearby queries share their candidates, and each bounds the next one's answer.
template <class T>
class NeighbourSearch {
 public:
  NeighbourSearch(const Sites<T>& sites, const Columns<T>& queries, Index count)
      : sites_(sites), queries_(queries), count_(count) {}

  T operator()(Index q) {
    const T moved = last_ < 0 ? T(0) : sites_.distance(queries_, q, queries_, last_);
    Interval<T> bracket{distance_ - moved, distance_ + moved};
    sites_.enclose(queries_, {&q, 1}, point_);
    if (last_ < 0 || moved > distance_)
      bracket = {0, sites_.tree().reach_of(point_.data(), count_)};

    if (last_ < 0 || bracket.high + sites_.distance(queries_, q, queries_, centre_) > covered_) {
      constexpr T headroom = 1.1;  // lets the next few queries use the same candidates
      centre_ = q;
      covered_ = bracket.high * headroom;
      const Index size = sites_.near(point_, covered_, runs_) + max_lanes;
      if (size > squares_.count()) squares_ = List<T>(size);
    }
    const T margin = bracket.high * (Sites<T>::slack - 1);
    const T low = std::max(T(0), bracket.low - margin), high = bracket.high + margin;
    bracket = {low * low, high * high + std::numeric_limits<T>::min()};
    const Interval<T>* point = point_.data();
    distance_ =
        std::sqrt(vectorised<KthKernel, T>(sites_, runs_, point, count_, bracket, squares_.data()));
    if (covered_ > 2 * distance_) covered_ = 0;  // too many candidates to keep
    last_ = q;
    return distance_;
  }

 private:
  const Sites<T>& sites_;
  const Columns<T>& queries_;
  Index count_;
  Index last_ = -1, centre_ = -1;
  T distance_ = 0, covered_ = 0;
  List<Interval<T>> point_;
  List<Range> runs_;
  List<T> squares_;
};

/// For consecutive sorted queries, the distance to the count-th nearest of `rows` rows, or of
/// the sites if `rows` is their number.
template <class T>
void neighbour_distances(const Sites<T>& sites, Index rows, const Columns<T>& queries, Range which,
                         Index count, T* out) {
  if (sites.on_line()) {
    const auto [column, scale] = sites.axes()[0];
    const T* x = rows == sites.count() ? sites.line() : sites.line_with_ties();
    for (Index q = which.begin, first = 0; q < which.end; ++q) {
      *out++ = kth_distance(x, rows, queries(q, column), count, first) * scale;
    }
  } else {
    NeighbourSearch<T> search(sites, queries, count);
    for (Index q = which.begin; q < which.end; ++q) *out++ = search(q);
  }
}

}  // namespace lsq::detail::local
