// The search for the bandwidth with the least score.
//
// A score often has several minima. So it is scanned on a geometric grid, from a global fit down
// to interpolation, and every valley that comes near the best is then followed to its floor.
#pragma once

#include "lsq/local/stats/scores.hpp"

namespace lsq {
namespace detail::local {

template <class T>
class BandwidthSearch {
 public:
  BandwidthSearch(std::shared_ptr<const Weights<T>> weights, const KernelFunction<T>& kernel,
                  const BandwidthSpec& spec)
      : weights_(std::move(weights)),
        training_(weights_->training),
        kernel_(kernel),
        criterion_(spec.criterion),
        counting_(spec.kind == BandwidthSpec::Kind::neighbours) {}

  [[nodiscard]] LSQ_COLD Radius<T> best() {
    scan();
    constexpr T deepest = T(0.3);  // how far a floor may lie below its steps, in log score
    constexpr int most_valleys = 4;
    List<Keyed<T>> valleys;
    for (Index i = 1; i + 1 < grid_.size(); ++i) {
      const T score = grid_[i].score;
      if (score < grid_[i - 1].score - noise && score <= grid_[i + 1].score) {
        valleys.push_back({score, i});
      }
    }
    List<Keyed<T>> spare = valleys;
    sort_by_key(valleys.data(), spare.data(), valleys.size());
    for (Index v = 0; v < std::min<Index>(valleys.size(), most_valleys); ++v) {
      const Index i = valleys[v].index;
      const T walls = std::max(grid_[i - 1].score, grid_[i + 1].score) - grid_[i].score;
      if (grid_[i].score - std::min(walls, deepest) > best_.score) continue;
      counting_ && !is_costly() ? refine_integer(grid_[i + 1].size, grid_[i - 1].size)
                                : brent_minimize(grid_[i + 1], grid_[i], grid_[i - 1]);
    }
    return reach(best_.size);
  }

 private:
  /// Differences of log score that rounding may cause. The wider bandwidth wins such a tie.
  static constexpr T noise = T(1e-13);
  static constexpr T undefined = T(1e30);
  static constexpr T exact = T(1e-22);  ///< a score below this is rounding error

  struct Trial {
    T size = 0;               ///< the log of the radius, or the number of neighbours
    T score = 2 * undefined;  ///< the mean log score of the responses
    T trace = 0;
    T floor = 0;  ///< the score without its penalty, which only rises in wider windows
  };

  [[nodiscard]] Radius<T> reach(T size) const {
    return counting_ ? Radius<T>{1, static_cast<Index>(size)} : Radius<T>{std::exp(size), 0};
  }

  LSQ_COLD Trial attempt(T size) {
    const Trial trial = trial_of(size);
    if (trial.score < best_.score - noise) best_ = trial;
    return trial;
  }

  LSQ_COLD Trial trial_of(T size) {
    for (const Trial& known : trials_) {
      if (known.size == size) return known;
    }
    const Smoother<T> smoother(weights_, kernel_, reach(size));
    const Scores<T> scores(smoother);
    Trial trial{size, 0, scores.trace()};
    // Without a degree of freedom left, the residuals are rounding errors too.
    const bool defined =
        criterion_ == Criterion::loo_cv || scores.observations() - scores.trace() >= T(0.5);
    for (Index r = 0; r < weights_->responses.size() && trial.score < undefined; ++r) {
      const T score = scores.score(criterion_, r);
      trial.score = defined && is_finite(score) ? trial.score + std::log(std::max(score, exact)) /
                                                                    T(weights_->responses.size())
                                                : undefined;
      const T mean_square = std::max(scores.rss(r) / scores.observations(), exact);
      trial.floor += (std::log(mean_square) + (criterion_ == Criterion::aicc ? 1 : 0)) /
                     T(weights_->responses.size());
    }
    trials_.push_back(trial);
    return trial;
  }

  LSQ_COLD void scan() {
    // A compact kernel's score has a kink wherever a row enters a window, which shows in few rows.
    constexpr Index few_rows = 400;
    const bool few = training_.rows() <= few_rows, rough = few && (counting_ || !kernel_.decays());
    const T steps_an_octave = rough ? 16 : (kernel_.decays() && !few) || is_costly() ? 2 : 4;
    const T step = std::numbers::ln2_v<T> / steps_an_octave;
    constexpr T widest = 8, global = 128, narrowest = T(1e-15);  // in spans of the data
    const T top =
        counting_ ? most_neighbours(step) : std::log(widest * std::sqrt(T(training_.axes.size())));
    const T bottom = counting_ ? 2 : std::log(narrowest);
    if (!counting_) grid_.push_back(attempt(top + std::log(global)));  // a global fit, in effect
    for (T size = top; size >= bottom || grid_.empty();) {
      grid_.push_back(attempt(size));
      while (skip_ahead(size)) size = grid_.back().size;
      if (is_near_interpolation()) break;
      if (!counting_) {
        size -= size > 0 ? std::max(step, std::numbers::ln2_v<T> / 2) : step;
      } else {
        size = rough ? size - 1 : fewer_neighbours(size, step);
      }
    }
  }

  static T fewer_neighbours(T count, T step) {
    return std::min(count - 1, std::round(count * std::exp(-step)));
  }

  /// In space, a trial costs the rows times their neighbours. The score of many rows is smooth.
  [[nodiscard]] bool is_costly() const {
    constexpr Index many_rows = 4000;
    return counting_ && training_.axes.size() > 1 && training_.rows() >= many_rows;
  }

  /// Where the scan starts. A costly one is climbed from below, until the residuals alone are
  /// clearly worse than the best score with its penalty.
  LSQ_COLD T most_neighbours(T step) {
    constexpr T fewest = 64;
    constexpr T margin = T(0.5);  // of the best's penalty: the residuals may dip a little
    List<T> counts(1, T(training_.rows()));
    while (is_costly() && counts.back() > fewest) {
      counts.push_back(fewer_neighbours(counts.back(), step));
    }
    Trial least;
    for (Index i = counts.size() - 1; i > 0; --i) {
      const Trial trial = trial_of(counts[i]);
      if (trial.score < least.score) least = trial;
      if (trial.score < undefined &&
          trial.floor > least.score + margin * (least.score - least.floor) + noise) {
        return counts[i];
      }
    }
    return counts[0];
  }

  /// Well below the best bandwidth, the score of many rows rises in proportion to the trace, unless
  /// finer structure comes into view. Adds a step four times narrower if it shows none.
  LSQ_COLD bool skip_ahead(T size) {
    constexpr Index many_rows = 20000;
    constexpr T proportional = T(0.9);
    const Trial last = grid_.back();
    if (training_.rows() < many_rows || last.trace < 8 * best_.trace || last.score >= undefined ||
        is_near_interpolation()) {
      return false;
    }
    const Trial best = best_, next = attempt(counting_ ? std::max(T(2), std::round(size / 4))
                                                       : size - std::log(T(4)));
    const auto slope = [&](const Trial& trial) {
      return (trial.score - best.score) / (trial.trace - best.trace);
    };
    if (next.trace < 2 * last.trace || slope(next) < proportional * slope(last)) return false;
    grid_.push_back(next);
    return true;
  }

  /// Whether the fit is so near interpolation that a narrower one cannot be better.
  [[nodiscard]] bool is_near_interpolation() const {
    if (grid_.size() < 3) return false;
    const Trial &last = grid_.back(), &before = grid_[grid_.size() - 2];
    const T share = last.trace / T(distinct_points());
    constexpr T clearly = T(0.05), half = T(0.5), all = T(0.999);
    const bool worsening = last.score >= before.score && last.score > best_.score + clearly;
    const bool settled = std::abs(last.score - before.score) <= noise;
    return (share > half && worsening) || (share > all && settled) ||
           (last.score >= undefined && best_.score < undefined) ||
           best_.score < std::log(2 * exact);
  }

  /// The trace that a fit reaches when it interpolates.
  [[nodiscard]] Index distinct_points() const {
    return distinct_.get([&] {
      const Columns<T>& point_weights = weights_->point_weights().weights;
      List<Index> weighty;
      for (Index i = 0; i < point_weights.rows; ++i) {
        if (point_weights(i, 0) > 0) weighty.push_back(i);
      }
      return Twins<T>(gather_rows(training_.points().records(), weighty), nullptr).firsts().size();
    });
  }

  /// Narrows a bracket by parabolas, and by golden sections where those do not shrink it.
  LSQ_COLD void brent_minimize(Trial low, Trial middle, Trial high) {
    constexpr T of_log_radius = T(5e-8);  // the score is flat to rounding within this
    constexpr T of_count = T(0.005);      // and to the roughness of single neighbours within this
    const T precision = counting_ ? std::max(T(1), of_count * middle.size) : of_log_radius;
    constexpr T golden = 2 - std::numbers::phi_v<T>;
    Trial second = low.score < high.score ? low : high, third = low.score < high.score ? high : low;
    constexpr int most_steps = 200;  // golden sections alone take 40
    T allowed = high.size - low.size, last = allowed;
    for (int step = 0; step < most_steps && high.size - low.size > 4 * precision; ++step) {
      const T a = second.size - middle.size, b = third.size - middle.size;
      const T fa = (second.score - middle.score) * b, fb = (third.score - middle.score) * a;
      T move = fa == fb ? allowed : (fa * b - fb * a) / (2 * (fa - fb));
      const bool inside = middle.size + move > low.size && middle.size + move < high.size;
      if (inside && std::abs(move) < precision) return;
      if (!inside || std::abs(move) >= allowed / 2) {
        move = golden * ((high.size - middle.size > middle.size - low.size ? high.size : low.size) -
                         middle.size);
      }
      allowed = std::exchange(last, std::abs(move));
      const Trial trial = attempt(middle.size + (counting_ ? std::trunc(move) : move));
      if (trial.score < middle.score) {
        if (trial.score < best_.score) best_ = trial;
        (move > 0 ? low : high) = middle;
        third = std::exchange(second, std::exchange(middle, trial));
      } else {
        (move > 0 ? high : low) = trial;
        if (trial.score < third.score) {
          third = trial.score < second.score ? std::exchange(second, trial) : trial;
        }
      }
    }
  }

  /// Tries ever closer numbers of neighbours around the best between two.
  LSQ_COLD void refine_integer(T low, T high) {
    constexpr T teeth = 16;
    while (high - low > 2) {
      const T step = std::ceil((high - low) / teeth);
      Trial least;
      for (T size = high - step; size > low; size -= step) {
        const Trial trial = attempt(size);
        if (trial.score < least.score) least = trial;
      }
      low = least.size - step;
      high = least.size + step;
    }
  }

  std::shared_ptr<const Weights<T>> weights_;
  const TrainingData<T>& training_;
  const KernelFunction<T>& kernel_;
  Criterion criterion_;
  bool counting_;
  List<Trial> grid_, trials_;
  Trial best_;
  Lazy<Index> distinct_;
};

template <class T>
Radius<T> best_radius(const std::shared_ptr<const Weights<T>>& weights,
                      const KernelFunction<T>& kernel, const BandwidthSpec& spec) {
  return BandwidthSearch<T>(weights, kernel, spec).best();
}
LSQ_ENTRY_POINT(best_radius<double>);

/// A bandwidth carries its search for double only.
template <class T>
Radius<T> searched_radius(const std::shared_ptr<const Weights<T>>& weights,
                          const KernelFunction<T>& kernel, const BandwidthSpec& spec) {
  if constexpr (std::same_as<T, double>) {
    return spec.search(weights, kernel, spec);
  } else {
    return best_radius(weights, kernel, spec);
  }
}

}  // namespace detail::local

/// The bandwidth with the least score. (These are templates so that they are compiled on use.)
template <std::same_as<double> T = double>
[[nodiscard]] Bandwidth cross_validated(Search search = {}) {
  using Spec = detail::local::BandwidthSpec;
  return Bandwidth(Spec{.kind = search.neighbours ? Spec::Kind::neighbours : Spec::Kind::widths,
                        .normalized = search.normalized.value_or(false),
                        .search = detail::local::best_radius<T>,
                        .criterion = search.criterion,
                        .normalized_by_default = !search.normalized.has_value()});
}

template <std::same_as<double> T = double>
[[nodiscard]] Bandwidth cross_validated(Criterion criterion) {
  return cross_validated<T>({.criterion = criterion});
}

}  // namespace lsq
