// Records in spatial order, with ties merged: the form that both data and queries take.
#pragma once

#include <optional>
#include <span>

#include "lsq/local/index/blurred_ties.hpp"
#include "lsq/local/index/kd_tree.hpp"
#include "lsq/local/problem/globe.hpp"

namespace lsq::detail::local {

/// Some queries, by their places in sorted order.
using Group = std::span<const Index>;

/// The squared distances from one point to a run of others, in whole packs. `place(axis)` gives
/// where the others' coordinates start, the point's own, and their scale.
template <class P, class T, class Place>
LSQ_INLINE void squared_distances(Index axes, Index n, const Place& place, T* out) {
  for (Index a = 0; a < axes; a += 2) {  // two axes a pass; an odd one is paired with nothing
    const auto [x, x0, x_scale] = place(a);
    const auto [y, y0, y_scale] = place(std::min(a + 1, axes - 1));
    const P from_x = x0, from_y = y0, per_x = x_scale, per_y = a + 1 < axes ? y_scale : 0;
    for (Index i = 0; i < n; i += P::size) {
      const P dx = (P::load(x + i) - from_x) * per_x, dy = (P::load(y + i) - from_y) * per_y;
      mul_add(dx, dx, a == 0 ? dy * dy : mul_add(dy, dy, P::load(out + i))).store(out + i);
    }
  }
}

template <class T>
struct Coordinates {
  const T* others;
  T own;
  T scale;
};

template <class T>
class SortedPoints {
 public:
  /// Widens a reach, so that the row which defined it is inside however distances are rounded.
  static constexpr T slack = 1 + 16 * epsilon<T>;

  /// With `merge`, records within `tie` of each other, and within two roundings, become one point.
  /// So do blurred ties, if the size of the windows is given.
  LSQ_NOINLINE SortedPoints(const Columns<T>& records, const List<DistanceAxis<T>>& axes,
                            bool merge, T tie, std::optional<WindowSize<T>> window = {},
                            Arcs<T> arcs = {})
      : axes_(axes), arcs_(arcs), rows_(records.rows), order_(rows_) {
    List<Keyed<T>> items =
        on_line() ? sorted(records.col(axes[0].column), rows_) : List<Keyed<T>>(rows_);
    if (!on_line()) {
      for (Index i = 0; i < rows_; ++i) items[i].index = i;
      tree_ = KdTree<T>(records, axes, items.data());
    }
    const SharedMatrix<T> ordered = allocate<T>(rows_, records.cols);
    records_ = ordered;
    for (Index i = 0; i < rows_; ++i) order_[i] = items[i].index;
    for (Index j = 0; j < records.cols; ++j) {
      T* out = ordered.col(j);
      const T* from = records.col(j);
      const bool is_key = on_line() && j == axes[0].column;
      for (Index i = 0; i < rows_; ++i) out[i] = is_key ? items[i].key : from[order_[i]];
      if (is_key && merge && window) BlurredTies<T>(out, rows_, *window).restore();
    }
    if (merge) merge_ties(tie);
  }

  /// The rows on a line that lie outside a hole, which has rows on both sides: enough for queries
  /// whose windows stay clear of the hole. `reached_hole` tells if one did not.
  SortedPoints(const Columns<T>& records, const List<DistanceAxis<T>>& axes, T tie,
               WindowSize<T> window, const List<Index>& rows, Interval<T> hole)
      : SortedPoints(gather_rows(records, rows), axes, true, tie, window) {
    for (Index i = 0; i < rows_; ++i) order_[i] = rows[order_[i]];
    hole_ = hole;
    reached_hole_ = std::make_unique<std::atomic<bool>>(false);
  }

  /// Records as they lie, to be summed but not searched.
  SortedPoints(const Columns<T>& records, const List<DistanceAxis<T>>& axes)
      : axes_(axes), rows_(records.rows), records_(records) {}

  [[nodiscard]] bool reached_hole() const { return reached_hole_ && *reached_hole_; }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index count() const { return records_.rows; }
  [[nodiscard]] const Columns<T>& records() const { return records_; }
  [[nodiscard]] const List<DistanceAxis<T>>& axes() const { return axes_; }
  [[nodiscard]] const Arcs<T>& arcs() const { return arcs_; }
  [[nodiscard]] const KdTree<T>& tree() const { return tree_; }
  /// The rows in order. The i-th of them belongs to point(i), which is i unless some are tied.
  [[nodiscard]] const Index* order() const { return order_.data(); }
  [[nodiscard]] bool tied() const { return count() < rows_; }
  [[nodiscard]] Index point(Index i) const { return tied() ? point_of_[i] : i; }

  /// With one axis the points are sorted along it, and there is no tree.
  [[nodiscard]] bool on_line() const { return axes_.size() == 1; }
  [[nodiscard]] const T* line() const { return records_.col(axes_[0].column); }
  /// The same, with an entry for every row.
  [[nodiscard]] const T* line_with_ties() const { return tied() ? with_ties_.data() : line(); }

  /// From record i of one table to record j of another.
  [[nodiscard]] T distance(const Columns<T>& a, Index i, const Columns<T>& b, Index j) const {
    T total = 0;
    for (const auto& [column, scale] : axes_) {
      const T step = (a(i, column) - b(j, column)) * scale;
      if (on_line()) return std::abs(step);
      total += step * step;
    }
    return arcs_.of_square(total);
  }

  /// The smallest box that holds the queries.
  void enclose(const Columns<T>& queries, Group group, List<Interval<T>>& box) const {
    box.clear();
    for (const DistanceAxis<T>& axis : axes_) {
      const T* x = queries.col(axis.column);
      Interval<T> side{x[group.front()], x[group.front()]};
      for (const Index q : group) side = side.including(x[q]);
      box.push_back(side);
    }
  }

  /// On a line, the points within `reach` of an interval.
  [[nodiscard]] Range near(Interval<T> span, T reach) const {
    const T* x = line();
    const T length = reach / axes_[0].scale * slack;
    const T* begin =
        std::partition_point(x, x + count(), [&](T at) { return span.low - at > length; });
    const T* end =
        std::partition_point(begin, x + count(), [&](T at) { return at - span.high <= length; });
    if (reached_hole_ && span.low - length <= hole_.high && span.high + length >= hole_.low) {
      *reached_hole_ = true;
    }
    return {static_cast<Index>(begin - x), static_cast<Index>(end - x)};
  }

  /// Runs of points that hold all within `reach` of a box. Returns how many points that is.
  Index near(const List<Interval<T>>& box, T reach, List<Range>& out) const {
    constexpr T longest = T(1e150);  // whose square is finite
    out.clear();
    if (on_line()) {
      out.push_back(near(box[0], reach));
    } else {
      tree_.collect(box.data(), std::min(reach, longest) * slack, out);
    }
    Index total = 0;
    for (const Range& run : out) total += run.size();
    return total;
  }

  /// The distance to the point nearest a query, and that point. `box` is scratch.
  [[nodiscard]] Keyed<T> nearest(const Columns<T>& queries, Index q, List<Interval<T>>& box) const {
    Keyed<T> best{0, -1};
    const auto visit = [&](Range run) {
      for (Index i = run.begin; i < run.end; ++i) {
        const T found = distance(records_, i, queries, q);
        if (best.index < 0 || found < best.key) best = {found, i};
      }
      return best.key * best.key;
    };
    if (on_line()) {
      const Index above =
          std::lower_bound(line(), line() + count(), queries(q, axes_[0].column)) - line();
      visit({std::max<Index>(above - 1, 0), std::min(above + 1, count())});
    } else {
      enclose(queries, {&q, 1}, box);
      tree_.search(box.data(), visit);
    }
    return best;
  }

 private:
  void merge_ties(T tie) {
    const T* x = line();
    const auto same = [tie](T a, T b) {
      return b - a <= std::min(tie, 2 * epsilon<T> * std::abs(b));
    };
    if (std::adjacent_find(x, x + rows_, same) == x + rows_) return;
    point_of_ = List<Index>(rows_);
    with_ties_ = List<T>(rows_);
    List<Index> firsts(1, 0);
    for (Index i = 0; i < rows_; ++i) {
      if (!same(x[firsts.back()], x[i])) firsts.push_back(i);
      point_of_[i] = firsts.size() - 1;
      with_ties_[i] = x[firsts.back()];
    }
    records_ = gather_rows(records_, firsts);
  }

  List<DistanceAxis<T>> axes_;
  Arcs<T> arcs_;
  Index rows_;
  Columns<T> records_;
  List<Index> order_, point_of_;
  List<T> with_ties_;
  KdTree<T> tree_;
  Interval<T> hole_{};
  std::unique_ptr<std::atomic<bool>> reached_hole_;
};

}  // namespace lsq::detail::local
