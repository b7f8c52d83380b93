// The basis of Peters and Wilkinson for the points of one window, and a query's target row in it.
#pragma once

#include "lsq/local/problem/target_rows.hpp"

namespace lsq::detail::local {

/// Its columns are counted as the model's active monomials are. One without a pivot depends on
/// earlier ones all over the window.
template <class T>
class WindowBasis : public PetersWilkinson<T> {
 public:
  using Exact = DoubleDouble<T>;
  using PetersWilkinson<T>::pivots, PetersWilkinson<T>::share;

  WindowBasis(const SortedProblem<T>& problem, const Queries<T>& queries)
      : PetersWilkinson<T>(problem.model()),
        problem_(problem),
        model_(problem.model()),
        queries_(queries),
        centre_(model_),
        target_(model_.monomials.size()),
        bounds_(model_.monomials.size()) {}

  /// For at least one point, with all of them within `extent` of the queries.
  void build(const List<Index>& points, const List<T>& log_weights, T extent) {
    const Index heaviest =
        std::max_element(log_weights.begin(), log_weights.end()) - log_weights.begin();
    centre_.place(problem_.points.records(), points[heaviest], extent);
    this->reduce(centre_, problem_.points.records(), points, log_weights);
  }

  [[nodiscard]] const ExpansionCentre<T>& centre() const { return centre_; }

  /// The greatest size of column j within `reach` of the centre.
  [[nodiscard]] T bound(Index j, T reach) {
    centre_.bounds(reach, bounds_.data());
    T total = 0;
    for (Index l = 0; l <= j; ++l) total += std::abs(share(l, j).hi) * bounds_[model_.active[l]];
    return std::min(total, std::numeric_limits<T>::max());
  }

  /// Chooses the target row that the functions below speak of.
  void aim(Index q, Index target) {
    TargetRows<T>{model_, problem_.request, queries_}.template write<Exact>(
        centre_, {&q, 1}, target, {target_.data(), 1, target_.size(), 1});
  }

  [[nodiscard]] Exact target(Index j) const {
    Exact product(0);
    for (Index l = 0; l <= j; ++l) product += share(l, j) * target_[model_.active[l]];
    return product;
  }

  /// Whether the window determines the target: whether no combination of columns that vanishes on
  /// its rows changes that. A curve of lower degree counts as determined, and so does its
  /// derivative, up to the order of that degree.
  [[nodiscard]] bool is_determined() const {
    constexpr T of_terms = T(1e-6), of_largest = T(1e-9);  // what rounding can explain
    const Request::Target kind = problem_.request.target;
    if (problem_.request.leverage || (model_.is_curve() && kind == Request::Target::value)) {
      return true;
    }
    for (Index j = 0; j < model_.active.size(); ++j) {
      const Index degree = model_.monomials[model_.active[j]].degree;
      const Index order = problem_.request.order;
      const bool aliased =  // everywhere
          model_.is_curve() && degree >= problem_.points.count() && order == 1;
      if (has_pivot(j) || aliased || (degree > order && kind != Request::Target::coefficients)) {
        continue;
      }
      if (changes_target(j, of_terms, of_largest)) return false;
    }
    return true;
  }

  /// Whether the target is exactly 0 in each column without a pivot. Far rows that would give such
  /// a column its pivot then count for no more than their weight.
  [[nodiscard]] bool needs_no_other_column() const {
    constexpr T of_terms = 16 * epsilon<T> * epsilon<T>;
    for (Index j = 0; j < model_.active.size(); ++j) {
      if (!has_pivot(j) && changes_target(j, of_terms, 0)) return false;
    }
    return true;
  }

 private:
  [[nodiscard]] bool has_pivot(Index j) const {
    return std::any_of(pivots().begin(), pivots().end(),
                       [j](const auto& pivot) { return pivot.column == j; });
  }

  /// Whether the target's entry j exceeds these shares of its terms and of their largest factors.
  [[nodiscard]] bool changes_target(Index j, T of_terms, T of_largest) const {
    T terms = 0, largest_share = 0, largest_entry = 0;
    for (Index l = 0; l <= j; ++l) {
      const T factor = std::abs(share(l, j).hi), entry = std::abs(target_[model_.active[l]].hi);
      terms += factor * entry;
      largest_share = std::max(largest_share, factor);
      largest_entry = std::max(largest_entry, entry);
    }
    return std::abs(target(j).hi) > of_terms * terms + of_largest * largest_share * largest_entry;
  }

  const SortedProblem<T>& problem_;
  const LocalPolynomial<T>& model_;
  const Queries<T>& queries_;
  ExpansionCentre<T> centre_;
  List<Exact> target_;
  List<T> bounds_;
};

}  // namespace lsq::detail::local
