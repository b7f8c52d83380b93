// The solve that always works: in gaps, on ties, on grids and far from the data.
//
// It forms the equivalent kernel lᵢ on the few points that matter, in extended precision, and takes
// every result from that. In the eliminated basis N, with pivot weights Wⱼ and Mᵢⱼ = Nᵢⱼ·wᵢ/Wⱼ,
// the normal equations read MᵀN·γ = Mᵀy, and l = M·z where NᵀM·z = r.
#pragma once

#include "lsq/local/methods/stiff_window.hpp"

namespace lsq::detail::local {

template <class T>
class StiffSolver {
 public:
  static bool applies(const SortedProblem<T>& /*problem*/, Effort /*effort*/, Index /*count*/) {
    return true;
  }

  LSQ_COLD StiffSolver(const SortedProblem<T>& problem, const Queries<T>& queries,
                       Outputs<T> out = {}, Effort /*effort*/ = {})
      : problem_(problem),
        queries_(queries),
        out_(out),
        points_(problem.points),
        window_(problem, queries),
        basis_(window_.basis()),
        rows_(window_.rows()) {}

  void answer(Group queries, Rejected& /*rejected*/) {
    for (const Index q : queries) answer(q);
  }

  /// The number of columns that the fit at query q uses.
  [[nodiscard]] Index rank(Index q) {
    window_.cover(q, {}, Need::rank);
    return window_.rank();
  }

  /// The residuals at point q of a fit without one of its rows, whose centred responses come in.
  void leave_out(Index q, T weight, T* residuals) {
    const bool found = prepare(q, {q, weight});
    if (found) form_kernel(q, 0);
    const Index own = std::find(rows_.begin(), rows_.end(), q) - rows_.begin();
    for (Index r = 0; r < problem_.responses(); ++r) {
      T fitted = found ? value(r) : not_a_number<T>;
      if (own < rows_.size()) {  // the mean of the point moves away from the row
        fitted += kernel_[own].hi * (window_.weights().means(q, r) - residuals[r]) * weight /
                  window_.weight_at(q);
      }
      residuals[r] -= fitted;
    }
  }

 private:
  using Exact = DoubleDouble<T>;
  using Need = typename StiffWindow<T>::Need;

  LSQ_NOINLINE void answer(Index q) {
    if (!prepare(q, {})) return fill(out_.middle_rows(q, 1), not_a_number<T>);
    const Index k = problem_.responses();
    for (Index target = 0; target < problem_.targets(); ++target) {
      form_kernel(q, target);
      for (Index r = 0; r < k; ++r) out_(q, target * k + r) = value(r);
      if (problem_.request.variance) out_(q, problem_.values() + target) = variance();
      if (!basis_.is_determined()) mark_undetermined<T>(problem_, out_, q, target);
    }
    if (problem_.request.leverage) out_(q, problem_.outputs() - 1) = leverage(q);
  }

  /// Finds the points that matter and factorises their equations. False if there are none.
  bool prepare(Index q, typename StiffWindow<T>::LeftOut left_out) {
    window_.cover(q, left_out, Need::targets);
    if (window_.rank() == 0) return false;
    factorise();
    return true;
  }

  /// Forms M, and the LU factors of NᵀM. That is positive definite but for a scaling of its
  /// columns, so it needs no pivoting.
  void factorise() {
    const auto& pivots = basis_.pivots();
    const Index m = rows_.size(), rank = pivots.size();
    weighted_.reset(rank, m);
    lu_.reset(rank, rank);
    for (Index j = 0; j < rank; ++j) {
      const auto [column, pivot] = pivots[j];
      for (Index i = 0; i < m; ++i) {
        if (basis_.value(i, column).hi == 0) continue;
        const T ratio = window_.weight_ratio(i, pivot);
        const Exact entry = weighted_(j, i) = basis_.value(i, column) * Exact(ratio);
        for (Index c = 0; c < rank; ++c) {
          lu_(c, j) += basis_.value(i, pivots[c].column) * entry;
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
    const auto& pivots = basis_.pivots();
    const Index m = rows_.size(), rank = pivots.size();
    basis_.aim(q, target);
    z_.assign(pivots.size(), Exact(0));
    for (Index j = 0; j < rank; ++j) {
      z_[j] = basis_.target(pivots[j].column);
      for (Index c = 0; c < j; ++c) z_[j] -= lu_(j, c) * z_[c];
    }
    kernel_.assign(rows_.size(), Exact(0));
    for (Index j = rank - 1; j >= 0; --j) {
      for (Index c = j + 1; c < rank; ++c) z_[j] -= lu_(j, c) * z_[c];
      z_[j] = z_[j] / lu_(j, j);
      for (Index i = 0; i < m; ++i) kernel_[i] += weighted_(j, i) * z_[j];
    }
  }

  /// Σ lᵢ²/wᵢ.
  [[nodiscard]] T variance() const {
    const T* robustness = &window_.weights() == &problem_.point_weights
                              ? problem_.weights.point_robustness()
                              : nullptr;
    T total = 0;
    for (Index i = 0; i < rows_.size(); ++i) {
      total += kernel_[i].hi * (kernel_[i].hi / window_.weight_at(rows_[i])) *
               (robustness != nullptr ? robustness[rows_[i]] : 1);
    }
    return total;
  }

  [[nodiscard]] T value(Index response) const {
    Exact total(0);
    for (Index i = 0; i < rows_.size(); ++i) {
      total += kernel_[i] * Exact(window_.weights().means(rows_[i], response));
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
      if (window_.nearest().key > 0) {
        same = rows_[i] == window_.nearest().index;  // the row was moved onto its ties
      }
      if (same) return kernel_[i].hi / window_.weight_at(rows_[i]);
    }
    return not_a_number<T>;
  }

  const SortedProblem<T>& problem_;
  const Queries<T>& queries_;
  Outputs<T> out_;
  const SortedPoints<T>& points_;
  StiffWindow<T> window_;
  WindowBasis<T>& basis_;
  const List<Index>& rows_;
  List<Exact> z_, kernel_;
  RowMatrix<Exact> weighted_, lu_;  ///< Mᵀ, and the factors of NᵀM
};

}  // namespace lsq::detail::local
