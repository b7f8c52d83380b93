// The sums of each window of a run, for the general solver: those of its older rows, summed
// backwards, plus those of its newer rows, summed forwards. Nothing is subtracted, so a row that
// has left leaves no trace.
#pragma once

#include <functional>

#include "lsq/global/solve/window_block.hpp"
#include "lsq/many/windows.hpp"

namespace lsq::detail {

template <class T>
class RunSums {
  using N = DoubleDouble<T>;

 public:
  /// For runs within so many rows.
  RunSums(const Design<T>& design, const Dataset<T>& data, Index most_rows)
      : structure_(design.structure),
        block_(design, data, most_rows),
        width_(round_up(block_.width(), max_lanes)),
        entries_(structure_.columns() * width_ + structure_.responses + 1) {
    row_.assign_zeros(width_);
  }

  void start(const Windows& windows, const WindowRun& run) {
    older_ = windows[run.windows.begin];
    const Index rows = older_.size();
    block_.load(windows.rows(run.windows), run.shared_row, rows, blank_);
    piece_ =
        std::min(rows, std::max(static_cast<Index>(std::sqrt(rows)), cached_entries / entries_));
    const Index pieces = (rows + piece_ - 1) / piece_;
    suffix_sums_.resize((piece_ + 1) * entries_);
    checkpoints_.assign_zeros((pieces + 1) * entries_);
    for (Index piece = pieces - 1; piece >= 0; --piece) {
      sum_older(piece);
      std::copy_n(suffix_sums_.data(), entries_, &checkpoints_[piece * entries_]);
    }
    prefix_sums_.assign_zeros(entries_);
    end_ = older_.end;
  }

  /// Moves on to a later window of the run.
  void move_to(Range window) {
    const Index left = window.begin - older_.begin;
    if (left / piece_ != summed_piece_) sum_older(left / piece_);
    suffix_ = &suffix_sums_[left % piece_ * entries_];
    for (; end_ < window.end; ++end_) add_row(end_, prefix_sums_.data());
  }

  [[nodiscard]] NormalEquations<T> plain() const {
    return assemble<T>([](const N& a, const N& b) { return (a.hi + b.hi) + (a.lo + b.lo); });
  }
  [[nodiscard]] NormalEquations<N> extended() const { return assemble<N>(std::plus()); }

  /// Whether a row outside the window has set a scale at which this window's squares underflow.
  [[nodiscard]] bool underflows() const {
    constexpr T faint = T(1e-200);
    return block_.may_underflow() && least_square() < faint;
  }
  /// Whether the columns are about as large as a fit to the window alone would make them.
  [[nodiscard]] bool is_well_scaled() const {
    constexpr T small = T(1e-8);  // of the weight: four digits of a column
    return least_square() > small * plain_entry(0);
  }

 private:
  [[nodiscard]] T plain_entry(Index at) const { return suffix_[at].hi + prefix_sums_[at].hi; }

  /// Of the columns and the responses.
  [[nodiscard]] T least_square() const {
    const Index m = structure_.columns();
    T least = plain_entry(0);
    for (Index j = 1; j < block_.width(); ++j) {
      least = std::min(least, plain_entry(j < m ? j * width_ + j : m * width_ + j - m));
    }
    return least;
  }

  /// Sums of older rows are kept for a piece of the window at a time, and at the pieces' ends. A
  /// piece holds this many entries, 1 MiB, or √window rows if that is more.
  static constexpr Index cached_entries = 1 << 16;

  /// suffix_sums_[i] ← the sums from row i of the piece to the end of the run's first window.
  void sum_older(Index piece) {
    const Index rows = std::min(piece_, older_.size() - piece * piece_);
    std::copy_n(&checkpoints_[(piece + 1) * entries_], entries_, &suffix_sums_[rows * entries_]);
    for (Index i = rows - 1; i >= 0; --i) {
      std::copy_n(&suffix_sums_[(i + 1) * entries_], entries_, &suffix_sums_[i * entries_]);
      add_row(older_.begin + piece * piece_ + i, &suffix_sums_[i * entries_]);
    }
    summed_piece_ = piece;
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
    for (Index r = 0; r < structure_.responses; ++r) rest[r] += row_[m + r] * row_[m + r];
    ++rest[structure_.responses].hi;
  }

  /// The sums of a window.
  template <class Number, class Add>
  NormalEquations<Number> assemble(const Add& add) const {
    const Index m = structure_.columns(), k = structure_.responses;
    const auto entry = [&](Index at) { return add(suffix_[at], prefix_sums_[at]); };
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

  const DesignStructure& structure_;
  WindowBlock<T> block_;
  Index width_;    ///< of a row of entries
  Index entries_;  ///< in one set of sums
  Range older_;    ///< the rows of the run's first window
  Index end_ = 0;  ///< of the newer rows
  Index piece_ = 1;
  Index summed_piece_ = 0;
  Scratch<N> suffix_sums_;
  const N* suffix_ = nullptr;  ///< those of the current window
  Scratch<N> checkpoints_;
  Scratch<N> prefix_sums_;
  Scratch<N> row_;
  NormalEquations<N> blank_;  ///< the standardization and the sensitivity of the run
};

}  // namespace lsq::detail
