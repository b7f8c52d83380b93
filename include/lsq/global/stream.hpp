// Sums in extended precision that take each row once, in a frame that follows the data. They are
// the state of an Accumulator, and what `ols` falls back on.
#pragma once

#include "lsq/global/band.hpp"
#include "lsq/global/chunks.hpp"
#include "lsq/global/columns.hpp"

namespace lsq::detail {

template <class T, int Size>
struct Stream {
  Spread<T, Size> spread;
  Sums<Extended<T>, Size> sums;
  Buffer<T, 2 * Size> witness;  ///< if the basis is called: one row's x, and its columns

  [[nodiscard]] bool empty() const { return spread.root_weight == 0; }

  /// Whether a basis gives the witness's columns. Bases of one type may differ, as in their knots.
  [[nodiscard]] bool fits(const Model<T, Size>& model) const {
    constexpr T same = T(1e-9);  // other machines may round differently
    if (empty() || witness.size() == 0) return true;
    Buffer<T, 2 * Size> mine = witness;
    testify(model, mine);
    for (Index i = 0; i < mine.size(); ++i) {
      if (std::abs(mine[i] - witness[i]) > same * (1 + std::abs(witness[i]))) return false;
    }
    return true;
  }

  /// Fills in the columns of a witness.
  static void testify(const Model<T, Size>& model, Buffer<T, 2 * Size>& row) {
    const Index d = model.layout.predictors, p = model.layout.coefficients;
    row.resize(d + p);
    model.call(model.basis, {row.data(), 1, 1, d, &row[d], 1, p});
  }

  /// Moves the sums to a frame that suits `spread`, which has taken in rows that are to come.
  void follow_spread(const Layout<Size>& layout) {
    Frame<T, Size> frame = sums.frame;
    adapt_frame(layout, spread, frame);
    if (sums.observations > 0) {
      sums.move_to(layout, frame);
    } else {
      sums.frame = frame;
      sums.clear(layout);
    }
  }

  /// Takes in the rows of another stream, whose sums it moves to its own frame.
  [[gnu::noinline]] void merge(const Layout<Size>& layout, Stream& other) {
    if (other.empty()) return;
    if (empty()) {
      *this = other;
      return;
    }
    spread.merge(other.spread);
    follow_spread(layout);
    other.sums.move_to(layout, sums.frame);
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
    spread.root_weight *= std::sqrt(factor);
    multiply(sums.sensitivity.data(), std::sqrt(factor), sums.sensitivity.size());
  }
};

/// Makes a Stream of one chunk of rows at a time.
template <class T, int Size>
class StreamWorker {
 public:
  struct Job {
    const Model<T, Size>& model;
    const Source<T>& source;
    Frame<T, Size> frame;  ///< to start from, so that merging seldom has to move sums
  };

  explicit StreamWorker(const Job& job)
      : job_(job),
        layout_(job.model.layout),
        shape_{layout_.columns(), layout_.columns() + layout_.responses},
        block_(job.model, job.source, Checks::all,
               block_rows(layout_, job.source.rows(), layout_.band == 0)) {
    if (layout_.band > 0) return;
    for (BlockBuffer<T>* part : {&high_, &low_}) {
      part->resize(shape_.padded() * block_.stride());
      std::fill(part->data() + shape_.columns * block_.stride(), part->end(), T(0));
    }
    norms_.assign_zeros(shape_.padded());
  }

  void sum(Index position, Index end) {
    Sums<Extended<T>, Size>& sums = stream_.sums;
    stream_.spread.root_weight = sums.observations = 0;
    sums.frame = job_.frame;
    while (block_.next(position, end)) {
      if (stream_.witness.size() == 0 && layout_.evaluates()) {
        for (Index v = 0; v < layout_.predictors; ++v) {
          stream_.witness.push_back(block_.values()[v][block_.rows() / 2]);
        }
        stream_.testify(job_.model, stream_.witness);
      }
      stream_.spread.add(layout_, block_);
      stream_.follow_spread(layout_);
      if (layout_.band > 0) {
        add_band(layout_, block_, static_cast<const T*>(nullptr), sums);
      } else {
        add_block_products(sums);
      }
      probe_sensitivity(job_.model, block_, static_cast<T>(block_.rows()), sums);
      sums.observations += static_cast<T>(block_.rows());
      sums.log_weights += block_.weighing().log_sum;
    }
  }

  [[nodiscard]] Stream<T, Size>& stream() { return stream_; }

 private:
  /// (high + low)ᵀ(high + low): the first product exactly, the two mixed ones plainly.
  void add_block_products(Sums<Extended<T>, Size>& sums) {
    const Index rows = block_.padded(), stride = block_.stride();
    T *high = high_.data(), *low = low_.data();
    const bool has_low = make_extended_columns<T, Size>(
        {layout_, sums.frame, block_.values(), rows, shape_.columns, high, stride, block_.roots(),
         block_.weights(), low, norms_.data()});
    products_.assign_zeros(2 * shape_.entries());
    T *exact = products_.data(), *errors = exact + shape_.entries();
    Buffer<const T*, 2 * Size> next;
    block_.look_ahead(next);
    add_products<true, T>({shape_, high, high, stride, rows, exact, 0, next.data(), next.size(),
                           norms_.data(), errors});
    if (has_low) {
      add_products<false, T>({shape_, high, low, stride, rows, errors});
      add_products<false, T>({shape_, low, high, stride, rows, errors});
    }
    sums.gather(shape_, 0, [=](Index at) { return Extended<T>::sum(exact[at], errors[at]); });
  }

  const Job& job_;
  const Layout<Size>& layout_;
  GramShape shape_;
  Reader<T, Size> block_;
  BlockBuffer<T> high_;
  BlockBuffer<T> low_;
  Buffer<T, Size> norms_;
  Buffer<T, Index{Size + GramShape::group} * 2 * Size, 64> products_;
  Stream<T, Size> stream_;
};

/// Adds the rows first … end − 1 of a source to a stream.
template <class T, int Size>
[[gnu::noinline]] void stream_rows(const Model<T, Size>& model, const Source<T>& source,
                                   Index first, Index end, Stream<T, Size>& stream) {
  using Worker = StreamWorker<T, Size>;
  constexpr Index chunk = 1 << 15;  // rows that far outweigh a merge
  const typename Worker::Job job{model, source, stream.sums.frame};
  for_each_row_chunk<Worker>(job, first, end, chunk, model.thread_safe,
                             [&](Worker& worker) { stream.merge(model.layout, worker.stream()); });
}

}  // namespace lsq::detail
