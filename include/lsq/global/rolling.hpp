// The coefficients of each trailing window. Its sums are those of its older rows, summed backwards,
// plus those of its newer rows, summed forwards. Nothing is subtracted, so nothing drifts.
#pragma once

#include <functional>

#include "lsq/detail/mistakes.hpp"
#include "lsq/detail/results.hpp"
#include "lsq/global/options.hpp"
#include "lsq/global/solve/determined.hpp"
#include "lsq/global/solve/error_estimate.hpp"
#include "lsq/global/solve/intercept.hpp"
#include "lsq/global/solve/running_sums.hpp"
#include "lsq/global/solve/window_block.hpp"

namespace lsq {
namespace detail {

template <class T, class Scalar>
class Rolling {
  using N = DoubleDouble<T>;

 public:
  Rolling(const Model<T>& model, const Dataset<T>& data, Index window, Scalar* out)
      : model_(model),
        structure_(model.structure),
        data_(data),
        window_(window),
        out_(out),
        block_(model, data, window),
        width_(round_up(block_.width(), max_lanes)),
        entries_(structure_.columns() * width_ + structure_.responses + 1),
        piece_(std::min(
            window, std::max(static_cast<Index>(std::sqrt(window)), cached_entries / entries_))),
        suffix_sums_((piece_ + 1) * entries_),
        checkpoints_((window / piece_ + 2) * entries_) {
    row_.assign_zeros(width_);
  }

  void run() {
    for (Index last = window_ - 1, end = 0; last < data_.rows(); last = end) {
      end = block_.load(last, blank_);
      if (!block_.empty()) solve_block(last, end);
    }
  }

 private:
  /// Sums of older rows are kept for a piece of the window at a time, and at the pieces' ends. A
  /// piece holds this many entries, 1 MiB, or √window rows if that is more.
  static constexpr Index cached_entries = 1 << 16;

  /// Solves the windows that end at rows last … end − 1.
  void solve_block(Index last, Index end) {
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
      solve_window(older, last + step);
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
    if (!block_.counts(row)) return;
    const Index m = structure_.columns();
    block_.copy_row(row, row_.data());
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
  NormalEquations<Number> assemble(const N* older, const Add& add) const {
    const Index m = structure_.columns(), k = structure_.responses;
    const auto entry = [&](Index at) { return add(older[at], prefix_sums_[at]); };
    NormalEquations<Number> sums(structure_, blank_.standardization);
    sums.sensitivity = blank_.sensitivity;
    for (Index j = 0; j < m; ++j) {
      for (Index i = j; i < m; ++i) sums.gram.column(j)[i] = entry(j * width_ + i);
      for (Index r = 0; r < k; ++r) sums.cross(j, r) = entry(j * width_ + m + r);
    }
    for (Index r = 0; r < k; ++r) sums.squares[r] = entry(m * width_ + r);
    sums.observations = rounded(entry(m * width_ + k));
    return sums;
  }

  void solve_window(const N* older, Index row) {
    auto plain =
        assemble<T>(older, [](const N& a, const N& b) { return (a.hi + b.hi) + (a.lo + b.lo); });
    if (block_.may_underflow() && has_faint_column(plain)) {
      write_solution(accumulate_extended<T>(model_, data_, row + 1 - window_, row + 1), row);
    } else if (!write_solution(std::move(plain), row)) {
      write_solution(assemble<N>(older, std::plus()), row);
    }
  }

  /// Whether a row outside the window has set a scale at which this window's squares underflow.
  [[nodiscard]] static bool has_faint_column(const NormalEquations<T>& sums) {
    constexpr T faint = T(1e-200);
    for (Index j = 0; j < sums.columns(); ++j) {
      if (sums.gram(j, j) < faint) return true;
    }
    return *std::min_element(sums.squares.begin(), sums.squares.end()) < faint;
  }

  /// Returns false, and writes nothing, where plain precision falls short.
  template <class Number>
  bool write_solution(NormalEquations<Number> centred, Index row) {
    const auto sums = with_intercept(model_, std::move(centred));
    const auto factor = factorize(model_, sums);
    const auto estimate = solve(model_, factor, sums);
    if constexpr (!is_double_double<Number>) {
      if (assess(model_, sums, factor, estimate) != NextStep::accept) return false;
    }
    write_coefficients(structure_, sums, factor, estimate, out_ + row, data_.rows());
    if constexpr (is_double_double<Number>) {
      if (factor.rank < structure_.coefficients) {
        erase(undetermined_columns(model_, sums, factor), row);
      }
    }
    return true;
  }

  /// Sets the coefficients of these working columns to NaN.
  void erase(const Scratch<char>& columns, Index row) {
    const Index p = structure_.coefficients;
    for (Index at = 0; at < p * structure_.responses; ++at) {
      if (columns[at % p + structure_.implicit_intercept] == 0) continue;
      out_[at * data_.rows() + row] = not_a_number<Scalar>;
    }
  }

  const Model<T>& model_;
  const DesignStructure& structure_;
  const Dataset<T>& data_;
  Index window_;
  Scalar* out_;
  WindowBlock<T> block_;
  Index width_;    ///< of a row of entries
  Index entries_;  ///< in one set of sums
  Index piece_;
  Scratch<N> suffix_sums_;
  Scratch<N> checkpoints_;
  Scratch<N> prefix_sums_;
  Scratch<N> row_;
  NormalEquations<N> blank_;  ///< the standardization and the sensitivity of the block
};

/// Fills n×(p·k) numbers.
template <class T, class Scalar>
void rolling_coefficients(const BasisRef<T>& basis, const Dataset<T>& data, Settings<T> settings,
                          Index window, Scalar* out) {
  if (window < 1 || window > data.rows()) {
    fail("window is ", window, ", but must be from 1 to the ", data.rows(), " rows of x");
  }
  BasisStructure dense = basis.structure(data.x.cols);
  dense.band = 0;
  const DesignStructure structure(dense, data.y.cols);
  settings.check(structure.coefficients);
  settings.tolerances.needs_rss = false;
  std::fill_n(out, data.rows() * structure.coefficients * structure.responses,
              not_a_number<Scalar>);
  const Model<T> model{{basis, structure}, settings};
  with_workspace<usual_workspace<T>>(Heap::allowed,
                                     [&] { Rolling<T, Scalar>(model, data, window, out).run(); });
}
LSQ_ENTRY_POINT(rolling_coefficients<double, double>);
LSQ_ENTRY_POINT(rolling_coefficients<double, float>);

template <class B, class X, class Y, class... W>
Matrix<ScalarOf<X, Y, W...>> roll(const B& basis, Index window, const Options& options, const X& x,
                                  const Y& y, const W&... w) {
  using Scalar = ScalarOf<X, Y, W...>;
  using T = Working<Scalar>;
  require_one_scalar<X, Y, W...>();
  const auto solve = [&](const Dataset<T>& data) {
    auto out = shaped<Matrix<Scalar>>(data.rows(), checked_size(basis, data.x.cols) * data.y.cols);
    rolling_coefficients(BasisRef<T>(basis), data, settings_of<Scalar>(options), window,
                         out.data());
    return out;
  };
  return with_dataset<T>(options.skip_missing, solve, x, y, w...);
}

}  // namespace detail

/// Row i holds θ for the rows i − window + 1 … i, and is NaN where there is no such window or none
/// of its rows counts. So is a coefficient that the window does not determine. With k responses it
/// holds the p coefficients of each in turn.
template <class B, Data X, Data Y>
requires BasisFor<B, X, Y>
[[nodiscard]] Matrix<detail::ScalarOf<X, Y>> rolling(const B& basis, const X& x, const Y& y,
                                                     Index window, const Options& options = {}) {
  return detail::roll(basis, window, options, x, y);
}

/// The same with weights.
template <class B, Data X, Data Y, Data W>
requires BasisFor<B, X, Y, W>
[[nodiscard]] Matrix<detail::ScalarOf<X, Y, W>> rolling(const B& basis, const X& x, const Y& y,
                                                        const W& w, Index window,
                                                        const Options& options = {}) {
  return detail::roll(basis, window, options, x, y, w);
}

/// Any other arguments get a message that says what to do.
template <class B, class X, class Y, class... Rest>
requires(!BasisFor<B, X, Y> || !Data<X> || !Data<Y> ||
         sizeof...(Rest) == 0) auto rolling(const B& /*basis*/, const X& /*x*/, const Y& /*y*/,
                                            const Rest&... /*rest*/) {
  return detail::explain<detail::Call::rolling, B, X, Y, Rest...>();
}

}  // namespace lsq
