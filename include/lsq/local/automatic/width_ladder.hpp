// The widths that the search for a curve tries. Each grows where rows are sparse.
#pragma once

#include <numbers>

#include "lsq/local/automatic/sketch.hpp"

namespace lsq::detail::local {

/// At x, the width h solves hᵖ·Σ wⱼ/(1 + (xⱼ − x)²/h²)² = λ, so it falls as the density of the rows
/// to the power 1/(1 + p). Step 0 is a global fit, and each step lowers λ by one factor.
class WidthLadder {
 public:
  static constexpr Index stride = 3;  ///< steps that halve the width where rows are dense

  WidthLadder(const LinePoints& points, RunTree& tree, double power)
      : points_(points), tree_(tree), power_(power), top_(std::log(widest * tree[0].length)) {}

  /// Knots halve the span until they are a width apart, or far from any row.
  [[nodiscard]] WidthProfile widths(double step) const {
    constexpr double longest = 0.2, far = std::numbers::pi;  // in spans, and in pieces
    const double fall = step * std::numbers::ln2 / stride,
                 log_lambda = power_ * top_ + std::log(tree_[0].weight) - (1 + power_) * fall;
    WidthProfile done, waiting;
    const auto add = [&](WidthProfile& to, double x, double guess) {
      to.knots.push_back(x);
      to.logs.push_back(log_width(x, log_lambda, guess));
    };
    add(done, points_.x[0], top_ - fall);
    add(waiting, points_.x.back(), top_ - fall);
    while (!waiting.knots.empty()) {
      const double low = done.knots.back(), high = waiting.knots.back(), length = high - low,
                   middle = low + length / 2;
      const double h = std::exp(std::min(done.logs.back(), waiting.logs.back()));
      if (length > std::min(h, longest * tree_[0].length) && low < middle && middle < high &&
          has_point_within(middle, far * length)) {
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

  /// Widens each window in which the curve would be less sure than one row is or, in a gap, would
  /// be much less sure than at its ends or swing beyond the data. Returns whether what is left of
  /// that is tolerable.
  bool widen(WidthProfile& width, Sketch& sketch, Index degree) const {
    constexpr double strictest = 0.25, usual = 1.2, tolerated = 4;  // in variances of a row
    constexpr double usual_swing = 0.1, tolerated_swing = 0.2;      // in ranges of y
    constexpr double of_ends = 2, growth = 0.1;                     // the latter in ln h
    const WidthProfile given = width;
    const auto variance_at = [&](double x) { return sketch.variance(x, given(x), degree); };
    bool sure = true;
    for (Index i = 0; i < width.knots.size(); ++i) {
      const double x = width.knots[i];
      const Index right = point_after(x);
      const double before = points_.x[right - 1], after = points_.x[right];
      const bool in_gap = before < x && x < after && 2 * (after - before) > std::exp(given.logs[i]);
      double variance = 0, swing = 0;
      const auto look = [&] {
        variance = sketch.variance(x, std::exp(width.logs[i]), degree);
        swing = in_gap ? sketch.swing(x, std::exp(width.logs[i]), degree) : 0;
      };
      look();
      const double ends =
                       variance > strictest ? std::max(variance_at(before), variance_at(after)) : 0,
                   wanted = std::clamp(of_ends * ends, strictest, usual);
      for (; (variance > wanted || swing > usual_swing) && width.logs[i] < top_; look()) {
        width.logs[i] += variance > tolerated ? 2 * growth : growth;
      }
      sure = sure && variance <= tolerated && swing <= tolerated_swing;
    }
    return sure;
  }

  /// Whether no window can get much narrower.
  [[nodiscard]] bool is_at_floor(const WidthProfile& width) const {
    constexpr double nearly = 1.05;
    for (Index i = 0; i < width.knots.size(); ++i) {
      if (std::exp(width.logs[i]) > nearly * least_width(width.knots[i])) return false;
    }
    return true;
  }

 private:
  static constexpr double widest = 4;  ///< in spans: a global fit, in effect

  /// By Newton's method on ln h, with distant runs taken as points. The floor is joined smoothly.
  [[nodiscard]] double log_width(double x, double log_lambda, double guess) const {
    constexpr double opening = std::numbers::sqrt2 / 2, precision = 0.05, negligible = 2;
    constexpr int most_steps = 100;
    const double floor = std::log(least_width(x));
    double longest = 2, last = 0;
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
      const double step =
          (log_lambda - power_ * guess - std::log(mass)) / (power_ + 4 - 4 * core / mass);
      if (step * last < 0) longest /= 2;
      last = std::clamp(step, -longest, longest);
      guess += last;
      if (std::abs(last) < precision || (last < 0 && guess < floor - negligible)) break;
    }
    return std::max(guess, floor) + std::log1p(std::exp(-4 * std::abs(guess - floor))) / 4;
  }

  /// A window must reach both sides of a gap that it lies in, and three distinct points.
  [[nodiscard]] double least_width(double x) const {
    constexpr double of_depth = 0.5, of_distance = 0.35;
    constexpr Index reached = 3;
    const List<double>& at = points_.x;
    Index right = point_after(x), left = right - 1;
    const double depth = std::sqrt((x - at[left]) * (at[right] - x));
    double distance = 0;
    for (Index i = 0; i < std::min(reached, at.size()); ++i) {
      const bool leftwards = right == at.size() || (left >= 0 && x - at[left] < at[right] - x);
      distance = leftwards ? x - at[left--] : at[right++] - x;
    }
    return std::max(of_depth * depth, of_distance * distance);
  }

  /// The first point beyond x, or the last.
  [[nodiscard]] Index point_after(double x) const {
    return std::upper_bound(points_.x.begin(), points_.x.end() - 1, x) - points_.x.begin();
  }

  [[nodiscard]] bool has_point_within(double x, double distance) const {
    const Index next = point_after(x);
    return std::min(x - points_.x[next - 1], points_.x[next] - x) <= distance;
  }

  const LinePoints& points_;
  RunTree& tree_;
  double power_, top_;
};

}  // namespace lsq::detail::local
