// The local R² of Fotheringham, Brunsdon and Charlton: 1 − Σwⱼ(yⱼ − fittedⱼ)² / Σwⱼ(yⱼ − ȳ)², with
// the weights w of a row's window and the mean ȳ under them.
#pragma once

#include "lsq/local/fit_state.hpp"

namespace lsq::detail::local {

/// For one response of a smoother. The sums are taken about each window's own mean, as kernel means
/// of y and y² would cancel where y is level.
template <class T>
class LocalRSquared {
 public:
  LocalRSquared(const Smoother<T>& smoother, Index response, const T* fitted)
      : problem_(smoother.sorted_problem({})),
        points_(problem_.points),
        queries_(smoother.points_as_queries()),
        means_(problem_.point_weights.means.col(response)),
        spread_(problem_.weights.spread(response)),
        within_(points_.count(), 0),
        rss_(points_.count(), 0) {
    const Weights<T>& weights = problem_.weights;
    for (Index i = 0; i < points_.rows(); ++i) {
      const Index row = points_.order()[i], point = points_.point(i);
      if (weights[row] == 0) continue;
      const T y = weights.y(response)[row] - weights.centre(response);
      within_[point] += weights[row] * square(y - means_[point]);
      rss_[point] += weights[row] * square(y - fitted[row]);
    }
  }

  /// NaN where y does not vary in the window.
  T at(Index point) {
    constexpr T level = T(1e-10);  // of the spread: the error that a fitted value may have
    weigh_window(point);
    const T* weights = problem_.point_weights.weights.data;
    T total = 0, shift = 0, rss = 0, tss = 0;
    for_window([&](Index j, T kernel) {
      total += kernel * weights[j];
      shift += kernel * weights[j] * (means_[j] - means_[point]);
    });
    for_window([&](Index j, T kernel) {
      rss += kernel * rss_[j];
      tss += kernel * (within_[j] + weights[j] * square(means_[j] - means_[point] - shift / total));
    });
    return total > 0 && tss > level * level * total ? 1 - rss / tss : not_a_number<T>;
  }

 private:
  [[nodiscard]] T square(T difference) const {
    return (difference / spread_) * (difference / spread_);
  }

  void weigh_window(Index point) {
    const T radius = queries_.radius(point);
    const T cutoff = problem_.kernel.cutoff(0, problem_.truncation_exponent(Effort::retry));
    points_.enclose(queries_, {&point, 1}, box_);
    const Index size = round_up(points_.near(box_, radius * cutoff, runs_), max_lanes);
    kernel_.assign(size + max_lanes, 0);
    vectorised<SquaresLoop, T>(points_, runs_, box_, kernel_.data());
    points_.arcs().of_squares(kernel_.data(), size, 1);
    if (radius == 0) {  // all the neighbours are ties
      for (T& entry : kernel_) entry = entry == 0 ? 1 : 0;
      return;
    }
    for (T& entry : kernel_) entry *= 1 / (radius * radius);
    problem_.kernel.weigh(kernel_.data(), size, true);
  }

  void for_window(const auto& use) const {
    const T* kernel = kernel_.data();
    for (const Range& run : runs_) {
      for (Index j = run.begin; j < run.end; ++j, ++kernel) {
        if (*kernel > 0) use(j, *kernel);
      }
    }
  }

  SortedProblem<T> problem_;
  const SortedPoints<T>& points_;
  Queries<T> queries_;
  const T* means_;
  T spread_;
  List<T> within_, rss_;  ///< of the rows of each point, about their mean and about the fit
  List<T> kernel_;
  List<Interval<T>> box_;
  List<Range> runs_;
};

/// A row that was left out has NaN.
template <class T>
void local_r_squared_of(const LocalFitState<T>& fit, MatrixView<T> out) {
  const SortedPoints<T>& points = fit.training.points();
  fill(out, not_a_number<T>);
  for (Index part = 0; part < fit.smoothers.count(); ++part) {
    const Smoother<T>& smoother = fit.smoothers[part];
    const SharedMatrix<T> fitted = at_rows(smoother);
    for (Index r = 0; r < fitted.cols; ++r) {
      LocalRSquared<T> r_squared(smoother, r, fitted.col(r));
      T value = 0;
      for (Index i = 0; i < points.rows(); ++i) {
        if (i == 0 || points.point(i) != points.point(i - 1)) value = r_squared.at(points.point(i));
        out(fit.training.given_row(points.order()[i]), part + r) = value;
      }
    }
  }
}
LSQ_ENTRY_POINT(local_r_squared_of<double>);

}  // namespace lsq::detail::local
