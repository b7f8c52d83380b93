// Points on a line, summarised at every scale, so that a trial width costs time in proportion to
// the number of windows and not to the number of rows.
#pragma once

#include "lsq/local/automatic/line_points.hpp"

namespace lsq::detail::local {

/// A binary tree of runs of consecutive points. Its lowest levels are made when they are asked for.
class RunTree {
 public:
  /// Of one variable v over a run.
  struct Moments {
    double mean = 0;
    double squares = 0, cross = 0;  ///< Σw(v − mean)², and the same with x for one factor
    double step_squares = 0, step_cross = 0;  ///< the same for the steps from point to point
  };
  struct Run {
    Range points;
    double weight = 0, length = 0;
    Index left = 0, right = 0;  ///< its halves, or 0
  };

  explicit RunTree(const LinePoints& points) : points_(points), variables_(points.y.cols + 1) {
    add({0, points.count()});
  }

  [[nodiscard]] const Run& operator[](Index run) const { return runs_[run]; }
  [[nodiscard]] const Moments& x(Index run) const { return moments_[run * variables_]; }
  [[nodiscard]] const Moments& y(Index run, Index r) const {
    return moments_[run * variables_ + 1 + r];
  }

  /// Calls visit(run) from left to right, for the longest runs that are short_enough(run).
  template <class Test, class Visit>
  void descend(const Test& short_enough, const Visit& visit, Index run = 0) {
    if (runs_[run].points.size() == 1 || short_enough(run)) return visit(run);
    if (runs_[run].left == 0) halve(run);
    descend(short_enough, visit, runs_[run].left);
    descend(short_enough, visit, runs_[run].right);
  }

 private:
  [[nodiscard]] const double* values(Index v) const {
    return v == 0 ? points_.x.data() : points_.y.col(v - 1);
  }

  Index add(Range points) {
    constexpr Index first_runs = 256;
    const Index run = runs_.size();
    runs_.push_back({points, 0, points_.x[points.end - 1] - points_.x[points.begin]});
    moments_.resize(moments_.size() + variables_);
    if (points.size() > std::max(first_runs, points_.count() / first_runs / 8) / 4) {
      halve(run);
      merge_halves(run);
    } else {
      sum_points(run);
    }
    return run;
  }

  /// Cuts just off the middle, so that rounding does not decide the side of a point on a grid.
  /// Neither half gets under a 16th of the points, which bounds the depth.
  void halve(Index run) {
    constexpr double middle = 0.5001234;
    const auto [begin, end] = runs_[run].points;
    const double* at = points_.x.data();
    const Index least = std::max<Index>((end - begin) / 16, 1);
    const Index cut = std::upper_bound(at + begin + least, at + end - least,
                                       at[begin] + middle * runs_[run].length) -
                      at;
    const Index left = add({begin, cut}), right = add({cut, end});
    runs_[run].left = left;
    runs_[run].right = right;
  }

  void sum_points(Index run) {
    const auto [begin, end] = runs_[run].points;
    const double *at = points_.x.data(), *w = points_.w.data();
    for (Index v = 0; v < variables_; ++v) {
      const double* value = values(v);
      double weight = 0, total = 0;
      for (Index j = begin; j < end; ++j) weight += w[j], total += w[j] * (value[j] - value[begin]);
      Moments sums{value[begin] + total / weight};
      const double centre = v == 0 ? sums.mean : x(run).mean;
      for (Index j = begin; j < end; ++j) {
        const double offset = value[j] - sums.mean;
        sums.squares += w[j] * offset * offset;
        sums.cross += w[j] * offset * (at[j] - centre);
        if (j > begin) add_step(sums, value, j);
      }
      runs_[run].weight = weight;
      moments_[run * variables_ + v] = sums;
    }
  }

  void add_step(Moments& sums, const double* value, Index j) const {
    const double step = value[j] - value[j - 1], weighted = points_.step_weight(j) * step;
    sums.step_squares += weighted * step;
    sums.step_cross += weighted * (points_.x[j] - points_.x[j - 1]);
  }

  void merge_halves(Index run) {
    const Index left = runs_[run].left, right = runs_[run].right;
    runs_[run].weight = runs_[left].weight + runs_[right].weight;
    const double share = runs_[right].weight / runs_[run].weight, pair = share * runs_[left].weight;
    for (Index v = 0; v < variables_; ++v) {
      const Moments &a = moments_[left * variables_ + v], &b = moments_[right * variables_ + v];
      const double apart = b.mean - a.mean;
      Moments sums{a.mean + share * apart, a.squares + b.squares + pair * apart * apart,
                   a.cross + b.cross + pair * apart * (x(right).mean - x(left).mean),
                   a.step_squares + b.step_squares, a.step_cross + b.step_cross};
      add_step(sums, values(v), runs_[right].points.begin);
      moments_[run * variables_ + v] = sums;
    }
  }

  const LinePoints& points_;
  Index variables_;
  List<Run> runs_;
  List<Moments> moments_;
};

}  // namespace lsq::detail::local
