// The coefficients of each trailing window. Its sums are those of its older rows, summed backwards,
// plus those of its newer rows, summed forwards. Nothing is subtracted, so nothing drifts.
#pragma once

#include <functional>

#include "lsq/detail/results.hpp"
#include "lsq/global/solve/trial_fit.hpp"
#include "lsq/global/solve/window_block.hpp"

namespace lsq {
namespace detail {

template <class T, int Size, class Scalar>
class Rolling {
  using N = DoubleDouble<T>;

 public:
  Rolling(const Design<T, Size>& design, const Dataset<T>& source, Index window,
          const Options& options, Matrix<Scalar>& out)
      : design_(design),
        structure_(design.structure),
        data_(source),
        options_(options),
        window_(window),
        out_(out),
        segment_(design, source, window),
        width_(round_up(segment_.width(), max_lanes)),
        entries_(structure_.columns() * width_ + structure_.responses + 1),
        piece_(std::min(
            window, std::max(static_cast<Index>(std::sqrt(window)), cached_entries / entries_))),
        suffix_sums_((piece_ + 1) * entries_),
        checkpoints_((window / piece_ + 2) * entries_) {
    tolerances_.needs_rss = false;
    row_.assign_zeros(width_);
  }

  void run() {
    for (Index last = window_ - 1, end = 0; last < data_.rows(); last = end) {
      end = segment_.load(last, blank_);
      if (!segment_.empty()) solve_segment(last, end);
    }
  }

 private:
  /// Sums of older rows are kept for a piece of the window at a time, and at the pieces' ends. A
  /// piece holds this many entries, 1 MiB, or √window rows if that is more.
  static constexpr Index cached_entries = 1 << 16;

  /// Solves the windows that end at rows last … end − 1.
  void solve_segment(Index last, Index end) {
    const Index first = last + 1 - window_, pieces = (window_ + piece_ - 1) / piece_;
    std::fill_n(&checkpoints_[pieces * entries_], entries_, N(0));
    for (Index piece = pieces - 1; piece > 0; --piece) {
      sum_older(first, piece);
      std::copy_n(suffix_sums_.data(), entries_, &checkpoints_[piece * entries_]);
    }
    prefix_sums_.assign_zeros(entries_);
    for (Index step = 0; last + step < end; ++step) {
      if (step % piece_ == 0) sum_older(first, step / piece_);
      if (step > 0) add_row(last + step, prefix_sums_.data());
      const N* older = &suffix_sums_[step % piece_ * entries_];
      if (!solve_plain(older, last + step)) solve_extended(older, last + step);
    }
  }

  /// older_[i] ← the sums from row i of the piece to the end of the window that starts at `first`.
  void sum_older(Index first, Index piece) {
    const Index rows = std::min(piece_, window_ - piece * piece_);
    std::copy_n(&checkpoints_[(piece + 1) * entries_], entries_, &suffix_sums_[rows * entries_]);
    for (Index i = rows - 1; i >= 0; --i) {
      std::copy_n(&suffix_sums_[(i + 1) * entries_], entries_, &suffix_sums_[i * entries_]);
      add_row(first + piece * piece_ + i, &suffix_sums_[i * entries_]);
    }
  }

  /// Entries: each column against itself and later ones, the squared responses, the count.
  void add_row(Index row, N* entries) {
    if (!segment_.counts(row)) return;
    const Index m = structure_.columns();
    segment_.copy_row(row, row_.data());
    for (Index j = 0; j < m; ++j) {
      const Index top = j / max_lanes * max_lanes;
      const N factor = -row_[j];
      gemv_sub_packs<N>(entries + j * width_ + top, width_ - top, {&row_[top], 0, &factor, 0, 1});
    }
    N* rest = entries + m * width_;
    for (Index r = 0; r < structure_.responses; ++r) rest[r].hi += row_[m + r].hi * row_[m + r].hi;
    ++rest[structure_.responses].hi;
  }

  /// The sums of a window. The squares only serve to judge errors, and are not extended.
  template <class Number, class Add>
  void assemble(const N* older, const Add& add, NormalEquations<Number, Size>& sums) const {
    const Index m = structure_.columns(), k = structure_.responses;
    const auto entry = [&](Index at) { return add(older[at], prefix_sums_[at]); };
    if (sums.columns() == 0) sums.clear(structure_);
    sums.standardization = blank_.standardization;
    sums.sensitivity = blank_.sensitivity;
    for (Index j = 0; j < m; ++j) {
      for (Index i = j; i < m; ++i) sums.gram.column(j)[i] = entry(j * width_ + i);
      for (Index r = 0; r < k; ++r) sums.cross[j * k + r] = entry(j * width_ + m + r);
    }
    for (Index r = 0; r < k; ++r) sums.squares[r] = entry(m * width_ + r);
    sums.observations = rounded(entry(m * width_ + k));
  }

  bool solve_plain(const N* older, Index row) {
    assemble(
        older, [](const N& a, const N& b) { return (a.hi + b.hi) + (a.lo + b.lo); }, plain_);
    if (segment_.may_underflow() && has_faint_column()) return solve_alone(row);
    Equations<T, Size> equations(structure_, options_, plain_, tolerances_.rank_tolerance);
    equations.factorise();
    const T growth = error_growth(equations, tolerances_);
    if (growth == 0) return false;
    typename Equations<T, Size>::Coefficients theta;
    equations.solve();
    equations.convert(theta);
    if (judge(equations, growth, tolerances_, theta) != Verdict::good) return false;
    write(equations, theta, row);
    return true;
  }

  void solve_extended(const N* older, Index row) {
    assemble(older, std::plus(), extended_);
    solve_from(extended_, row);
  }

  /// Whether a row outside the window has set a scale at which this window's squares underflow.
  [[nodiscard]] bool has_faint_column() const {
    constexpr T faint = T(1e-200);
    for (Index j = 0; j < structure_.columns(); ++j) {
      if (plain_.gram(j, j) < faint) return true;
    }
    return *std::min_element(plain_.squares.begin(), plain_.squares.end()) < faint;
  }

  bool solve_alone(Index row) {
    RunningSums<T, Size> stream;
    stream_rows(design_, data_, row + 1 - window_, row + 1, stream);
    solve_from(stream.sums, row);
    return true;
  }

  void solve_from(NormalEquations<N, Size>& sums, Index row) {
    Equations<N, Size> equations(structure_, options_, sums, tolerances_.rank_tolerance);
    typename Equations<N, Size>::Coefficients theta;
    equations.factorise();
    equations.solve();
    equations.convert(theta);
    write(equations, theta, row);
  }

  template <class Solved, class Coefficients>
  void write(const Solved& equations, const Coefficients& theta, Index row) {
    const Index p = structure_.coefficients;
    for (Index r = 0; r < structure_.responses; ++r) {
      for (Index j = 0; j < p; ++j) {
        out_(row, r * p + j) = static_cast<Scalar>(equations.in_units(theta, j, r));
      }
    }
  }

  const Design<T, Size>& design_;
  const DesignStructure<Size>& structure_;
  const Dataset<T>& data_;
  const Options& options_;
  Index window_;
  Matrix<Scalar>& out_;
  Tolerances<T> tolerances_ = Tolerances<T>::template of<Scalar>();
  WindowBlock<T, Size> segment_;
  Index width_;    ///< of a row of entries
  Index entries_;  ///< in one set of sums
  Index piece_;
  Buffer<N, 1> suffix_sums_;
  Buffer<N, 1> checkpoints_;
  Buffer<N, 1> prefix_sums_;
  Buffer<N, 1> row_;
  NormalEquations<N, Size> blank_;  ///< the frame and the sensitivity of the segment
  NormalEquations<T, Size> plain_;
  NormalEquations<N, Size> extended_;
};

template <class B, class X, class Y, class... W>
Matrix<ScalarOf<X, Y, W...>> roll(const B& basis, Index window, const Options& options, const X& x,
                                  const Y& y, const W&... w) {
  using Scalar = ScalarOf<X, Y, W...>;
  using T = Working<Scalar>;
  constexpr int size = inline_size(Eigen::Dynamic, 1);
  require_basis<B, T>();
  require_one_scalar<X, Y, W...>();
  const auto solve = [&](const Dataset<T>& source) {
    if (window < 1 || window > source.rows()) {
      fail("window is ", window, ", but must be from 1 to the ", source.rows(), " rows of x");
    }
    DesignStructure<size> structure;
    structure.describe(basis, source.x.cols, source.y.cols, 0);
    check_options(options, structure.coefficients);
    Matrix<Scalar> out = Matrix<Scalar>::Constant(
        source.rows(), structure.coefficients * structure.responses, not_a_number<Scalar>);
    const Design<T, size> design(basis, structure);
    Rolling<T, size, Scalar>(design, source, window, options, out).run();
    return out;
  };
  return with_dataset<T>(options.skip_missing, solve, x, y, w...);
}

}  // namespace detail

/// Row i holds θ for the rows i − window + 1 … i, and is NaN where there is no such window or none
/// of its rows counts. With k responses it holds the p coefficients of each in turn.
template <class B, Data X, Data Y>
[[nodiscard]] Matrix<detail::ScalarOf<X, Y>> rolling(const B& basis, const X& x, const Y& y,
                                                     Index window, const Options& options = {}) {
  return detail::roll(basis, window, options, x, y);
}

/// The same with weights.
template <class B, Data X, Data Y, Data W>
[[nodiscard]] Matrix<detail::ScalarOf<X, Y, W>> rolling(const B& basis, const X& x, const Y& y,
                                                        const W& w, Index window,
                                                        const Options& options = {}) {
  return detail::roll(basis, window, options, x, y, w);
}

}  // namespace lsq
