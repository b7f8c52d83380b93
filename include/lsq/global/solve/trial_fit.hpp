// Precision on demand: solve in plain precision, and where that falls short, in extended.
#pragma once

#include "lsq/global/solve/accumulate.hpp"
#include "lsq/global/solve/error_estimate.hpp"
#include "lsq/global/solve/running_sums.hpp"

namespace lsq::detail {

/// Solves from sums in extended precision, which it spends.
template <class T, int Size>
LSQ_NOINLINE void solve_extended(NormalEquations<DoubleDouble<T>, Size>& sums,
                                 const Options& options, T rank_tolerance,
                                 FitState<T, Size>& state) {
  if (sums.observations == 0) fail("there is no row to fit: none is complete and has a weight");
  Equations<DoubleDouble<T>, Size> equations(state.structure, options, sums, rank_tolerance);
  typename Equations<DoubleDouble<T>, Size>::Coefficients theta;
  equations.factorise();
  equations.solve();
  equations.convert(theta);
  equations.finish(theta, state);
}

/// The attempt in plain precision.
template <class T, int Size>
class PlainSolver {
 public:
  PlainSolver(const Design<T, Size>& design, const Dataset<T>& source, const Options& options,
              const Tolerances<T>& tolerances)
      : design_(design),
        structure_(design.structure),
        data_(source),
        tolerances_(tolerances),
        equations_(structure_, options, sums_, tolerances.rank_tolerance) {}

  /// Returns false, and leaves the solution alone, if the result would not meet the standards.
  bool solve(FitState<T, Size>& state) {
    if (!study_sample()) return false;
    sum(true);
    if (!sums_.finite() || sums_.observations == 0) return false;
    equations_.factorise();
    const T growth = error_growth(equations_, tolerances_);
    if (growth == 0) return false;
    Verdict verdict = solve_and_judge(growth);
    if (verdict == Verdict::refine) {
      equations_.trial = equations_.beta;
      sum(false);
      verdict = solve_and_judge(growth);
    }
    if (verdict == Verdict::good) equations_.finish(theta_, state);
    return verdict == Verdict::good;
  }

 private:
  /// Rows of a sample that gives the means of the variables, and of one that gives their ranges.
  static constexpr Index for_means = 32, for_ranges = 256;
  /// A pilot takes at most one row in so many.
  static constexpr Index share = 16;

  [[nodiscard]] Index frame_rows() const { return structure_.degree > 1 ? for_ranges : for_means; }

  /// Rows for a pilot fit, which spares most fits a second pass, or 0 where it would not pay.
  [[nodiscard]] Index pilot_rows() const {
    constexpr Index per_column = 4;
    constexpr Index least_numbers = 5000;  // a pass over fewer is as quick as a pilot
    const Index n = data_.rows(), m = structure_.columns();
    const Index cheap = std::min(for_ranges, n / (4 * share));
    const Index rows = round_up(std::max({frame_rows(), per_column * m, cheap}), max_lanes);
    return structure_.band == 0 && n >= share * rows && n * m >= least_numbers ? rows : 0;
  }

  /// Takes the frame, and for many rows a pilot, from rows spread evenly over the source.
  bool study_sample() {
    const Index n = data_.rows();
    if (n <= 2 * frame_rows()) return choose_frame_from(data_, Checks::quick);

    // Runs of rows are quicker to read, but in sorted data they are too alike for a pilot.
    const bool pilots = pilot_rows() > 0;
    const Index rows = pilots ? pilot_rows() : frame_rows(), run = pilots ? 1 : max_lanes;
    Buffer<T, Index{for_ranges} * Size / 2> copy(rows * data_.inputs());
    for (Index i = 0; i < rows; i += run) {
      const Index jitter = pilots ? i * (i + 1) / 2 % share : 0;  // out of step with short periods
      data_.read(std::min(i * (n - run) / (rows - run) + jitter, n - run), run, &copy[i], rows);
    }
    const Dataset<T> sample = data_.on(copy.data(), rows, rows);
    return choose_frame_from(sample, Checks::lenient) && (!pilots || fit_pilot(sample));
  }

  bool choose_frame_from(const Dataset<T>& sample, Checks checks) {
    BlockReader<T, Size> block(design_, sample, checks,
                               block_rows(structure_, sample.rows(), false));
    ColumnStats<T, Size> stats;
    for (Index position = 0; block.next(position, sample.rows());) stats.add(structure_, block);
    if (stats.root_weight == 0) return false;
    standardize(structure_, stats, sums_.standardization);
    sums_.clear(structure_);
    if (block.rows() > 0) probe_sensitivity(design_, block, static_cast<T>(data_.rows()), sums_);
    return true;
  }

  /// Any pilot gives the same answer; a good one leaves small residuals, whose sums err little.
  /// Returns false if the sample is so ill conditioned that a plain pass would be wasted.
  LSQ_NOINLINE bool fit_pilot(const Dataset<T>& sample) {
    constexpr T least_pivot = T(1e-6);  // relative: weaker columns would get wild coefficients
    constexpr T dependent = 64 * epsilon<T>;  // a pivot this small may be a rare level's, unsampled
    constexpr T margin = 40;  // by which a sample may overstate the growth of errors
    NormalEquations<T, Size> sums;
    sums.clear(structure_);
    sum_rows<T, Size>({design_, sample, sums_.standardization, Checks::lenient}, 0, sample.rows(),
                      sums);
    if (!sums.finite()) return true;
    const bool ones = structure_.implicit_intercept == 0 ||
                      sums_.standardization.maps[structure_.response_variable(0)].centre != 0;
    Ldlt<T, Size> factor;
    factor.lower = sums.gram;
    Buffer<T, Size> norms;
    T growth = 0;
    factor.factor([&](Index j, T pivot) {
      const T square = sums.gram(j, j);
      norms.push_back(std::sqrt(square));
      if (pivot > dependent * square) growth = std::max(growth, square / pivot);
      return (j > 0 || ones) && pivot > least_pivot * square;
    });
    factor.solve(sums.cross.data(), structure_.responses);
    equations_.trial = sums.cross;
    growth = std::max(growth, factor.inverse_norm(norms.data()));
    return is_penalised(equations_.options) || growth < margin * tolerances_.most_growth();
  }

  void sum(bool all) {
    const T* trial = equations_.trial.size() > 0 ? equations_.trial.data() : nullptr;
    sums_.cross.assign_zeros(sums_.cross.size());
    sums_.squares.assign_zeros(sums_.squares.size());
    sum_rows<T, Size>({design_, data_, sums_.standardization, Checks::quick, trial, all}, 0,
                      data_.rows(), sums_);
  }

  Verdict solve_and_judge(T growth) {
    equations_.solve();
    equations_.convert(theta_);
    return judge(equations_, growth, tolerances_, theta_);
  }

  const Design<T, Size>& design_;
  const DesignStructure<Size>& structure_;
  const Dataset<T>& data_;
  Tolerances<T> tolerances_;
  NormalEquations<T, Size> sums_;
  Equations<T, Size> equations_;
  typename Equations<T, Size>::Coefficients theta_;
};

template <class T, int Size>
LSQ_NOINLINE bool solve_plain(const Design<T, Size>& design, const Dataset<T>& source,
                              const Options& options, const Tolerances<T>& tolerances,
                              FitState<T, Size>& state) {
  return PlainSolver<T, Size>(design, source, options, tolerances).solve(state);
}

}  // namespace lsq::detail
