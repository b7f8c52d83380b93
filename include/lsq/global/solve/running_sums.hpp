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
  [[nodiscard]] const Sums& sums() const { return sums_; }
  [[nodiscard]] Sums release() && { return std::move(sums_); }

  /// Takes in the rows first … end − 1.
  LSQ_NOINLINE void add(const Design<T>& design, const Dataset<T>& data, Index first, Index end) {
    constexpr Index chunk = 1 << 15;  // rows that far outweigh a merge
    const typename Worker::Job job{design, data, sums_.standardization};
    for_each_row_chunk<Worker>(job, first, end, chunk, design.basis.traits().thread_safe,
                               [&](Worker& worker) { merge(design.structure, worker.sums()); });
  }

  /// Takes in a few checked rows that have faded, and so count as `observations` with this Σ ln w.
  /// A `leader` has taken the same rows at other weights, and its standardization is followed.
  void add_faded(const Design<T>& design, const Dataset<T>& data, T observations, T log_weights,
                 const RunningSums* leader) {
    observations += sums_.observations, log_weights += sums_.log_weights;
    if (leader != nullptr) {
      stats_ = leader->stats_;
      move_to(design.structure, leader->sums_.standardization);
    }
    Summer summer(design, data, design.structure.evaluates() ? Checks::all : Checks::none);
    summer.add(0, data.rows(), leader == nullptr, *this);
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

  /// Multiplies the count of rows and their residual sums of squares, which are given, and leaves
  /// the coefficients as they are.
  void fade_residuals(T factor, const Scratch<DoubleDouble<T>>& rss) {
    for (Index r = 0; r < rss.size(); ++r) sums_.squares[r] -= rss[r] * DoubleDouble<T>(1 - factor);
    sums_.observations *= factor;
    sums_.log_weights *= factor;
    scal(sums_.sensitivity.data(), std::sqrt(factor), sums_.sensitivity.size());
  }

  /// Subtracts a multiple of products of the same standardization.
  void take_out(Sums products, T multiple) {
    products.multiply_products(-multiple);
    products.observations = products.log_weights = 0;
    products.sensitivity.assign_zeros(products.columns());
    sums_.add(products);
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
  class Summer;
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
    move_to(structure, adapted(structure, stats_, sums_.standardization));
  }

  void move_to(const DesignStructure& structure, const Standardization<T>& target) {
    if (sums_.observations > 0 && target == sums_.standardization) return;
    if (sums_.observations > 0) return sums_.move_to(structure, target);
    sums_.standardization = target;
    sums_.clear(structure);
  }

  ColumnStats<T> stats_;
  Sums sums_;
  Scratch<T> fingerprint_;  ///< of one row, if the basis is called
  T skipped_ = 0;           ///< rows with a NaN
};

/// Adds rows to running sums, a block at a time.
template <class T>
class RunningSums<T>::Summer {
 public:
  LSQ_NOINLINE Summer(const Design<T>& design, const Dataset<T>& data, Checks checks)
      : design_(design),
        block_(
            design, data, checks,
            design.block_rows(data.rows(), design.structure.band > 0 ? Stored::nothing
                                                                     : Stored::extended_columns)) {
    if (design.structure.band == 0) dense_.emplace(design.structure, block_.stride());
  }

  /// The standardization stays as it is unless it `adapts`.
  LSQ_NOINLINE void add(Index position, Index end, bool adapts, RunningSums& to) {
    const DesignStructure& structure = design_.structure;
    Sums& sums = to.sums_;
    while (block_.next(position, end)) {
      if (to.fingerprint_.empty() && structure.evaluates()) to.fingerprint_ = fingerprint();
      if (adapts) {
        to.stats_.add(structure, block_);
        to.follow_data(structure);
      }
      dense_ ? dense_->add(block_, sums) : add_band(structure, block_, {}, sums);
      probe_sensitivity(design_, block_, static_cast<T>(block_.rows()), sums);
      sums.observations += static_cast<T>(block_.rows());
      sums.log_weights += block_.weight_summary().log_sum;
    }
  }

 private:
  [[nodiscard]] Scratch<T> fingerprint() const {
    Scratch<T> row(design_.structure.predictors);
    for (Index v = 0; v < row.size(); ++v) row[v] = block_.values()[v][block_.rows() / 2];
    return fingerprint_of(design_, std::move(row));
  }

  const Design<T>& design_;
  BlockReader<T> block_;
  std::optional<ExtendedDenseSummer<T>> dense_;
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

  explicit Worker(const Job& job) : job_(job), summer_(job.design, job.data, Checks::all) {}

  void sum(Index position, Index end) {
    chunk_.stats_.root_weight = chunk_.sums_.observations = 0;
    chunk_.sums_.standardization = job_.standardization;
    summer_.add(position, end, true, chunk_);
  }

  [[nodiscard]] RunningSums& sums() { return chunk_; }

 private:
  const Job& job_;
  Summer summer_;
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
