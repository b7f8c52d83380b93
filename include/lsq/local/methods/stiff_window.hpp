// The points that matter to one query of the stiff solver, their weights, and a basis for them.
#pragma once

#include "lsq/local/index/kth_neighbour.hpp"
#include "lsq/local/methods/window_basis.hpp"

namespace lsq::detail::local {

template <class T>
class StiffWindow {
 public:
  /// A row to be taken out of its point, for leave-one-out.
  struct LeftOut {
    Index point = -1;
    T weight = 0;
  };

  /// The full rank may lie much further off than the rows that decide the targets.
  enum class Need { targets, rank };

  StiffWindow(const SortedProblem<T>& problem, const Queries<T>& queries)
      : problem_(problem),
        queries_(queries),
        points_(problem.points),
        point_weights_(&problem.point_weights),
        basis_(problem, queries) {}

  [[nodiscard]] WindowBasis<T>& basis() { return basis_; }
  [[nodiscard]] const List<Index>& rows() const { return rows_; }
  [[nodiscard]] Index rank() const { return rows_.empty() ? 0 : basis_.pivots().size(); }
  [[nodiscard]] const Keyed<T>& nearest() const { return nearest_; }
  [[nodiscard]] const PointWeights<T>& weights() const { return *point_weights_; }

  /// The weight of row i of the window over that of row j, with the kernel's.
  [[nodiscard]] T weight_ratio(Index i, Index j) const {
    return factors_[i] / factors_[j] * std::exp((exponents_[i] - exponents_[j]).hi);
  }

  [[nodiscard]] T weight_at(Index point) const {
    return point_weights_->weights(point, 0) - (point == left_out_.point ? left_out_.weight : 0);
  }

  void cover(Index q, LeftOut left_out, Need need) {
    left_out_ = left_out;
    point_weights_ = &problem_.point_weights;
    nearest_ = points_.nearest(queries_, q, box_);
    radius_ = queries_.radius(q);
    if (problem_.kernel.decays() && radius_ > 0) {
      cover_tail(q, need);
    } else if (problem_.weights.reweighted() && left_out.point < 0) {
      cover_reweighted_window(q);
    } else {
      cover_window(q);
    }
  }

 private:
  using Exact = DoubleDouble<T>;

  /// Bounds the growth of a window, which each time doubles its radius or its rows, or nearly ends.
  static constexpr int most_growths = 1000;

  [[nodiscard]] T distance_to(Index q, Index count) const {
    T distance = 0;
    neighbour_distances(points_, points_.count(), queries_, {q, q + 1},
                        std::min(count, points_.count()), &distance);
    return distance;
  }

  /// Where reweighting leaves a window too few rows for its rank, it takes its plain weights.
  void cover_reweighted_window(Index q) {
    const auto rank_under = [&](const PointWeights<T>& weights) {
      point_weights_ = &weights;
      gather(q, radius_ * problem_.kernel.support);
      return rank();
    };
    if (rank_under(problem_.point_weights) == problem_.model().active.size()) return;
    const PointWeights<T>& plain = problem_.weights.plain().point_weights();
    point_weights_ = &plain;
    cover_window(q);
    const Index plain_rank = rank();
    if (rank_under(problem_.point_weights) < plain_rank) rank_under(plain);
  }

  /// Takes the kernel's window. One that neighbours set grows until it holds some weight.
  void cover_window(Index q) {
    constexpr T just_past = T(1.001);
    for (int growth = 0; growth < most_growths; ++growth) {
      const Index seen = gather(q, radius_ * problem_.kernel.support);
      if (!rows_.empty() || queries_.radii == nullptr) return;
      if (radius_ > 4 * distance_to(q, points_.count())) return;
      // Neighbours that all tie at the edge of the window share the weight.
      const bool on_edge = growth == 0 && radius_ > 0 && nearest_.key * 2 > radius_;
      radius_ = on_edge       ? radius_ * just_past
                : radius_ > 0 ? 2 * radius_
                              : distance_to(q, 2 * seen + 1);
      if (radius_ == 0) return;
    }
  }

  /// Takes in points until the rank suffices and all the rest cannot move the lightest pivot.
  void cover_tail(Index q, Need need) {
    const Index p = problem_.model().active.size();
    T reach = distance_to(q, 2 * p + 4);
    for (int growth = 0; growth < most_growths && is_finite(reach); ++growth) {
      const Index seen = gather(q, reach);
      if (seen == points_.count()) return;
      if (rank() < p && (need == Need::rank || !decides_target(q))) {
        reach = std::max(reach * SortedPoints<T>::slack, distance_to(q, 4 * seen + 1));
        continue;
      }
      const T needed = radius_ * problem_.kernel.cutoff(nearest_.key / radius_,
                                                        needed_truncation_exponent(reach));
      if (needed <= reach) return;
      reach = needed + (needed - nearest_.key) / 64;
    }
    gather(q, problem_.kernel.endless);
  }

  [[nodiscard]] bool decides_target(Index q) {
    if (rank() == 0 || problem_.targets() > 1) return false;
    basis_.aim(q, 0);
    return basis_.needs_no_other_column();
  }

  /// How far −log K must rise from the nearest point before all the weight is negligible.
  [[nodiscard]] T needed_truncation_exponent(T reach) {
    // Beyond this reach the kernel falls faster than any monomial grows.
    const T far = 4 * (reach + radius_ * problem_.truncation_exponent());
    T depth = 0;
    for (const auto& [j, row] : basis_.pivots()) {
      depth = std::max(depth, 2 * std::log(basis_.bound(j, far)) - log_weights_[row]);
    }
    return depth + std::log(point_weights_->total / epsilon<T>);
  }

  /// log K at a point, less that at the nearest. The difference of squares is formed exactly, as
  /// it is all that tells the points apart for a query far away.
  [[nodiscard]] Exact exponent(Index q, Index point, T distance) const {
    Exact squares(0);
    for (const auto& [column, scale] : points_.axes()) {
      const T x = points_.records()(point, column), x0 = points_.records()(nearest_.index, column),
              query = queries_(q, column);
      squares += (Exact(x) - x0) * Exact(scale) *
                 (((Exact(x) - query) + (Exact(x0) - query)) * Exact(scale));
    }
    if (points_.arcs()) {
      squares = (Exact(distance) - nearest_.key) * (Exact(distance) + nearest_.key);
    }
    const T divisor =
        problem_.kernel.family == Family::gaussian ? 2 * radius_ : distance + nearest_.key;
    return divisor == 0 ? Exact(0) : squares / Exact(-divisor) / Exact(radius_);
  }

  /// Collects and eliminates the weighty points within reach. Returns how many points lie there.
  Index gather(Index q, T reach) {
    rows_.clear();
    factors_.clear();
    exponents_.clear();
    log_weights_.clear();
    points_.enclose(queries_, {&q, 1}, box_);
    points_.near(box_, reach, runs_);
    Index seen = 0;
    T extent = 0;
    for (const Range& run : runs_) {
      for (Index point = run.begin; point < run.end; ++point) {
        const T distance = points_.distance(points_.records(), point, queries_, q);
        if (distance > reach * SortedPoints<T>::slack) continue;
        ++seen;
        if (weight_at(point) <= 0) continue;
        const bool by_logarithm = problem_.kernel.decays() && radius_ > 0;
        const T factor = weight_at(point) *
                         (by_logarithm || radius_ == 0 ? 1 : problem_.kernel(distance / radius_));
        if (factor <= 0) continue;
        rows_.push_back(point);
        factors_.push_back(factor);
        exponents_.push_back(by_logarithm ? exponent(q, point, distance) : Exact(0));
        log_weights_.push_back(std::log(factor) + exponents_.back().hi);
        extent = std::max(extent, distance);
      }
    }
    if (!rows_.empty()) basis_.build(rows_, log_weights_, extent);
    return seen;
  }

  const SortedProblem<T>& problem_;
  const Queries<T>& queries_;
  const SortedPoints<T>& points_;
  const PointWeights<T>* point_weights_;  ///< the problem's, or those before reweighting
  WindowBasis<T> basis_;
  LeftOut left_out_;
  Keyed<T> nearest_{};
  T radius_ = 0;
  List<Interval<T>> box_;
  List<Range> runs_;
  List<Index> rows_;
  List<T> factors_, log_weights_;  ///< a weight is factor·e^exponent
  List<Exact> exponents_;
};

}  // namespace lsq::detail::local
