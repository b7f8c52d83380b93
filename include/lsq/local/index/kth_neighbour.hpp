// The distance from a query to its k-th nearest row.
#pragma once

#include "lsq/detail/select.hpp"
#include "lsq/local/index/sorted_points.hpp"

namespace lsq::detail::local {

/// On a line the nearest `count` are consecutive. `first` is where they start: it comes in as the
/// answer for an earlier query, or 0.
template <class T>
T kth_distance(const T* x, Index n, T query, Index count, Index& first) {
  constexpr Index stroll = 4;  // the steps that are tried before a binary search
  const auto too_low = [&](const T& at) { return query - at > (&at)[count] - query; };
  Index steps = 0;
  for (Index i = first; i < std::min(first + stroll, n - count); ++i) {
    steps += too_low(x[i]) ? 1 : 0;
  }
  first += steps;
  for (Index stride = steps; steps == stroll; stride *= 4) {
    const Index end = std::min(first + stride, n - count);
    first = std::partition_point(x + first, x + end, too_low) - x;
    if (first < end || end == n - count) break;
  }
  // Ends that are equally far but for the rounding of x both lie on the edge, as on a regular grid.
  constexpr T most_blur = T(1e-6);
  const T left = query - x[first], right = x[first + count - 1] - query;
  const T lesser = std::min(left, right), greater = std::max(left, right);
  const T rounding = std::min(2 * epsilon<T> * std::abs(query), most_blur * greater);
  return greater - lesser <= rounding ? lesser : greater;
}

/// Writes the squared distances from a point to the points in some runs, and returns their number.
struct SquaresLoop {
  template <class P, class T>
  LSQ_INLINE static Index run(const SortedPoints<T>& points, const List<Range>& runs,
                              const List<Interval<T>>& point, T* out) {
    constexpr Index block = 1024;  // stays in the first cache over the axes
    Index n = 0;
    for (const Range& run : runs) {
      for (Index first = run.begin; first < run.end; first += block) {
        const Index size = std::min(block, run.end - first);
        const auto place = [&](Index a) {
          const DistanceAxis<T>& axis = points.axes()[a];
          return Coordinates<T>{points.records().col(axis.column) + first, point[a].low,
                                axis.scale};
        };
        squared_distances<P>(point.size(), size, place, out + n);
        n += size;
      }
    }
    return n;
  }
};

/// In a tree. Nearby queries share their candidates, and each bounds the next one's answer. On
/// a globe the answer is a chord.
template <class T>
class NeighbourSearch {
 public:
  NeighbourSearch(const SortedPoints<T>& points, const Columns<T>& queries, Index count)
      : points_(points), queries_(queries), count_(count) {}

  T operator()(Index q) {
    constexpr T likely = T(1.3);  // the answer seldom grows by more from one query to the next
    points_.enclose(queries_, {&q, 1}, point_);
    const T moved = last_ < 0 ? T(0) : points_.distance(queries_, q, queries_, last_);
    if (last_ >= 0 && moved == 0) return distance_;
    const T most = last_ < 0 || moved > distance_ ? points_.tree().reach_of(point_.data(), count_)
                                                  : distance_ + moved;
    T reach = distance_ > 0 ? std::min(most, likely * distance_) : most;
    while (!find(q, reach) && reach < most) reach = std::min(most, 2 * reach);
    last_ = q;
    return distance_;
  }

 private:
  /// Looks for the answer within a reach. False if it lies beyond.
  bool find(Index q, T reach) {
    const T high = reach * SortedPoints<T>::slack,
            top = high * high + std::numeric_limits<T>::min();
    const bool covered =
        centre_ >= 0 && high + points_.distance(queries_, q, queries_, centre_) <= covered_;
    constexpr T wasteful = T(1.15);
    if (!covered || (covered_ > wasteful * high && !everywhere_)) gather(q, high);
    const Index n = vectorised<SquaresLoop, T>(points_, runs_, point_, squares_.data());
    const T square = select(squares_.data(), squares_.data() + room_, n, count_, top,
                            distance_ * distance_, T(point_.size()) / 2);
    distance_ = std::sqrt(square);
    return square < top;
  }

  void gather(Index q, T reach) {
    constexpr T headroom = T(1.04);  // lets the next few queries use the same candidates
    centre_ = q;
    covered_ = reach * headroom;
    Index size = points_.near(point_, covered_, runs_);
    // In many dimensions the tree rules out too little to pay for asking it.
    everywhere_ = point_.size() > 3 && 4 * size > points_.count() && reach < 2 * distance_;
    if (everywhere_) {
      covered_ = std::numeric_limits<T>::max();
      runs_.assign(1, {0, size = points_.count()});
    }
    if (size + max_lanes <= room_) return;
    room_ = round_up(size + size / 2, max_lanes) + max_lanes;
    squares_.clear();
    squares_.resize(2 * room_);
  }

  const SortedPoints<T>& points_;
  const Columns<T>& queries_;
  Index count_;
  Index last_ = -1, centre_ = -1, room_ = -1;
  T distance_ = 0, covered_ = 0;
  bool everywhere_ = false;
  List<Interval<T>> point_;
  List<Range> runs_;
  List<T> squares_;
};

/// For consecutive sorted queries, the distance to the count-th nearest of `rows` rows, or of
/// the points if `rows` is their number.
template <class T>
void neighbour_distances(const SortedPoints<T>& points, Index rows, const Columns<T>& queries,
                         Range which, Index count, T* out) {
  if (points.on_line()) {
    const auto [column, scale] = points.axes()[0];
    const T* x = rows == points.count() ? points.line() : points.line_with_ties();
    for (Index q = which.begin, first = 0; q < which.end; ++q) {
      *out++ = kth_distance(x, rows, queries(q, column), count, first) * scale;
    }
  } else {
    NeighbourSearch<T> search(points, queries, count);
    for (Index q = which.begin; q < which.end; ++q) *out++ = search(q);
    for (T* chord = out - which.size(); points.arcs() && chord < out; ++chord) {
      *chord = points.arcs().of_square(*chord * *chord);
    }
  }
}

}  // namespace lsq::detail::local
