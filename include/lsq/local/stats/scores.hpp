// What the fit at the data says about itself: leverages, residual sums and the selection scores.
#pragma once

#include "lsq/local/cascade.hpp"

namespace lsq::detail::local {

/// Sums of squares are in the solver's weights, and in units of each response's spread.
template <class T>
class Scores {
 public:
  explicit Scores(const Smoother<T>& smoother)
      : smoother_(smoother),
        weights_(smoother.weights()),
        training_(weights_.training),
        fitted_(at_rows(smoother, {.leverage = true})) {
    for (Index i = 0; i < training_.rows(); ++i) {
      trace_ += leverage(i);
      observations_ += weights_[i] > 0 ? 1 : 0;
    }
    for (Index r = 0; r < responses(); ++r) {
      T total = 0;
      for (Index i = 0; i < training_.rows(); ++i) {
        total += weights_[i] > 0 ? squared(i, r, centred(i, r) - fitted_(i, r)) : 0;
      }
      rss_.push_back(total);
    }
  }

  /// Lᵢᵢ, where fitted = L·y.
  [[nodiscard]] T leverage(Index i) const {
    return weights_[i] > 0 ? weights_[i] * fitted_(i, responses()) : 0;
  }
  [[nodiscard]] T trace() const { return trace_; }
  [[nodiscard]] T observations() const { return observations_; }
  [[nodiscard]] T rss(Index r) const { return rss_[r]; }

  /// NaN where the formula has no value.
  [[nodiscard]] T score(Criterion criterion, Index r) const {
    const T n = observations_, t = trace_;
    if (criterion == Criterion::loo_cv) return press_.get([&] { return leave_one_out(); })[r] / n;
    if (criterion == Criterion::gcv) {
      return t < n ? n * rss_[r] / ((n - t) * (n - t)) : not_a_number<T>;
    }
    if (t < n - 2) return rss_[r] / n * std::exp(1 + 2 * (t + 1) / (n - t - 2));  // e^AICc
    return not_a_number<T>;
  }

 private:
  [[nodiscard]] Index responses() const { return fitted_.cols - 1; }

  [[nodiscard]] T centred(Index row, Index r) const {
    return weights_.y(r)[row] - weights_.centre(r);
  }

  [[nodiscard]] T squared(Index row, Index r, T residual) const {
    const T relative = residual / weights_.spread(r);
    return weights_[row] * relative * relative;
  }

  /// Without row i its residual is rᵢ/(1 − Lᵢᵢ). Where that cancels, the row is really left out.
  [[nodiscard]] List<T> leave_one_out() const {
    constexpr T highest_leverage = T(0.999);
    List<T> press(responses(), 0), residuals(responses());
    const auto dominates = [&](Index row) { return leverage(row) > highest_leverage; };
    bool any = false;
    for (Index i = 0; i < training_.rows(); ++i) {
      any = any || dominates(i);
      for (Index r = 0; r < press.size() && weights_[i] > 0 && !dominates(i); ++r) {
        press[r] += squared(i, r, (centred(i, r) - fitted_(i, r)) / (1 - leverage(i)));
      }
    }
    if (!any) return press;
    const SortedProblem<T> problem = smoother_.sorted_problem({});
    const Queries<T> queries = smoother_.points_as_queries();
    const SortedPoints<T>& points = problem.points;
    StiffSolver<T> stiff(problem, queries);
    for (Index i = 0; i < training_.rows(); ++i) {
      const Index row = points.order()[i];
      if (!dominates(row)) continue;
      for (Index r = 0; r < press.size(); ++r) residuals[r] = centred(row, r);
      stiff.leave_out(points.point(i), weights_[row], residuals.data());
      for (Index r = 0; r < press.size(); ++r) press[r] += squared(row, r, residuals[r]);
    }
    return press;
  }

  const Smoother<T>& smoother_;
  const Weights<T>& weights_;
  const TrainingData<T>& training_;
  Columns<T> fitted_;  ///< and then the leverage per unit of weight
  T trace_ = 0;
  T observations_ = 0;
  List<T> rss_;
  Lazy<List<T>> press_;
};

}  // namespace lsq::detail::local
