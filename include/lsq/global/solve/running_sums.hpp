// Step 1 in extended precision: sums that take each row once, under a standardization that follows
// the data. They are the state of an Accumulator, and what `ols` falls back on.
#pragma once

#include <optional>

#include "lsq/global/design/banded.hpp"
#include "lsq/global/design/dense.hpp"
#include "lsq/global/solve/rank.hpp"
#include "lsq/global/solve/row_chunks.hpp"
#include "lsq/global/solve/sensitivity.hpp"

namespace lsq::detail {

template <class T>
class RunningSums {
 public:
  using Sums = NormalEquations<DoubleDouble<T>>;

  [[nodiscard]] bool empty() const { return stats_.root_weight == 0; }
  [[nodiscard]] T observations() const { return sums_.observations; }
  [[nodiscard]] T skipped() const { return skipped_; }
  void count_skipped(T rows) { skipped_ += rows; }
  [[nodiscard]] Sums release() && { return std::move(sums_); }

  /// Takes in the rows first … end − 1.
  LSQ_NOINLINE void add(const Design<T>& design, const Dataset<T>& data, Index first, Index end) {
    constexpr Index chunk = 1 << 15;  // rows that far outweigh a merge
    const typename Worker::Job job{design, data, sums_.standardization};
    for_each_row_chunk<Worker>(job, first, end, chunk, design.basis.traits().thread_safe,
                               [&](Worker& worker) { merge(design.structure, worker.sums()); });
  }

  /// Takes in rows that have faded, and so count as `observations` with this Σ ln w.
  void add_faded(const Design<T>& design, const Dataset<T>& data, T observations, T log_weights) {
    observations += sums_.observations, log_weights += sums_.log_weights;
    add(design, data, 0, data.rows());
    sums_.observations = observations, sums_.log_weights = log_weights;
  }

  /// Takes in the rows of the other, whose sums it moves to its own standardization.
  LSQ_NOINLINE void merge(const DesignStructure& structure, RunningSums& other) {
    const T skipped = skipped_ + other.skipped_;
    const bool first = empty();
    if (first && !other.empty()) *this = other;
    skipped_ = skipped;
    if (first || other.empty()) return;
    stats_.merge(other.stats_);
    follow_data(structure);
    other.sums_.move_to(structure, sums_.standardization);
    sums_.add(other.sums_);
  }

  /// Multiplies the weight of all rows so far, and their count. They never fade to nothing.
  void forget(T factor) {
    constexpr T faintest = T(1e-100);  // of one row: far below rounding, far above underflow
    if (empty() || factor == 1) return;
    factor = std::min(T(1), std::max(factor, faintest / sums_.observations));
    sums_.multiply_products(factor);
    sums_.observations *= factor;
    sums_.log_weights *= factor;
    stats_.root_weight *= std::sqrt(factor);
    scal(sums_.sensitivity.data(), std::sqrt(factor), sums_.sensitivity.size());
  }

  /// Whether the rows were summed under this basis. Bases of one type may differ, as in their
  /// knots.
  [[nodiscard]] bool has_basis(const Design<T>& design) const {
    constexpr T same = T(1e-9);  // other machines may round differently
    if (empty() || fingerprint_.empty()) return true;
    const Scratch<T> expected = fingerprint_of(design, fingerprint_);
    for (Index i = 0; i < expected.size(); ++i) {
      if (std::abs(expected[i] - fingerprint_[i]) > same * (1 + std::abs(fingerprint_[i]))) {
        return false;
      }
    }
    return true;
  }

  void for_each_field(auto& visit) { visit(stats_, sums_, fingerprint_, skipped_); }

 private:
  class Worker;

  /// A row of x, and after it the columns that the basis gives there.
  static Scratch<T> fingerprint_of(const Design<T>& design, Scratch<T> row) {
    const Index d = design.structure.predictors, p = design.structure.coefficients;
    row.resize(d + p);
    design.basis.evaluate({row.data(), 1, d, 1}, {&row[d], 1, p, 1});
    return row;
  }

  /// Moves the sums to a standardization that suits `stats_`, which know of rows that are to come.
  void follow_data(const DesignStructure& structure) {
    const Standardization<T> target = adapted(structure, stats_, sums_.standardization);
    if (sums_.observations > 0) return sums_.move_to(structure, target);
    sums_.standardization = target;
    sums_.clear(structure);
  }

  ColumnStats<T> stats_;
  Sums sums_;
  Scratch<T> fingerprint_;  ///< of one row, if the basis is called
  T skipped_ = 0;           ///< rows with a NaN
};

/// Sums one chunk of rows at a time.
template <class T>
class RunningSums<T>::Worker {
 public:
  struct Job {
    const Design<T>& design;
    const Dataset<T>& data;
    Standardization<T> standardization;  ///< to start from, so that merging seldom has to move sums
  };

  explicit Worker(const Job& job)
      : job_(job),
        structure_(job.design.structure),
        block_(job.design, job.data, Checks::all,
               job.design.block_rows(job.data.rows(), structure_.band > 0
                                                          ? Stored::nothing
                                                          : Stored::extended_columns)) {
    if (structure_.band == 0) dense_.emplace(structure_, block_.stride());
  }

  void sum(Index position, Index end) {
    Sums& sums = chunk_.sums_;
    chunk_.stats_.root_weight = sums.observations = 0;
    sums.standardization = job_.standardization;
    while (block_.next(position, end)) {
      if (chunk_.fingerprint_.empty() && structure_.evaluates()) take_fingerprint();
      chunk_.stats_.add(structure_, block_);
      chunk_.follow_data(structure_);
      dense_ ? dense_->add(block_, sums) : add_band(structure_, block_, {}, sums);
      probe_sensitivity(job_.design, block_, static_cast<T>(block_.rows()), sums);
      sums.observations += static_cast<T>(block_.rows());
      sums.log_weights += block_.weight_summary().log_sum;
    }
  }

  [[nodiscard]] RunningSums& sums() { return chunk_; }

 private:
  void take_fingerprint() {
    Scratch<T> row(structure_.predictors);
    for (Index v = 0; v < row.size(); ++v) row[v] = block_.values()[v][block_.rows() / 2];
    chunk_.fingerprint_ = fingerprint_of(job_.design, std::move(row));
  }

  const Job& job_;
  const DesignStructure& structure_;
  BlockReader<T> block_;
  std::optional<ExtendedDenseSummer<T>> dense_;
  RunningSums chunk_;
};

/// The sums of the rows first … end − 1.
template <class T>
NormalEquations<DoubleDouble<T>> accumulate_extended(const Design<T>& design,
                                                     const Dataset<T>& data, Index first,
                                                     Index end) {
  RunningSums<T> sums;
  sums.add(design, data, first, end);
  return std::move(sums).release();
}

}  // namespace lsq::detail
