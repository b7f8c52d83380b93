// Records in spatial order, with ties merged: the form that both data and queries take.
#pragma once

#include <span>

#include "lsq/local/tree.hpp"

namespace lsq::detail::local {

/// Some queries, by their places in sorted order.
using Group = std::span<const Index>;

template <class T>
class Sites {
 public:
  /// Widens a reach, so that the row which defined it is inside however distances are rounded.
  static constexpr T slack = 1 + 16 * epsilon<T>;

  /// With `merge`, records within `tie` of each other, and within two roundings, become one site.
  Sites(const Columns<T>& records, const List<Axis<T>>& axes, bool merge, T tie)
      : axes_(axes), site_of_row_(records.rows) {
    const Index n = records.rows;
    const Buffer<Keyed<T>> items =
        on_line() ? sorted(records.col(axes[0].column), n) : Buffer<Keyed<T>>(n);
    if (!on_line()) {
      for (Index i = 0; i < n; ++i) items[i].index = i;
      tree_ = Tree<T>(records, axes, items.data());
    }

    T* out = records_.allocate(n, records.cols);
    Index count = 0;
    T last = 0;
    for (Index i = 0; i < n; ++i) {
      const auto [key, row] = items[i];
      if (!merge || i == 0 || key - last > std::min(tie, 2 * epsilon<T> * std::abs(key))) {
        last = key;
        for (Index j = 0; j < records.cols; ++j) {
          out[j * records_.stride + count] = merge && j == axes[0].column ? key : records(row, j);
        }
        ++count;
      }
      items[i].key = last;
      site_of_row_[row] = count - 1;
    }
    records_.rows = count;
    if (count == n) return;
    for (Index j = 0; j < records.cols; ++j)
      std::fill_n(out + j * records_.stride + count, max_lanes, T(0));
    with_ties_ = Buffer<T>(n);
    for (Index i = 0; i < n; ++i) with_ties_[i] = items[i].key;
  }

  [[nodiscard]] Index count() const { return records_.rows; }
  [[nodiscard]] const Columns<T>& records() const { return records_; }
  [[nodiscard]] const List<Axis<T>>& axes() const { return axes_; }
  [[nodiscard]] const Tree<T>& tree() const { return tree_; }
  [[nodiscard]] Index site_of(Index row) const { return site_of_row_[row]; }

  /// With one axis the sites are sorted along it, and there is no tree.
  [[nodiscard]] bool on_line() const { return axes_.count() == 1; }
  [[nodiscard]] const T* line() const { return records_.col(axes_[0].column); }
  /// The same, with an entry for every row.
  [[nodiscard]] const T* line_with_ties() const {
    return with_ties_.data() != nullptr ? with_ties_.data() : line();
  }

  /// From record i of one table to record j of another.
  [[nodiscard]] T distance(const Columns<T>& a, Index i, const Columns<T>& b, Index j) const {
    T total = 0;
    for (const auto& [column, scale] : axes_) {
      const T step = (a(i, column) - b(j, column)) * scale;
      if (on_line()) return std::abs(step);
      total += step * step;
    }
    return std::sqrt(total);
  }

  /// The smallest box that holds the queries.
  void enclose(const Columns<T>& queries, Group group, List<Interval<T>>& box) const {
    box.clear();
    for (const Axis<T>& axis : axes_) {
      const T* x = queries.col(axis.column);
      Interval<T> side{x[group.front()], x[group.front()]};
      for (const Index q : group) side = {std::min(side.low, x[q]), std::max(side.high, x[q])};
      box.push_back(side);
    }
  }

  /// On a line, the sites within `reach` of an interval.
  [[nodiscard]] Range near(Interval<T> span, T reach) const {
    const T* x = line();
    const T length = reach / axes_[0].scale * slack;
    const T* begin =
        std::partition_point(x, x + count(), [&](T at) { return span.low - at > length; });
    const T* end =
        std::partition_point(begin, x + count(), [&](T at) { return at - span.high <= length; });
    return {begin - x, end - x};
  }

  /// Runs of sites that hold all within `reach` of a box. Returns how many sites that is.
  Index near(const List<Interval<T>>& box, T reach, List<Range>& out) const {
    out.clear();
    if (on_line()) {
      out.push_back(near(box[0], reach));
    } else {
      tree_.collect(box.data(), std::min(reach, T(1e150)) * slack, out);
    }
    Index total = 0;
    for (const Range& run : out) total += run.size();
    return total;
  }

  /// The distance to the site nearest a query, and that site. `box` is scratch.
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
  List<Axis<T>> axes_;
  Columns<T> records_;
  Buffer<Index> site_of_row_;
  Buffer<T> with_ties_;
  Tree<T> tree_;
};

}  // namespace lsq::detail::local
