// A k-d tree: orders points so that those in a box are consecutive.
#pragma once

#include "lsq/detail/shared_matrix.hpp"
#include "lsq/detail/sort.hpp"

namespace lsq::detail::local {

/// A column of a record that the kernel sees. A difference along it counts `scale` times.
template <class T>
struct DistanceAxis {
  Index column;
  T scale;
};

template <class T>
class KdTree {
 public:
  /// Points a leaf: a few packs, so that visiting a leaf costs less than summing it.
  static constexpr Index leaf = 32;

  KdTree() = default;

  /// Sorts `items`, whose indices name the records, into the order of the tree.
  KdTree(const Columns<T>& records, const List<DistanceAxis<T>>& axes, Keyed<T>* items)
      : axes_(axes) {
    if (records.rows > 0) build(records, items, {0, records.rows}, true);
  }

  /// Appends, in order, the runs of points whose leaf comes within `reach` of a box.
  void collect(const Interval<T>* box, T reach, List<Range>& out, Index node = 0) const {
    const Node& here = nodes_[node];
    if (gap_squared(node, box) > reach * reach) return;
    if (here.right != 0 && span_squared(node, box) > reach * reach) {
      collect(box, reach, out, node + 1);
      collect(box, reach, out, here.right);
    } else if (!out.empty() && out.back().end == here.points.begin) {
      out.back().end = here.points.end;
    } else {
      out.push_back(here.points);
    }
  }

  /// A distance from a point, given as a box, within which at least `count` points lie.
  [[nodiscard]] T reach_of(const Interval<T>* point, Index count) const {
    Index node = 0;
    while (nodes_[node].right != 0) {
      const Index left = node + 1, right = nodes_[node].right;
      const Index nearer = gap_squared(left, point) <= gap_squared(right, point) ? left : right;
      if (nodes_[nearer].points.size() < count) break;
      node = nearer;
    }
    return std::sqrt(span_squared(node, point));
  }

  /// Calls visit(points) on the leaves, nearer ones first. It returns the squared distance beyond
  /// which leaves are of no interest.
  template <class Visit>
  T search(const Interval<T>* point, const Visit& visit, Index node = 0) const {
    const Node& here = nodes_[node];
    if (here.right == 0) return visit(here.points);
    const T left = gap_squared(node + 1, point), right = gap_squared(here.right, point);
    const T bound = search(point, visit, left <= right ? node + 1 : here.right);
    if (std::max(left, right) >= bound) return bound;
    return search(point, visit, left <= right ? here.right : node + 1);
  }

 private:
  /// The left child follows its parent; `right` is 0 in a leaf.
  struct Node {
    Range points;
    Index right = 0;
  };

  /// Splits at powers of two, and goes on inside the leaves: any aligned run is then compact.
  void build(const Columns<T>& records, Keyed<T>* items, Range points, bool stored) {
    constexpr Index unordered = 4;
    const Index node = nodes_.size();
    if (stored) nodes_.push_back({points});
    const T* widest = nullptr;
    T most = -1;
    for (const DistanceAxis<T>& axis : axes_) {
      const T* x = records.col(axis.column);
      Interval<T> side{x[items[points.begin].index], x[items[points.begin].index]};
      for (Index i = points.begin; i < points.end; ++i) {
        side = side.including(x[items[i].index]);
      }
      if (stored) boxes_.push_back(side);
      if (side.length() * axis.scale <= most) continue;
      most = side.length() * axis.scale;
      widest = x;
    }
    if (points.size() <= unordered || widest == nullptr) return;

    for (Index i = points.begin; i < points.end; ++i) items[i].key = widest[items[i].index];
    const Index middle =
        points.begin +
        static_cast<Index>(std::bit_floor(static_cast<std::size_t>(points.size() - 1)));
    std::nth_element(items + points.begin, items + middle, items + points.end);
    const bool branches = points.size() > leaf;
    build(records, items, {points.begin, middle}, branches);
    if (branches) nodes_[node].right = nodes_.size();
    build(records, items, {middle, points.end}, branches);
  }

  /// Σ max(0, side(node's, box's))² over the axes.
  template <class Side>
  [[nodiscard]] T squared(Index node, const Interval<T>* box, const Side& side) const {
    T total = 0;
    for (Index a = 0; a < axes_.size(); ++a) {
      const T length =
          std::max(T(0), side(boxes_[node * axes_.size() + a], box[a])) * axes_[a].scale;
      total += length * length;
    }
    return total;
  }

  /// The distance from the box to the nearest place in a node, and to the farthest.
  [[nodiscard]] T gap_squared(Index node, const Interval<T>* box) const {
    return squared(node, box, [](Interval<T> a, Interval<T> b) {
      return std::max(a.low - b.high, b.low - a.high);
    });
  }
  [[nodiscard]] T span_squared(Index node, const Interval<T>* box) const {
    return squared(node, box, [](Interval<T> a, Interval<T> b) {
      return std::max(a.high - b.high, b.low - a.low);
    });
  }

  List<DistanceAxis<T>> axes_;
  List<Node> nodes_;
  List<Interval<T>> boxes_;
};

}  // namespace lsq::detail::local
