// The automatic degree and width of a Gaussian local polynomial in one predictor. docs/maths.md
// states the rule.
#pragma once

#include "lsq/detail/sort.hpp"
#include "lsq/local/automatic/width_ladder.hpp"

namespace lsq::detail::local {

struct ChosenCurve {
  Index degree;
  WidthProfile width;
  double score;
};

/// The best degree, and step on one ladder.
class CurveSearch {
 public:
  CurveSearch(const LinePoints& points, RunTree& tree, Range degrees, double power)
      : points_(points),
        tree_(tree),
        ladder_(points, tree, power),
        degrees_(degrees),
        count_(static_cast<double>(points.count())) {}

  [[nodiscard]] LSQ_COLD ChosenCurve best() {
    scan();
    refine();
    const Index column = best_.index % degrees_.size(), degree = degrees_.begin + column;
    WidthProfile width =
        ladder_.widths(best_.key < unfit ? mean_step(best_.index / degrees_.size(), column) : 0);
    Sketch sketch(points_, tree_, width);
    ladder_.widen(width, sketch, degree);
    return {degree, std::move(width), best_.key};
  }

 private:
  static constexpr Index stride = WidthLadder::stride;
  static constexpr Index steps = 600;  ///< enough for rows 1e30 times as close as they span
  static constexpr double close = 8;   ///< a score further above the best has no weight

  /// What a trial tells of narrower ones.
  struct Outlook {
    double score = unfit;
    double hidden = 0;  ///< about how far the score may fall if the residuals hold a finer curve
    bool exhausted = true;
  };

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
    constexpr double least_left = 0.2;    // of the trace that interpolates
    constexpr double most_for_noise = 3;  // a step in the curve looks like far more noise
    const WidthProfile base = ladder_.widths(static_cast<double>(step));
    Sketch sketch(points_, tree_, base);
    const auto responses = static_cast<double>(points_.y.cols);
    Outlook outlook;
    while (scores_.size() < (step + 1) * degrees_.size()) scores_.push_back(2 * unfit);
    for (Index column = 0; column < degrees_.size(); ++column) {
      const Index degree = degrees_.begin + column, slot = step * degrees_.size() + column;
      WidthProfile width = base;
      const bool sure = ladder_.widen(width, sketch, degree) || column == 0;
      const auto [trace, by_noise] = sketch.smooth(width, degree);
      double score = price_of_trace(trace, points_.rows) *
                     std::clamp(by_noise / trace, 1.0, most_for_noise),
             hidden = 0;
      for (Index r = 0; r < points_.y.cols; ++r) {
        const Sketch::Residuals residuals = sketch.residuals(r);
        score += misfit_of(residuals, points_.within[r]) / responses;
        hidden -= count_ * std::log(std::clamp(1 - residuals.correlation(), 1 / unfit, 1.0));
      }
      scores_[slot] = sure && score < unfit / 2 ? score : unfit;
      if (scores_[slot] < best_.key) best_ = {scores_[slot], slot};
      outlook.exhausted = outlook.exhausted && (trace > count_ - least_left || score >= unfit / 2);
      if (scores_[slot] <= outlook.score) {
        outlook.score = scores_[slot], outlook.hidden = hidden / responses;
      }
    }
    outlook.exhausted = outlook.exhausted || ladder_.is_at_floor(base);
    return outlook;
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
  RunTree& tree_;
  WidthLadder ladder_;
  Range degrees_;
  double count_;
  List<double> scores_;  ///< for each step, one for each degree
  Keyed<double> best_{unfit, 0};
};

/// There must be two points or more. Where x is as skewed as on a logarithmic scale, widths that
/// are nearly those of nearest neighbours are tried too, and taken if they are clearly better.
LSQ_COLD inline ChosenCurve best_curve(const LinePoints& points, Range degrees) {
  constexpr double usual_power = 2, skewed_power = 0.25;
  const double clearly = 6 + points.rows / 10;  // beyond chance, and a tenth of the rss
  constexpr double skewed = 7.5;  // the span over that of the middle half: 2 if even, 5 if normal
  RunTree tree(points);
  ChosenCurve usual = CurveSearch(points, tree, degrees, usual_power).best();
  const Index quarter = points.count() / 4;
  if (tree[0].length < skewed * (points.x[points.count() - 1 - quarter] - points.x[quarter])) {
    return usual;
  }
  ChosenCurve other = CurveSearch(points, tree, degrees, skewed_power).best();
  return other.score < usual.score - clearly ? std::move(other) : std::move(usual);
}

}  // namespace lsq::detail::local
