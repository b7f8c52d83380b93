// What the fit at the data says about itself: leverages, residual sums and the selection scores.
#pragma once

#include "lsq/local/smoother.hpp"

namespace lsq::detail::local {

/// Sums of squares are in the solver's weights, and in units of each response's spread.
template <class T>
class Scores {
 public:
  Vector<T> leverage;  ///< Lᵢᵢ, where fitted = L·y
  T trace = 0;
  T observations = 0;
  List<T> rss;

  explicit Scores(const Smoother<T>& smoother)
      : leverage(smoother.weights().training.rows()),
        rss(smoother.weights().responses.size()),
        smoother_(smoother),
        weights_(smoother.weights()),
        training_(weights_.training),
        fitted_(smoother.at_rows({.leverage = true})) {
    for (Index i = 0; i < training_.rows(); ++i) {
      leverage[i] = weights_[i] > 0 ? weights_[i] * fitted_(i, rss.size()) : 0;
      trace += leverage[i];
      observations += weights_[i] > 0 ? 1 : 0;
    }
    for (Index r = 0; r < rss.size(); ++r) {
      T total = 0;
      for (Index i = 0; i < training_.rows(); ++i) {
        total += weights_[i] > 0 ? squared(i, r, centred(i, r) - fitted_(i, r)) : 0;
      }
      rss[r] = total;
    }
  }

  /// NaN where the formula has no value.
  [[nodiscard]] T score(Criterion criterion, Index r) const {
    const T n = observations, t = trace;
    if (criterion == Criterion::loo_cv) return press_.get([&] { return leave_one_out(); })[r] / n;
    if (criterion == Criterion::gcv) {
      return t < n ? n * rss[r] / ((n - t) * (n - t)) : not_a_number<T>;
    }
    if (t < n - 2) return rss[r] / n * std::exp(1 + 2 * (t + 1) / (n - t - 2));  // e^AICc
    return not_a_number<T>;
  }

 private:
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
    List<T> press(rss.size()), residuals(rss.size());
    const auto dominates = [&](Index row) { return leverage[row] > highest_leverage; };
    bool any = false;
    for (Index i = 0; i < training_.rows(); ++i) {
      any = any || dominates(i);
      for (Index r = 0; r < press.size() && weights_[i] > 0 && !dominates(i); ++r) {
        press[r] += squared(i, r, (centred(i, r) - fitted_(i, r)) / (1 - leverage[i]));
      }
    }
    if (!any) return press;
    const Job<T> job = smoother_.point_job({});
    const SortedPoints<T>& points = training_.points();
    StiffSolver<T> stiff(job);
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
  Answers<T> fitted_;
  Lazy<List<T>> press_;
};

}  // namespace lsq::detail::local
