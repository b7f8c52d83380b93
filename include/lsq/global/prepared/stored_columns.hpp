// The working columns Z, kept so that Zᵀy and yᵀy take one pass in extended precision.
#pragma once

#include <optional>

#include "lsq/detail/sort.hpp"
#include "lsq/global/design/banded.hpp"
#include "lsq/global/design/columns.hpp"

namespace lsq::detail {

/// A block of weighted columns. Column 0 holds the roots of the weights.
template <class T>
struct StoredBlock {
  const T* high;
  const T* low;  ///< null if all low parts are zero
  const T* norms;
  Index rows;  ///< a multiple of max_lanes, and the stride
  Index columns;
  const T* ahead;  ///< as many numbers that will soon be read
};

template <class T>
struct CrossJob {
  StoredBlock<T> z;
  const T* y;
  AffineMap<T> map;  ///< which must not round y
  T* high;           ///< room for the weighted response
  T* low;
  T* lanes;  ///< 2·max_lanes numbers for each column, and then for yᵀy
};

/// Adds Zᵀy and yᵀy of a block to sums that are kept lane by lane.
struct CrossLoop {
  template <class P, class T>
  LSQ_INLINE static void run(const CrossJob<T>& shared) {
    const CrossJob<T> job = shared;
    job.z.low != nullptr ? add_block<P, true>(job) : add_block<P, false>(job);
  }

  template <class P, bool Low, class T>
  LSQ_INLINE static void add_block(const CrossJob<T>& job) {
    using E = DoubleDouble<P>;
    const StoredBlock<T>& z = job.z;
    P squares = T(0);
    for (Index i = 0; i < z.rows; i += P::size) {
      const P y = fp_barrier(P::load(job.y + i) - P(job.map.centre)) * P(job.map.scale);
      const P root = P::load(z.high + i);
      E weighted(y * root);
      if constexpr (Low) {
        weighted = E(y) * E(root, P::load(z.low + i));
        weighted.lo.store(job.low + i);
      }
      weighted.hi.store(job.high + i);
      squares = mul_add(weighted.hi, weighted.hi, squares);
    }
    const T norm = std::sqrt(sum(squares));
    Index j = 0;
    for (; j + 4 <= z.columns; j += 4) add<P, Low, 4>(job, z, j, norm, job.lanes);
    for (; j < z.columns; ++j) add<P, Low, 1>(job, z, j, norm, job.lanes);
    const StoredBlock<T> response{job.high, job.low, &norm, z.rows, 1, job.high};
    add<P, Low, 1>(job, response, 0, norm, job.lanes + 2 * max_lanes * z.columns);
  }

  /// The products of `Count` columns with the response, whose norm this is.
  template <class P, bool Low, int Count, class T>
  LSQ_INLINE static void add(const CrossJob<T>& job, const StoredBlock<T>& z, Index first, T norm,
                             T* lanes) {
    using E = DoubleDouble<P>;
    constexpr T headroom = 4;  // over the bound of Cauchy and Schwarz, as `add_product` needs
    P offsets[std::size_t{Count}], sums[std::size_t{Count}], errors[std::size_t{Count}];
    LSQ_UNROLL
    for (int c = 0; c < Count; ++c) {
      sums[c] = offsets[c] = fp_barrier(headroom * z.norms[first + c] * norm);
      errors[c] = T(0);
    }
    const T* const ahead = z.ahead + first * z.rows;
    for (Index i = 0; i < z.rows; i += P::size) {
      const P y = P::load(job.high + i);
      LSQ_UNROLL
      for (int c = 0; c < Count; ++c) {
        const Index at = (first + c) * z.rows + i;
        const P column = P::load(z.high + at);
        prefetch(ahead + Count * i + c * P::size);
        add_product(sums[c], errors[c], column, y);
        if constexpr (Low) {
          errors[c] += mul_add(column, P::load(job.low + i), P::load(z.low + at) * y);
        }
      }
    }
    LSQ_UNROLL
    for (int c = 0; c < Count; ++c) {
      T* const at = lanes + 2 * max_lanes * (first + c);
      const E total =
          E(P::load(at), P::load(at + max_lanes)) + E(fp_barrier(sums[c] - offsets[c]), errors[c]);
      total.hi.store(at);
      total.lo.store(at + max_lanes);
    }
  }
};

/// Rows keep their places in the data. One that does not count is zero.
template <class T>
class StoredColumns {
  using N = DoubleDouble<T>;

 public:
  StoredColumns(const Design<T>& design, const Dataset<T>& data,
                const Standardization<T>& standardization)
      : rows_(data.rows()), columns_(design.structure.columns()) {
    const Index blocks = (rows_ + height - 1) / height;
    high_.assign_zeros(round_up(rows_, max_lanes) * columns_);
    norms_.assign_zeros(blocks * columns_);
    counts_.assign_zeros(rows_);
    complete_.assign_zeros(blocks);
    BlockReader<T> block(design, data, Checks::all, height);
    for (Index position = 0; block.next(position, rows_);) store(design, standardization, block);
    counted_row_ = std::find(counts_.begin(), counts_.end(), 1) - counts_.begin();
  }

  /// The map of y: centred if that is allowed and exact, as it is where y lies far from zero.
  /// There is none if a value is missing or too large.
  [[nodiscard]] std::optional<AffineMap<T>> response_map(const InputView<T>& y,
                                                         bool centred) const {
    T room[height], low = filler(y), high = low;
    for (Index first = 0; first < rows_; first += height) {
      const T* values = read(y, first, room);
      if (!all_finite(values, padded(first), true)) return {};
      Interval<T> extent{};
      find_extent(masked(y, first, values, room), padded(first), extent);
      low = std::min(low, extent.low), high = std::max(high, extent.high);
    }
    const bool exact = low > 0 ? high <= 2 * low : low >= 2 * high;  // by Sterbenz's lemma
    const T centre = centred && exact ? low + (high - low) / 2 : 0;
    const T reach = std::max(high - centre, centre - low), size = reach > 0 ? reach : centre;
    return AffineMap<T>{centre, size != 0 ? unit_scale(size) : 1};
  }

  /// Sets Zᵀy and yᵀy, under the map that the sums have for y.
  void sum_response(const InputView<T>& y, NormalEquations<N>& sums) const {
    alignas(cache_line) T room[height], high[height], low[height];
    Scratch<T> lanes;
    lanes.assign_zeros(2 * max_lanes * (columns_ + 1));
    for (Index first = 0; first < rows_; first += height) {
      const Index lead = std::min(usual_lead, high_.size() - (first + padded(first)) * columns_);
      const StoredBlock<T> z{&high_[first * columns_],
                             low_.empty() ? nullptr : &low_[first * columns_],
                             &norms_[first / height * columns_],
                             padded(first),
                             columns_,
                             &high_[first * columns_ + lead]};
      vectorised<CrossLoop, T>(CrossJob<T>{z, masked(y, first, read(y, first, room), room),
                                           sums.standardization.maps.back(), high, low,
                                           lanes.data()});
    }
    for (Index j = 0; j <= columns_; ++j) {
      const T* lane = &lanes[2 * max_lanes * j];
      T total = 0, error = 0;
      for (Index i = 0; i < max_lanes; ++i) {
        const N next = N::two_sum(total, lane[i]);
        total = next.hi, error += next.lo + lane[max_lanes + i];
      }
      (j < columns_ ? sums.cross(j, 0) : sums.squares[0]) = N::two_sum(total, error);
    }
  }

 private:
  static constexpr Index height = 256;  ///< of a block: the error of `add_product` grows with it
  static constexpr Index usual_lead = 8 * height;  ///< numbers, by which prefetching runs ahead

  [[nodiscard]] Index count(Index first) const { return std::min(height, rows_ - first); }
  [[nodiscard]] Index padded(Index first) const { return round_up(count(first), max_lanes); }

  /// A y that counts, to stand in for those that do not.
  [[nodiscard]] T filler(const InputView<T>& y) const {
    T value = 0;
    y.read(counted_row_, 1, &value, 1);
    return value;
  }

  /// The block of y from row `first` on, in the caller's memory or in `room`.
  const T* read(const InputView<T>& y, Index first, T* room) const {
    if (y.column(0) != nullptr && count(first) == padded(first)) return y.column(0) + first;
    y.read(first, count(first), room, height);
    std::fill(room + count(first), room + padded(first), filler(y));
    return room;
  }

  const T* masked(const InputView<T>& y, Index first, const T* values, T* room) const {
    if (complete_[first / height] != 0) return values;
    const T other = filler(y);
    for (Index i = 0; i < padded(first); ++i) {
      room[i] = i < count(first) && counts_[first + i] != 0 ? values[i] : other;
    }
    return room;
  }

  void store(const Design<T>& design, const Standardization<T>& standardization,
             const BlockReader<T>& block) {
    const DesignStructure& structure = design.structure;
    const Index first = block.source_row(0) / height * height, stride = padded(first);
    Scratch<T> high(columns_ * height, 0), low(columns_ * height, 0);
    T* const norms = &norms_[first / height * columns_];
    const MatrixView<T> z{high.data(), block.padded(), structure.band > 0 ? 1 : columns_, height};
    const bool has_low =
        make_extended_columns<T>({structure, standardization, block.values(), z, block.roots(),
                                  block.weights(), low.data(), norms});
    for (Index a = 0; a < structure.band; ++a) {
      for (Index i = 0; i < block.rows(); ++i) {
        const Index j = block.band_start()[i] + 1 + a;
        const N entry = N(high[i], low[i]) * N(block.band(a)[i]);
        high[j * height + i] = entry.hi, low[j * height + i] = entry.lo;
        norms[j] = std::hypot(norms[j], entry.hi);
      }
    }
    // Without low parts, the roots have to be powers of two.
    if (low_.empty() && (has_low || block.weights() != nullptr)) low_.assign_zeros(high_.size());
    for (Index j = 0; j < columns_; ++j) {
      for (Index i = 0; i < block.rows(); ++i) {
        const Index at = first * columns_ + j * stride + block.source_row(i) - first;
        high_[at] = high[j * height + i];
        if (!low_.empty()) low_[at] = low[j * height + i];
      }
    }
    for (Index i = 0; i < block.rows(); ++i) counts_[block.source_row(i)] = 1;
    complete_[first / height] = block.rows() == count(first) ? 1 : 0;
  }

  Index rows_;
  Index columns_;
  Scratch<T> high_;  ///< block after block, each column-major
  Scratch<T> low_;   ///< the same, or empty
  Scratch<T> norms_;
  Scratch<char> counts_;    ///< whether each row does
  Scratch<char> complete_;  ///< whether all rows of each block count
  Index counted_row_ = 0;
};

}  // namespace lsq::detail
