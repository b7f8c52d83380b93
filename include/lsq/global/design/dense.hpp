// A dense design: its sums from blocks of working columns, and its predictions.
#pragma once

#include "lsq/global/design/columns.hpp"
#include "lsq/global/solve/normal_equations.hpp"

namespace lsq::detail {

inline GramShape gram_shape(const DesignStructure& structure) {
  return {structure.columns(), structure.columns() + structure.responses};
}

/// Room for the working columns and responses of a block, padded with columns of zeros.
template <class T>
Scratch<T> column_block(const GramShape& shape, Index stride) {
  Scratch<T> block = block_scratch<T>(shape.padded() * stride);
  std::fill(block.data() + shape.columns * stride, block.end(), T(0));
  return block;
}

/// Sums ZᵀZ and Zᵀ(Y − Z·trial) in plain precision.
template <class T>
class DenseSummer {
 public:
  static Index block_rows(const Design<T>& design, Index rows) {
    // Narrow data that come from memory are bound by it, and short blocks keep it busiest.
    constexpr Index narrow = 48, cached_rows = 4096, short_block = 128;
    const bool streams = design.structure.columns() <= narrow && rows > cached_rows;
    return design.block_rows(streams ? short_block : rows, Stored::columns);
  }

  DenseSummer(const Pass<T>& pass, Index stride)
      : pass_(pass), shape_(gram_shape(pass.structure())), z_(column_block<T>(shape_, stride)) {}

  void clear() { products_.assign_zeros(shape_.entries()); }

  void add(const BlockReader<T>& block) {
    const Index m = shape_.leading, k = shape_.columns - m;
    const MatrixView<T> z{z_.data(), block.padded(), shape_.columns, block.stride()};
    make_columns<T>({pass_.structure(), pass_.standardization, block.values(), z, block.roots()});
    for (Index r = 0; r < k && !pass_.trial.empty(); ++r) {
      gemv_sub_packs<T>(z.col(m + r), z.rows, {z.data, z.stride, &pass_.trial(0, r), k, m});
    }
    block.look_ahead(next_);
    syrk<false, T>({shape_, z.data, z.data, z.stride, z.rows, products_.data(), first_column(),
                    next_.data(), next_.size()});
  }

  void add_to(NormalEquations<T>& sums) const {
    sums.gather(shape_, first_column(), [this](Index at) { return products_[at]; });
  }

 private:
  [[nodiscard]] Index first_column() const { return pass_.with_gram ? 0 : shape_.leading; }

  const Pass<T>& pass_;
  GramShape shape_;
  Scratch<T> z_;
  Scratch<T> products_;
  Scratch<const T*> next_;
};

/// Sums ZᵀZ and ZᵀY in extended precision.
template <class T>
class ExtendedDenseSummer {
 public:
  ExtendedDenseSummer(const DesignStructure& structure, Index stride)
      : structure_(structure),
        shape_(gram_shape(structure)),
        high_(column_block<T>(shape_, stride)),
        low_(column_block<T>(shape_, stride)),
        norms_(shape_.padded(), 0),
        products_(block_scratch<T>(2 * shape_.entries())) {}

  /// (high + low)ᵀ(high + low): the first product exactly, the two mixed ones plainly.
  void add(const BlockReader<T>& block, NormalEquations<DoubleDouble<T>>& sums) {
    const Index rows = block.padded(), stride = block.stride();
    T *high = high_.data(), *low = low_.data();
    const bool has_low = make_extended_columns<T>({structure_,
                                                   sums.standardization,
                                                   block.values(),
                                                   {high, rows, shape_.columns, stride},
                                                   block.roots(),
                                                   block.weights(),
                                                   low,
                                                   norms_.data()});
    products_.assign_zeros(2 * shape_.entries());
    T *exact = products_.data(), *errors = exact + shape_.entries();
    block.look_ahead(next_);
    syrk<true, T>({shape_, high, high, stride, rows, exact, 0, next_.data(), next_.size(),
                   norms_.data(), errors});
    if (has_low) {
      syrk<false, T>({shape_, high, low, stride, rows, errors});
      syrk<false, T>({shape_, low, high, stride, rows, errors});
    }
    sums.gather(shape_, 0,
                [=](Index at) { return DoubleDouble<T>::two_sum(exact[at], errors[at]); });
  }

 private:
  const DesignStructure& structure_;
  GramShape shape_;
  Scratch<T> high_;
  Scratch<T> low_;
  Scratch<T> norms_;
  Scratch<T> products_;
  Scratch<const T*> next_;
};

/// Z·β for some packs of rows, without storing Z, where all columns have degree 1.
struct LinearValues {
  static constexpr std::size_t chains = 8;  ///< packs at once, which hide each other's latency

  template <class P, std::size_t Count, class T>
  LSQ_INLINE static void evaluate(const ColumnJob<T>& job, const T* beta, Index step, Index row,
                                  P (&values)[Count]) {
    LSQ_UNROLL
    for (P& value : values) value = beta[0];
    for (Index j = 1; j < job.out.cols; ++j) {
      const Index v = job.structure.factors[j - 1].variable;
      const AffineMap<T> map = job.standardization.maps[v];
      const P factor = beta[j * step];
      LSQ_UNROLL
      for (std::size_t i = 0; i < Count; ++i) {
        const P x = P::load(job.values[v] + row + i * P::size);
        values[i] = mul_add(fp_barrier(x - map.centre) * map.scale, factor, values[i]);
      }
    }
  }
};

}  // namespace lsq::detail
