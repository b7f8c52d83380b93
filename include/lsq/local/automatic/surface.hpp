// The automatic bandwidth for any predictors, basis and kernel: a fixed width for each predictor,
// by a pattern search on the exact fit.
#pragma once

#include "lsq/local/automatic/sample.hpp"
#include "lsq/local/automatic/score.hpp"
#include "lsq/local/stats/scores.hpp"

namespace lsq::detail::local {

template <class T>
class SurfaceSearch {
 public:
  /// The logarithm of a radius for each predictor, with its score.
  struct Trial {
    List<double> logs;
    double score = 2 * unfit;
  };

  SurfaceSearch(const LocalInput<T>& input, const TrainingData<T>& training) : input_(input) {
    constexpr double global = 64;  // in ranges: the predictor is smoothed away
    constexpr double apart = 4;    // radii between neighbouring values: they no longer mix
    List<Index> columns = distance_columns(input.options.distance_columns, input.x.cols);
    if (training.globe) columns = indices({training.axes[0].column, training.records.cols});
    // Columns that are named for the distance are coordinates. They share the width of the longest.
    if (training.globe || !input.options.distance_columns.empty()) {
      columns[0] = *std::max_element(columns.begin(), columns.end(), [&](Index a, Index b) {
        return training.extents[a].length() < training.extents[b].length();
      });
      columns.resize(1);
    }
    for (const Index column : columns) {
      const T* x = training.records.col(column);
      const T length = training.extents[column].length();
      const double top = std::log(global) + log_of(length > 0 ? length : 1);
      limits_.push_back(
          {length > 0 ? log_of(median_gap(x, training.rows())) - std::log(apart) : top, top});
      start_.push_back(log_of(trimmed_deviation(x, training.rows())));
    }
  }

  /// One multiple of the predictors' deviations, from a global fit down in octaves.
  [[nodiscard]] LSQ_COLD Trial scan() const {
    constexpr int octaves = 40, patience = 3;
    constexpr double widest = 8;
    Trial best = attempt(shifted(start_, all, unfit));
    for (int octave = 0, worse = 0; octave < octaves && worse < patience; ++octave) {
      const Trial trial =
          attempt(shifted(start_, all, std::log(widest) - octave * std::numbers::ln2));
      // The plateau of the global fit is no valley.
      worse = trial.score > best.score + 1 ? worse + (trial.score < unfit ? 1 : patience) : 0;
      if (octave < patience && trial.score < unfit) worse = 0;
      if (trial.score < best.score - noticeable) best = trial;
    }
    return best;
  }

  /// Moves each width in turn, by ever smaller factors. A predictor may also be smoothed away, or
  /// be brought back from there.
  [[nodiscard]] LSQ_COLD Trial refine(const List<double>& logs) const {
    constexpr double evidence = 4;  // in the score, that a predictor needs to keep a finite width
    Trial best = attempt(logs);
    for (const double factor : {2.5, 1.6, 1.25}) {
      for (Index v = 0; v < logs.size(); ++v) {
        List<double> other = best.logs;
        const bool far = other[v] > start_[v] + 1;
        other[v] = far ? std::max(start_[v] - std::log(factor), limits_[v].low) : limits_[v].high;
        if (const Trial trial = attempt(other);
            trial.score < best.score + (far ? -evidence : evidence)) {
          best = trial;
        }
        if (best.logs[v] < limits_[v].high) slide(best, v, factor);
      }
    }
    return best;
  }

  /// Moves all widths together.
  [[nodiscard]] LSQ_COLD Trial rescale(const List<double>& logs) const {
    Trial best = attempt(logs);
    slide(best, all, std::numbers::sqrt2);
    return best;
  }

  /// All the widths times e^shift, but for those of predictors that are smoothed away.
  [[nodiscard]] List<double> scaled(const List<double>& logs, double shift) const {
    return shifted(logs, all, shift);
  }

  [[nodiscard]] BandwidthSpec bandwidth(const List<double>& logs) const {
    BandwidthSpec spec;
    for (const double log : logs) {
      spec.widths.push_back(static_cast<double>(input_.kernel.width(std::exp(T(log)))));
    }
    return spec;
  }

 private:
  static constexpr Index all = -1;
  static constexpr double noticeable = 0.01;  ///< a smaller gain may be rounding error

  static double log_of(T value) { return static_cast<double>(std::log(value)); }

  static T median_gap(const T* x, Index n) {
    const List<Keyed<T>> order = sorted(x, n);
    List<T> gaps;
    for (Index i = 1; i < n; ++i) {
      if (order[i - 1] < order[i]) gaps.push_back(order[i].key - order[i - 1].key);
    }
    return median(gaps.data(), gaps.size());
  }

  [[nodiscard]] List<double> shifted(List<double> logs, Index which, double shift) const {
    for (Index v = 0; v < logs.size(); ++v) {
      if (v == which || (which == all && logs[v] < limits_[v].high)) logs[v] += shift;
      logs[v] = std::clamp(logs[v], limits_[v].low, limits_[v].high);
    }
    return logs;
  }

  void slide(Trial& best, Index which, double factor) const {
    constexpr int most_moves = 12;
    for (const double shift : {std::log(factor), -std::log(factor)}) {
      int moves = 0;
      for (; moves < most_moves; ++moves) {
        const Trial trial = attempt(shifted(best.logs, which, shift));
        if (trial.score >= best.score - noticeable) break;
        best = trial;
      }
      if (moves > 0) return;
    }
  }

  [[nodiscard]] LSQ_COLD Trial attempt(const List<double>& logs) const {
    const LocalInput<T> input = with_bandwidth(input_, bandwidth(logs));
    const TrainingData<T> training = training_data(input);
    const Index responses = training.y.cols;
    const Smoother<T> smoother(std::make_shared<const Weights<T>>(training, Range{0, responses}),
                               input.kernel,
                               {training.fixed_radius(input.kernel, input.bandwidth)});
    const Scores<T> scores(smoother);
    const auto n = static_cast<double>(training.rows());
    double score = price_of_trace(static_cast<double>(scores.trace()), n);
    for (Index r = 0; r < responses; ++r) {
      score += misfit(static_cast<double>(scores.rss(r)), n) / static_cast<double>(responses);
    }
    return {logs, is_finite(score) ? std::min(score, unfit) : unfit};
  }

  LocalInput<T> input_;
  List<Interval<double>> limits_;
  List<double> start_;
};

/// The widths are compared on a sample, and their common scale is then set on all the rows.
template <class T>
LSQ_COLD BandwidthSpec surface_bandwidth(const LocalInput<T>& input,
                                         const TrainingData<T>& training) {
  constexpr Index sample_size = 2000, rows_a_column = 4, most_columns = 21;
  constexpr double wider_if_quadratic = 0.5;  // in the logarithm
  const Index n = training.rows(), d = training.axes.size();
  const Index step = d > 1 ? (n + sample_size - 1) / sample_size : 1;
  LocalInput<T> whole = input;
  LocalInput<T> sample =
      step > 1 ? with_rows(input, training, thinned_rows(training, step)) : input;

  const SurfaceSearch<T> search(sample, training);
  auto best = search.refine(search.scan().logs);
  Index degree = 1;
  if (input.bandwidth.default_basis &&
      monomial_count(2, input.x.cols) <= std::min(most_columns, n / rows_a_column)) {
    sample.basis = polynomial_basis<T>(2);
    const auto curved =
        SurfaceSearch<T>(sample, training).refine(search.scaled(best.logs, wider_if_quadratic));
    if (curved.score < best.score - 1) best = curved, degree = 2, whole.basis = sample.basis;
  }
  if (step > 1) {  // the best width falls as n^(−1/(d + 2·degree + 2))
    const double shift =
        -std::log(static_cast<double>(step)) / static_cast<double>(d + 2 * degree + 2);
    best = SurfaceSearch<T>(whole, training).rescale(search.scaled(best.logs, shift));
  }
  BandwidthSpec spec = search.bandwidth(best.logs);
  spec.degree = degree;
  return spec;
}

}  // namespace lsq::detail::local
