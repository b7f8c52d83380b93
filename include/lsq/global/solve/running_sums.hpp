// Sums in extended precision that take each row once, in a frame that follows the data. They are
// the state of an Accumulator, and what `ols` falls back on.
#pragma once

#include "lsq/global/design/banded.hpp"
#include "lsq/global/design/dense.hpp"
#include "lsq/global/solve/row_chunks.hpp"

namespace lsq::detail {

template <class T, int Size>
struct RunningSums {
  ColumnStats<T, Size> stats;
  NormalEquations<DoubleDouble<T>, Size> sums;
  Buffer<T, 2 * Size> witness;  ///< if the basis is called: one row's x, and its columns

  [[nodiscard]] bool empty() const { return stats.root_weight == 0; }

  /// Whether a basis gives the witness's columns. Bases of one type may differ, as in their knots.
  [[nodiscard]] bool fits(const Design<T, Size>& design) const {
    constexpr T same = T(1e-9);  // other machines may round differently
    if (empty() || witness.size() == 0) return true;
    Buffer<T, 2 * Size> mine = witness;
    testify(design, mine);
    for (Index i = 0; i < mine.size(); ++i) {
      if (std::abs(mine[i] - witness[i]) > same * (1 + std::abs(witness[i]))) return false;
    }
    return true;
  }

  /// Fills in the columns of a witness.
  static void testify(const Design<T, Size>& design, Buffer<T, 2 * Size>& row) {
    const Index d = design.structure.predictors, p = design.structure.coefficients;
    row.resize(d + p);
    design.call(design.basis, {row.data(), 1, 1, d, &row[d], 1, p});
  }

  /// Moves the sums to a frame that suits `spread`, which has taken in rows that are to come.
  void follow_spread(const DesignStructure<Size>& structure) {
    Standardization<T, Size> standardization = sums.standardization;
    adapt_standardization(structure, stats, standardization);
    if (sums.observations > 0) {
      sums.move_to(structure, standardization);
    } else {
      sums.standardization = standardization;
      sums.clear(structure);
    }
  }

  /// Takes in the rows of another stream, whose sums it moves to its own frame.
  LSQ_NOINLINE void merge(const DesignStructure<Size>& structure, RunningSums& other) {
    if (other.empty()) return;
    if (empty()) {
      *this = other;
      return;
    }
    stats.merge(other.stats);
    follow_spread(structure);
    other.sums.move_to(structure, sums.standardization);
    sums.add(other.sums);
  }

  /// Multiplies the weight of all rows so far, and their count. They never fade to nothing.
  void forget(T factor) {
    constexpr T faintest = T(1e-100);  // of one row: far below rounding, far above underflow
    if (empty() || factor == 1) return;
    factor = std::min(T(1), std::max(factor, faintest / sums.observations));
    sums.multiply_products(factor);
    sums.observations *= factor;
    sums.log_weights *= factor;
    stats.root_weight *= std::sqrt(factor);
    scal(sums.sensitivity.data(), std::sqrt(factor), sums.sensitivity.size());
  }
};

/// Makes a Stream of one chunk of rows at a time.
template <class T, int Size>
class StreamWorker {
 public:
  struct Job {
    const Design<T, Size>& design;
    const Dataset<T>& source;
    Standardization<T, Size>
        standardization;  ///< to start from, so that merging seldom has to move sums
  };

  explicit StreamWorker(const Job& job)
      : job_(job),
        structure_(job.design.structure),
        shape_{structure_.columns(), structure_.columns() + structure_.responses},
        block_(job.design, job.source, Checks::all,
               block_rows(structure_, job.source.rows(), structure_.band == 0)) {
    if (structure_.band > 0) return;
    for (BlockBuffer<T>* part : {&high_, &low_}) {
      part->resize(shape_.padded() * block_.stride());
      std::fill(part->data() + shape_.columns * block_.stride(), part->end(), T(0));
    }
    norms_.assign_zeros(shape_.padded());
  }

  void sum(Index position, Index end) {
    NormalEquations<DoubleDouble<T>, Size>& sums = stream_.sums;
    stream_.stats.root_weight = sums.observations = 0;
    sums.standardization = job_.standardization;
    while (block_.next(position, end)) {
      if (stream_.witness.size() == 0 && structure_.evaluates()) {
        for (Index v = 0; v < structure_.predictors; ++v) {
          stream_.witness.push_back(block_.values()[v][block_.rows() / 2]);
        }
        stream_.testify(job_.design, stream_.witness);
      }
      stream_.stats.add(structure_, block_);
      stream_.follow_spread(structure_);
      if (structure_.band > 0) {
        add_band(structure_, block_, static_cast<const T*>(nullptr), sums);
      } else {
        add_block_products(sums);
      }
      probe_sensitivity(job_.design, block_, static_cast<T>(block_.rows()), sums);
      sums.observations += static_cast<T>(block_.rows());
      sums.log_weights += block_.weight_summary().log_sum;
    }
  }

  [[nodiscard]] RunningSums<T, Size>& stream() { return stream_; }

 private:
  /// (high + low)ᵀ(high + low): the first product exactly, the two mixed ones plainly.
  void add_block_products(NormalEquations<DoubleDouble<T>, Size>& sums) {
    const Index rows = block_.padded(), stride = block_.stride();
    T *high = high_.data(), *low = low_.data();
    const bool has_low = make_extended_columns<T, Size>(
        {structure_, sums.standardization, block_.values(), rows, shape_.columns, high, stride,
         block_.roots(), block_.weights(), low, norms_.data()});
    products_.assign_zeros(2 * shape_.entries());
    T *exact = products_.data(), *errors = exact + shape_.entries();
    Buffer<const T*, 2 * Size> next;
    block_.look_ahead(next);
    syrk<true, T>({shape_, high, high, stride, rows, exact, 0, next.data(), next.size(),
                   norms_.data(), errors});
    if (has_low) {
      syrk<false, T>({shape_, high, low, stride, rows, errors});
      syrk<false, T>({shape_, low, high, stride, rows, errors});
    }
    sums.gather(shape_, 0,
                [=](Index at) { return DoubleDouble<T>::two_sum(exact[at], errors[at]); });
  }

  const Job& job_;
  const DesignStructure<Size>& structure_;
  GramShape shape_;
  BlockReader<T, Size> block_;
  BlockBuffer<T> high_;
  BlockBuffer<T> low_;
  Buffer<T, Size> norms_;
  Buffer<T, Index{Size + GramShape::group} * 2 * Size, 64> products_;
  RunningSums<T, Size> stream_;
};

/// Adds the rows first … end − 1 of a source to a stream.
template <class T, int Size>
LSQ_NOINLINE void stream_rows(const Design<T, Size>& design, const Dataset<T>& source, Index first,
                              Index end, RunningSums<T, Size>& stream) {
  using Worker = StreamWorker<T, Size>;
  constexpr Index chunk = 1 << 15;  // rows that far outweigh a merge
  const typename Worker::Job job{design, source, stream.sums.standardization};
  for_each_row_chunk<Worker>(job, first, end, chunk, design.thread_safe, [&](Worker& worker) {
    stream.merge(design.structure, worker.stream());
  });
}

}  // namespace lsq::detail
