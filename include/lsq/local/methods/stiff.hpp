// The solve that always works: in gaps, on ties, on grids and far from the data.
//
// It forms the equivalent kernel lᵢ on the few points that matter, in extended precision, and takes
// every result from that. In the eliminated basis N, with pivot weights Wⱼ and Mᵢⱼ = Nᵢⱼ·wᵢ/Wⱼ,
// the normal equations read MᵀN·γ = Mᵀy, and l = M·z where NᵀM·z = r.
#pragma once

#include "lsq/local/index/kth_neighbour.hpp"
#include "lsq/local/problem/target_rows.hpp"

namespace lsq::detail::local {

template <class T>
class StiffSolver {
 public:
  /// A row to be taken out of its point, for leave-one-out.
  struct LeftOut {
    Index point = -1;
    T weight = 0;
  };

  static bool applies(const SortedProblem<T>& /*problem*/, Effort /*effort*/, Index /*count*/) {
    return true;
  }

  LSQ_COLD StiffSolver(const SortedProblem<T>& problem, const Queries<T>& queries,
                       Outputs<T> out = {}, Effort /*effort*/ = {})
      : problem_(problem),
        queries_(queries),
        out_(out),
        points_(problem.points),
        point_weights_(&problem.point_weights),
        centre_(problem.model()),
        elimination_(problem.model()),
        target_(problem.model().monomials.size()) {}

  void answer(Group queries, Rejected& /*rejected*/) {
    for (const Index q : queries) answer(q);
  }

  /// The number of columns that the fit at query q uses.
  [[nodiscard]] Index rank(Index q) { return prepare(q, {}) ? window_rank() : 0; }

  /// The residuals at point q of a fit without one of its rows, whose centred responses come in.
  void leave_out(Index q, T weight, T* residuals) {
    const bool found = prepare(q, {q, weight});
    if (found) form_kernel(q, 0);
    const Index own = std::find(rows_.begin(), rows_.end(), q) - rows_.begin();
    for (Index r = 0; r < problem_.responses(); ++r) {
      T fitted = found ? value(r) : not_a_number<T>;
      if (own < rows_.size()) {  // the mean of the point moves away from the row
        fitted +=
            kernel_[own].hi * (point_weights_->means(q, r) - residuals[r]) * weight / weight_at(q);
      }
      residuals[r] -= fitted;
    }
  }

 private:
  using Exact = DoubleDouble<T>;

  /// Bounds the growth of a window, which each time doubles its radius or its rows, or nearly ends.
  static constexpr int most_growths = 1000;

  LSQ_NOINLINE void answer(Index q) {
    if (!prepare(q, {})) return fill(out_.middle_rows(q, 1), not_a_number<T>);
    const Index k = problem_.responses();
    for (Index target = 0; target < problem_.targets(); ++target) {
      form_kernel(q, target);
      const bool determined = is_determined();
      const bool known = determined || problem_.request.target == Request::Target::value;
      for (Index r = 0; r < k; ++r) out_(q, target * k + r) = known ? value(r) : not_a_number<T>;
      if (problem_.request.variance)
        out_(q, problem_.values() + target) = determined ? variance() : not_a_number<T>;
    }
    if (problem_.request.leverage) out_(q, problem_.outputs() - 1) = leverage(q);
  }

  [[nodiscard]] T weight_at(Index point) const {
    return point_weights_->weights(point, 0) - (point == left_out_.point ? left_out_.weight : 0);
  }

  /// Finds the points that matter and factorises their equations. False if there are none.
  bool prepare(Index q, LeftOut left_out) {
    left_out_ = left_out;
    point_weights_ = &problem_.point_weights;
    nearest_ = points_.nearest(queries_, q, box_);
    radius_ = queries_.radius(q);
    if (problem_.kernel.decays() && radius_ > 0) {
      cover_tail(q);
    } else if (problem_.weights.reweighted() && left_out.point < 0) {
      cover_reweighted_window(q);
    } else {
      cover_window(q);
    }
    if (window_rank() == 0) return false;
    factorise();
    return true;
  }

  [[nodiscard]] T distance_to(Index q, Index count) const {
    T distance = 0;
    neighbour_distances(points_, points_.count(), queries_, {q, q + 1},
                        std::min(count, points_.count()), &distance);
    return distance;
  }

  [[nodiscard]] Index window_rank() const {
    return rows_.empty() ? 0 : elimination_.pivots().size();
  }

  /// Where reweighting leaves a window too few rows for its rank, it takes its plain weights.
  void cover_reweighted_window(Index q) {
    const auto rank_under = [&](const PointWeights<T>& weights) {
      point_weights_ = &weights;
      gather(q, radius_ * problem_.kernel.support);
      return window_rank();
    };
    if (rank_under(problem_.point_weights) == problem_.model().active.size()) return;
    const PointWeights<T>& plain = problem_.weights.plain_point_weights();
    point_weights_ = &plain;
    cover_window(q);
    const Index plain_rank = window_rank();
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

  /// Takes in points until the rank is full and all the rest cannot move the lightest pivot.
  void cover_tail(Index q) {
    const Index p = problem_.model().active.size();
    T reach = distance_to(q, 2 * p + 4);
    for (int growth = 0; growth < most_growths && is_finite(reach); ++growth) {
      const Index seen = gather(q, reach);
      if (seen == points_.count()) return;
      if (window_rank() < p) {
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

  /// How far −log K must rise from the nearest point before all the weight is negligible.
  [[nodiscard]] T needed_truncation_exponent(T reach) {
    bounds_.resize(target_.size());
    // Beyond this reach the kernel falls faster than any monomial grows.
    centre_.bounds(4 * (reach + radius_ * problem_.truncation_exponent()), bounds_.data());
    T depth = 0;
    for (const auto& [j, row] : elimination_.pivots()) {
      T largest = 0;
      for (Index l = 0; l <= j; ++l) {
        largest += std::abs(elimination_.share(l, j).hi) * bounds_[problem_.model().active[l]];
      }
      depth = std::max(depth, 2 * std::log(std::min(largest, std::numeric_limits<T>::max())) -
                                  log_weights_[row]);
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
    if (rows_.empty()) return seen;
    const Index heaviest =
        std::max_element(log_weights_.begin(), log_weights_.end()) - log_weights_.begin();
    centre_.place(points_.records(), rows_[heaviest], extent);
    elimination_.reduce(centre_, points_.records(), rows_, log_weights_);
    return seen;
  }

  /// Forms M, and the LU factors of NᵀM. That is positive definite but for a scaling of its
  /// columns, so it needs no pivoting.
  void factorise() {
    const auto& pivots = elimination_.pivots();
    const Index m = rows_.size(), rank = pivots.size();
    weighted_.reset(rank, m);
    lu_.reset(rank, rank);
    for (Index j = 0; j < rank; ++j) {
      const auto [column, pivot] = pivots[j];
      for (Index i = 0; i < m; ++i) {
        if (elimination_.value(i, column).hi == 0) continue;
        const T ratio =
            factors_[i] / factors_[pivot] * std::exp((exponents_[i] - exponents_[pivot]).hi);
        const Exact entry = weighted_(j, i) = elimination_.value(i, column) * Exact(ratio);
        for (Index c = 0; c < rank; ++c) {
          lu_(c, j) += elimination_.value(i, pivots[c].column) * entry;
        }
      }
    }
    for (Index j = 0; j < rank; ++j) {
      for (Index i = j + 1; i < rank; ++i) {
        const Exact factor = lu_(i, j) = lu_(i, j) / lu_(j, j);
        for (Index c = j + 1; c < rank; ++c) lu_(i, c) -= factor * lu_(j, c);
      }
    }
  }

  void form_kernel(Index q, Index target) {
    const auto& pivots = elimination_.pivots();
    const Index m = rows_.size(), rank = pivots.size();
    TargetRows<T>{problem_.model(), problem_.request, queries_}.template write<Exact>(
        centre_, {&q, 1}, target, {target_.data(), 1, target_.size(), 1});
    z_.assign(pivots.size(), Exact(0));
    for (Index j = 0; j < rank; ++j) {
      for (Index l = 0; l <= pivots[j].column; ++l) {
        z_[j] += elimination_.share(l, pivots[j].column) * target_[problem_.model().active[l]];
      }
      for (Index c = 0; c < j; ++c) z_[j] -= lu_(j, c) * z_[c];
    }
    kernel_.assign(rows_.size(), Exact(0));
    for (Index j = rank - 1; j >= 0; --j) {
      for (Index c = j + 1; c < rank; ++c) z_[j] -= lu_(j, c) * z_[c];
      z_[j] = z_[j] / lu_(j, j);
      for (Index i = 0; i < m; ++i) kernel_[i] += weighted_(j, i) * z_[j];
    }
  }

  /// Whether the window determines the target: whether no combination of columns that vanishes on
  /// its rows changes that. A curve or a slope of lower degree counts as determined.
  [[nodiscard]] bool is_determined() const {
    const LocalPolynomial<T>& model = problem_.model();
    const Request::Target target = problem_.request.target;
    if (problem_.request.leverage || (model.is_curve() && target == Request::Target::value))
      return true;
    const auto& pivots = elimination_.pivots();
    for (Index j = 0, next = 0; j < model.active.size(); ++j) {
      if (next < pivots.size() && pivots[next].column == j) {
        ++next;
        continue;
      }
      const Index degree = model.monomials[model.active[j]].degree;
      const bool aliased = model.is_curve() && degree >= points_.count();  // over all the data
      if (aliased || (degree > 1 && target != Request::Target::coefficients)) continue;
      if (changes_target(j)) return false;
    }
    return true;
  }

  /// Whether the target's product with eliminated column j is more than rounding can explain.
  [[nodiscard]] bool changes_target(Index j) const {
    constexpr T of_terms = T(1e-6), of_largest = T(1e-9);
    Exact product(0);
    T terms = 0, largest_share = 0, largest_entry = 0;
    for (Index l = 0; l <= j; ++l) {
      const Exact &share = elimination_.share(l, j), &entry = target_[problem_.model().active[l]];
      product += share * entry;
      terms += std::abs(share.hi * entry.hi);
      largest_share = std::max(largest_share, std::abs(share.hi));
      largest_entry = std::max(largest_entry, std::abs(entry.hi));
    }
    return std::abs(product.hi) > of_terms * terms + of_largest * largest_share * largest_entry;
  }

  /// Σ lᵢ²/wᵢ.
  [[nodiscard]] T variance() const {
    const T* robustness =
        point_weights_ == &problem_.point_weights ? problem_.weights.point_robustness() : nullptr;
    T total = 0;
    for (Index i = 0; i < rows_.size(); ++i) {
      total += kernel_[i].hi * (kernel_[i].hi / weight_at(rows_[i])) *
               (robustness != nullptr ? robustness[rows_[i]] : 1);
    }
    return total;
  }

  [[nodiscard]] T value(Index response) const {
    Exact total(0);
    for (Index i = 0; i < rows_.size(); ++i) {
      total += kernel_[i] * Exact(point_weights_->means(rows_[i], response));
    }
    return total.hi;
  }

  /// The equivalent kernel at the query's own point, per unit of weight. NaN if it has none.
  [[nodiscard]] T leverage(Index q) const {
    for (Index i = 0; i < rows_.size(); ++i) {
      bool same = true;
      for (Index j = 0; j < problem_.model().predictors && same; ++j) {
        same = points_.records()(rows_[i], j) == queries_(q, j);
      }
      if (nearest_.key > 0) same = rows_[i] == nearest_.index;  // the row was moved onto its ties
      if (same) return kernel_[i].hi / weight_at(rows_[i]);
    }
    return not_a_number<T>;
  }

  const SortedProblem<T>& problem_;
  const Queries<T>& queries_;
  Outputs<T> out_;
  const SortedPoints<T>& points_;
  const PointWeights<T>* point_weights_;  ///< the problem's, or those before reweighting
  ExpansionCentre<T> centre_;
  PetersWilkinson<T> elimination_;
  LeftOut left_out_;
  Keyed<T> nearest_{};
  T radius_ = 0;
  List<Interval<T>> box_;
  List<Range> runs_;
  List<Index> rows_;
  List<T> factors_, log_weights_, bounds_;  ///< a weight is factor·e^exponent
  List<Exact> exponents_, target_, z_, kernel_;
  RowMatrix<Exact> weighted_, lu_;  ///< Mᵀ, and the factors of NᵀM
};

}  // namespace lsq::detail::local
