// The automatic degree and width of a Gaussian local polynomial in one predictor. docs/maths.md
// states the rule.
#pragma once

#include <numbers>

#include "lsq/detail/sort.hpp"
#include "lsq/local/automatic/sketch.hpp"

namespace lsq::detail::local {

struct ChosenCurve {
  Index degree;
  WidthProfile width;
};

/// A step s on the ladder of widths stands for λ = 2⁻ˢ times that of a global fit.
class CurveSearch {
 public:
  /// There must be two points or more.
  CurveSearch(const LinePoints& points, Range degrees)
      : points_(points),
        tree_(points),
        degrees_(degrees),
        span_(points.x.back() - points.x[0]),
        count_(static_cast<double>(points.count())) {}

  [[nodiscard]] LSQ_COLD ChosenCurve best() {
    scan();
    refine();
    const Index column = best_.index % degrees_.size(), degree = degrees_.begin + column;
    WidthProfile width =
        widths(best_.key < unfit ? mean_step(best_.index / degrees_.size(), column) : 0);
    Sketch sketch(points_, tree_, width);
    widen(width, sketch, degree);
    return {degree, std::move(width)};
  }

 private:
  static constexpr Index stride = 3;   ///< steps that halve the width where rows are dense
  static constexpr Index steps = 600;  ///< enough for rows 1e30 times as close as they span
  static constexpr double widest = 4;  ///< in spans: a global fit, in effect
  static constexpr double close = 8;   ///< a score further above the best has no weight

  /// What a trial tells of narrower ones.
  struct Outlook {
    double score = unfit;
    double hidden = 0;  ///< about how far the score may fall if the residuals hold a finer curve
    bool exhausted = true;
  };

  /// Solves h²·Σ wⱼ/(1 + (xⱼ − x)²/h²)² = λ for ln h, by Newton's method.
  double log_width(double x, double log_lambda, double guess) {
    constexpr double opening = std::numbers::sqrt2 / 2, precision = 0.05;
    constexpr int most_steps = 100;
    for (int i = 0; i < most_steps; ++i) {
      const double h = std::exp(guess);
      double mass = 1 / unfit, core = 0;
      tree_.descend(
          [&](Index run) {
            return tree_[run].length < opening * std::max(h, std::abs(tree_.x(run).mean - x));
          },
          [&](Index run) {
            const double d = tree_.x(run).mean - x, q = h * h / (h * h + d * d);
            mass += tree_[run].weight * q * q;
            core += tree_[run].weight * q * q * q;
          });
      const double step = (log_lambda - 2 * guess - std::log(mass)) / (6 - 4 * core / mass);
      guess += std::clamp(step, -2.0, 2.0);
      if (std::abs(step) < precision) break;
    }
    return guess;
  }

  /// The first point beyond x, or the last.
  [[nodiscard]] Index point_after(double x) const {
    return std::upper_bound(points_.x.begin(), points_.x.end() - 1, x) - points_.x.begin();
  }

  /// A window must reach both sides of a gap that it lies in, and some distinct points.
  [[nodiscard]] double least_width(double x) const {
    constexpr double across = 0.5, of_distance = 0.35;
    constexpr Index reached = 3;
    const List<double>& at = points_.x;
    Index right = point_after(x), left = right - 1;
    const double depth = std::sqrt((x - at[left]) * (at[right] - x));
    double distance = 0;
    for (Index i = 0; i < std::min(reached, at.size()); ++i) {
      const bool leftwards = right == at.size() || (left >= 0 && x - at[left] < at[right] - x);
      distance = leftwards ? x - at[left--] : at[right++] - x;
    }
    return std::max(across * depth, of_distance * distance);
  }

  /// Knots halve the span until they are a width apart, or further from any row than from each
  /// other.
  WidthProfile widths(double step) {
    const double top = std::log(widest * span_),
                 log_lambda = 2 * top + std::log(tree_[0].weight) - step * std::numbers::ln2;
    const double guess = top - step * std::numbers::ln2 / stride;
    WidthProfile done, waiting;
    const auto add = [&](WidthProfile& to, double x, double near) {
      to.knots.push_back(x);
      const double h = std::exp(log_width(x, log_lambda, near));
      to.logs.push_back(std::log(std::hypot(h * h, std::pow(least_width(x), 2))) / 2);
    };
    add(done, points_.x[0], guess);
    add(waiting, points_.x.back(), guess);
    while (!waiting.knots.empty()) {
      const double low = done.knots.back(), high = waiting.knots.back(), length = high - low,
                   middle = low + length / 2;
      const double h = std::exp(std::min(done.logs.back(), waiting.logs.back()));
      if ((length > h || length > span_ / 5) && low < middle && middle < high &&
          has_point_within(middle, std::numbers::pi * length)) {
        add(waiting, middle, (done.logs.back() + waiting.logs.back()) / 2);
        continue;
      }
      done.knots.push_back(high);
      done.logs.push_back(waiting.logs.back());
      waiting.knots.resize(waiting.knots.size() - 1);
      waiting.logs.resize(waiting.knots.size());
    }
    return done;
  }

  [[nodiscard]] bool has_point_within(double x, double distance) const {
    const double* next = std::lower_bound(points_.x.begin(), points_.x.end(), x - distance);
    return next != points_.x.end() && *next <= x + distance;
  }

  /// Widens each window in which the curve would be less sure than one row is or, in a gap, much
  /// less sure than at its ends. Returns whether the curve is then tolerably sure everywhere.
  bool widen(WidthProfile& width, Sketch& sketch, Index degree) const {
    constexpr double strictest = 0.25, usual = 1.2, tolerated = 4;  // in variances of a row
    constexpr double of_ends = 2, growth = 0.1;                     // the latter in ln h
    const WidthProfile given = width;
    const auto variance_at = [&](double x) { return sketch.variance(x, given(x), degree); };
    const double top = std::log(widest * span_);
    bool sure = true;
    for (Index i = 0; i < width.knots.size(); ++i) {
      const double x = width.knots[i];
      double found = variance_at(x);
      if (found <= strictest) continue;
      const Index right = point_after(x);
      const double ends =
          std::max(variance_at(points_.x[right - 1]), variance_at(points_.x[right]));
      const double wanted = std::clamp(of_ends * ends, strictest, usual);
      while (found > wanted && width.logs[i] < top) {
        width.logs[i] += found > tolerated ? 2 * growth : growth;
        found = sketch.variance(x, std::exp(width.logs[i]), degree);
      }
      sure = sure && found <= tolerated;
    }
    return sure;
  }

  /// The lesser of the scores for independent noise and for noise that follows the point before.
  [[nodiscard]] double misfit_of(const Sketch::Residuals& residuals, double within) const {
    constexpr double price_of_rho = 2;  // as of any parameter, in AIC
    const double n = points_.rows, plain = misfit(residuals.squares + within, n);
    if (count_ < fewest_to_relate) return plain;
    const double found = residuals.correlation(), rho = std::clamp(found, 0.0, highest_correlation);
    const double whitened = residuals.squares * (1 + rho * (rho - 2 * found));
    return std::min(plain, misfit(whitened + within, n) + price_of_rho - std::log1p(-rho * rho));
  }

  LSQ_COLD Outlook attempt(Index step) {
    constexpr double least_left = 0.2;  // of the trace that interpolates
    const WidthProfile base = widths(static_cast<double>(step));
    Sketch sketch(points_, tree_, base);
    const auto responses = static_cast<double>(points_.y.cols);
    Outlook outlook;
    while (scores_.size() < (step + 1) * degrees_.size()) scores_.push_back(2 * unfit);
    for (Index column = 0; column < degrees_.size(); ++column) {
      const Index degree = degrees_.begin + column, slot = step * degrees_.size() + column;
      WidthProfile width = base;
      const bool sure = widen(width, sketch, degree) || column == 0;
      const auto [trace, by_noise] = sketch.smooth(width, degree);
      double score = price_of_trace(trace, points_.rows) * std::max(1.0, by_noise / trace),
             hidden = 0;
      for (Index r = 0; r < points_.y.cols; ++r) {
        const Sketch::Residuals residuals = sketch.residuals(r);
        score += misfit_of(residuals, points_.within[r]) / responses;
        hidden -= count_ * std::log(std::clamp(1 - residuals.correlation(), 1 / unfit, 1.0));
      }
      scores_[slot] = sure && score < unfit / 2 ? score : unfit;
      if (scores_[slot] < best_.key) best_ = {scores_[slot], slot};
      outlook.exhausted = outlook.exhausted && (trace > count_ - least_left || score >= unfit / 2);
      if (scores_[slot] <= outlook.score)
        outlook.score = scores_[slot], outlook.hidden = hidden / responses;
    }
    outlook.exhausted = outlook.exhausted || is_at_floor(base);
    return outlook;
  }

  /// Whether no window can get much narrower.
  [[nodiscard]] bool is_at_floor(const WidthProfile& width) const {
    constexpr double nearly = 1.05;
    for (Index i = 0; i < width.knots.size(); ++i) {
      if (std::exp(width.logs[i]) > nearly * least_width(width.knots[i])) return false;
    }
    return true;
  }

  /// Goes down in strides, until the score has risen by more than the residuals could give back.
  void scan() {
    for (Index step = 0; step < steps; step += stride) {
      const Outlook outlook = attempt(step);
      if (outlook.exhausted) return;
      if (outlook.score < unfit && outlook.score - outlook.hidden > best_.key + 2 * close) return;
    }
  }

  /// Fills in the strides beside each valley that may come close to the best.
  void refine() {
    const Index last = scores_.size() / degrees_.size() - 1;
    for (Index step = 0; step < last; step += stride) {
      bool promising = false;
      for (Index column = 0; column < degrees_.size(); ++column) {
        for (const Index end : {step, step + stride}) {
          const double here = score(end, column),
                       wider = score(std::max<Index>(end - stride, 0), column),
                       narrower = score(std::min(end + stride, last), column);
          // A parabola's floor lies under its lowest sample by at most a quarter of the higher
          // wall.
          const double depth =
              here <= std::min(wider, narrower) ? (std::max(wider, narrower) - here) / 4 : 0;
          promising = promising || (here < unfit && here - depth < best_.key + close);
        }
      }
      for (Index i = 1; i < stride && promising; ++i) attempt(step + i);
    }
  }

  [[nodiscard]] double score(Index step, Index column) const {
    return scores_[step * degrees_.size() + column];
  }

  /// The mean of the steps in the best one's valley, under weights exp(−score).
  [[nodiscard]] double mean_step(Index best, Index column) const {
    double total = 1, sum = static_cast<double>(best);
    for (const Index way : {-1, 1}) {
      for (Index step = best + way; step >= 0 && step * degrees_.size() < scores_.size();
           step += way) {
        const double excess = score(step, column) - best_.key;
        if (excess > close) break;
        const double weight = std::exp(-excess);
        total += weight;
        sum += weight * static_cast<double>(step);
      }
    }
    return sum / total;
  }

  const LinePoints& points_;
  RunTree tree_;
  Range degrees_;
  double span_, count_;
  List<double> scores_;  ///< for each step, one for each degree
  Keyed<double> best_{unfit, 0};
};

}  // namespace lsq::detail::local
