// Precision on demand: solve in plain precision, and where that falls short, in extended.
#pragma once

#include "lsq/global/pass.hpp"
#include "lsq/global/stream.hpp"
#include "lsq/global/verdict.hpp"

namespace lsq::detail {

/// Solves from sums in extended precision, which it spends.
template <class T, int Size>
[[gnu::noinline]] void solve_extended(Sums<Extended<T>, Size>& sums, const Options& options,
                                      T rank_tolerance, Solution<T, Size>& solution) {
  if (sums.observations == 0) fail("there is no row to fit: none is complete and has a weight");
  Equations<Extended<T>, Size> equations(solution.layout, options, sums, rank_tolerance);
  typename Equations<Extended<T>, Size>::Coefficients theta;
  equations.factorise();
  equations.solve();
  equations.convert(theta);
  equations.finish(theta, solution);
}

/// The attempt in plain precision.
template <class T, int Size>
class PlainSolver {
 public:
  PlainSolver(const Model<T, Size>& model, const Source<T>& source, const Options& options,
              const Standards<T>& standards)
      : model_(model),
        layout_(model.layout),
        source_(source),
        standards_(standards),
        equations_(layout_, options, sums_, standards.rank_tolerance) {}

  /// Returns false, and leaves the solution alone, if the result would not meet the standards.
  bool solve(Solution<T, Size>& solution) {
    if (!study_sample()) return false;
    sum(true);
    if (!sums_.finite() || sums_.observations == 0) return false;
    equations_.factorise();
    const T growth = error_growth(equations_, standards_);
    if (growth == 0) return false;
    Verdict verdict = solve_and_judge(growth);
    if (verdict == Verdict::refine) {
      equations_.pilot = equations_.beta;
      sum(false);
      verdict = solve_and_judge(growth);
    }
    if (verdict == Verdict::good) equations_.finish(theta_, solution);
    return verdict == Verdict::good;
  }

 private:
  /// Rows of a sample that gives the means of the variables, and of one that gives their ranges.
  static constexpr Index for_means = 32, for_ranges = 256;
  /// A pilot takes at most one row in so many.
  static constexpr Index share = 16;

  [[nodiscard]] Index frame_rows() const { return layout_.degree > 1 ? for_ranges : for_means; }

  /// Rows for a pilot fit, which spares most fits a second pass, or 0 where it would not pay.
  [[nodiscard]] Index pilot_rows() const {
    constexpr Index per_column = 4;
    constexpr Index least_numbers = 5000;  // a pass over fewer is as quick as a pilot
    const Index n = source_.rows(), m = layout_.columns();
    const Index cheap = std::min(for_ranges, n / (4 * share));
    const Index rows = round_up(std::max({frame_rows(), per_column * m, cheap}), max_lanes);
    return layout_.band == 0 && n >= share * rows && n * m >= least_numbers ? rows : 0;
  }

  /// Takes the frame, and for many rows a pilot, from rows spread evenly over the source.
  bool study_sample() {
    const Index n = source_.rows();
    if (n <= 2 * frame_rows()) return choose_frame_from(source_, Checks::quick);

    // Runs of rows are quicker to read, but in sorted data they are too alike for a pilot.
    const bool pilots = pilot_rows() > 0;
    const Index rows = pilots ? pilot_rows() : frame_rows(), run = pilots ? 1 : max_lanes;
    Buffer<T, Index{for_ranges} * Size / 2> copy(rows * source_.inputs());
    for (Index i = 0; i < rows; i += run) {
      const Index jitter = pilots ? i * (i + 1) / 2 % share : 0;  // out of step with short periods
      source_.read(std::min(i * (n - run) / (rows - run) + jitter, n - run), run, &copy[i], rows);
    }
    const Source<T> sample = source_.on(copy.data(), rows, rows);
    return choose_frame_from(sample, Checks::lenient) && (!pilots || fit_pilot(sample));
  }

  bool choose_frame_from(const Source<T>& sample, Checks checks) {
    Reader<T, Size> block(model_, sample, checks, block_rows(layout_, sample.rows(), false));
    Spread<T, Size> spread;
    for (Index position = 0; block.next(position, sample.rows());) spread.add(layout_, block);
    if (spread.root_weight == 0) return false;
    choose_frame(layout_, spread, sums_.frame);
    sums_.clear(layout_);
    if (block.rows() > 0) probe_sensitivity(model_, block, static_cast<T>(source_.rows()), sums_);
    return true;
  }

  /// Any pilot gives the same answer; a good one leaves small residuals, whose sums err little.
  /// Returns false if the sample is so ill conditioned that a plain pass would be wasted.
  [[gnu::noinline]] bool fit_pilot(const Source<T>& sample) {
    constexpr T least_pivot = T(1e-6);  // relative: weaker columns would get wild coefficients
    constexpr T dependent = 64 * epsilon<T>;  // a pivot this small may be a rare level's, unsampled
    constexpr T margin = 40;  // by which a sample may overstate the growth of errors
    Sums<T, Size> sums;
    sums.clear(layout_);
    sum_rows<T, Size>({model_, sample, sums_.frame, Checks::lenient}, 0, sample.rows(), sums);
    if (!sums.finite()) return true;
    const bool ones =
        layout_.hidden == 0 || sums_.frame.axes[layout_.response_variable(0)].centre != 0;
    Cholesky<T, Size> factor;
    factor.lower = sums.gram;
    Buffer<T, Size> norms;
    T growth = 0;
    factor.factor([&](Index j, T pivot) {
      const T square = sums.gram(j, j);
      norms.push_back(std::sqrt(square));
      if (pivot > dependent * square) growth = std::max(growth, square / pivot);
      return (j > 0 || ones) && pivot > least_pivot * square;
    });
    factor.solve(sums.cross.data(), layout_.responses);
    equations_.pilot = sums.cross;
    growth = std::max(growth, factor.inverse_norm(norms.data()));
    return is_penalised(equations_.options) || growth < margin * standards_.most_growth();
  }

  void sum(bool all) {
    const T* pilot = equations_.pilot.size() > 0 ? equations_.pilot.data() : nullptr;
    sums_.cross.assign_zeros(sums_.cross.size());
    sums_.squares.assign_zeros(sums_.squares.size());
    sum_rows<T, Size>({model_, source_, sums_.frame, Checks::quick, pilot, all}, 0, source_.rows(),
                      sums_);
  }

  Verdict solve_and_judge(T growth) {
    equations_.solve();
    equations_.convert(theta_);
    return judge(equations_, growth, standards_, theta_);
  }

  const Model<T, Size>& model_;
  const Layout<Size>& layout_;
  const Source<T>& source_;
  Standards<T> standards_;
  Sums<T, Size> sums_;
  Equations<T, Size> equations_;
  typename Equations<T, Size>::Coefficients theta_;
};

template <class T, int Size>
[[gnu::noinline]] bool solve_plain(const Model<T, Size>& model, const Source<T>& source,
                                   const Options& options, const Standards<T>& standards,
                                   Solution<T, Size>& solution) {
  return PlainSolver<T, Size>(model, source, options, standards).solve(solution);
}

}  // namespace lsq::detail
