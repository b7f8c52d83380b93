// One pass over the rows in plain precision, in a frame that is fixed beforehand.
#pragma once

#include "lsq/global/design/banded.hpp"
#include "lsq/global/design/dense.hpp"
#include "lsq/global/design/series.hpp"
#include "lsq/global/solve/row_chunks.hpp"

namespace lsq::detail {

template <class T, int Size>
struct Pass {
  const Design<T, Size>& design;
  const Dataset<T>& source;
  const Standardization<T, Size>& standardization;
  Checks checks;
  const T* trial = nullptr;  ///< m×k coefficients, row-major: the sums are of Y − Z·pilot
  bool all = true;           ///< false if the Gram matrix is known already

  [[nodiscard]] const DesignStructure<Size>& structure() const { return design.structure; }
  [[nodiscard]] bool by_moments() const {
    return structure().is_series() && structure().responses == 1 && structure().coefficients > 1;
  }
};

/// Sums one chunk of rows at a time.
template <class T, int Size>
class PassWorker {
 public:
  explicit PassWorker(const Pass<T, Size>& pass)
      : pass_(pass),
        structure_(pass.structure()),
        shape_{structure_.columns(), structure_.columns() + structure_.responses},
        block_(pass.design, pass.source, pass.checks, rows_per_block(pass)) {
    if (structure_.band > 0) {
      band_sums_.standardization = pass.standardization;
    } else if (pass.by_moments()) {
      columns_.resize(moments_per_degree * structure_.columns() * max_lanes);
    } else {
      columns_.resize(shape_.padded() * block_.stride());
      std::fill(&columns_[0] + shape_.columns * block_.stride(), columns_.end(), T(0));
    }
  }

  static Index rows_per_block(const Pass<T, Size>& pass) {
    const bool stores_columns = pass.structure().band == 0 && !pass.by_moments();
    const Index n = pass.source.rows(), rows = block_rows(pass.structure(), n, stores_columns);
    // Narrow data that come from memory are bound by it, and short blocks keep it busiest.
    constexpr Index narrow = 48, cached_rows = 4096, short_block = 128;
    const bool streams = stores_columns && pass.structure().columns() <= narrow && n > cached_rows;
    return streams ? std::min(rows, short_block) : rows;
  }

  void sum(Index position, Index end) {
    observations_ = log_weights_ = 0;
    if (structure_.band > 0) {
      band_sums_.clear(structure_);
    } else {
      products_.assign_zeros(pass_.by_moments() ? moments_per_degree * structure_.columns()
                                                : shape_.entries());
    }
    while (block_.next(position, end)) {
      observations_ += static_cast<T>(block_.rows());
      log_weights_ += block_.weight_summary().log_sum;
      if (structure_.band > 0) {
        add_band(structure_, block_, pass_.trial, band_sums_);
      } else if (pass_.by_moments()) {
        add_block_moments();
      } else {
        add_block_products();
      }
    }
  }

  void add_to(NormalEquations<T, Size>& sums) {
    if (structure_.band > 0) {
      if (!pass_.all) band_sums_.gram.reset(structure_.columns(), structure_.band);
      sums.add(band_sums_);
    } else if (pass_.by_moments()) {
      gather_moments(products_.data(), pass_.all, sums);
    } else {
      sums.gather(shape_, first_column(), [this](Index at) { return products_[at]; });
    }
    if (!pass_.all) return;
    sums.observations += observations_;
    sums.log_weights += log_weights_;
  }

 private:
  [[nodiscard]] Index first_column() const { return pass_.all ? 0 : shape_.leading; }

  void add_block_moments() {
    const Standardization<T, Size>& standardization = pass_.standardization;
    add_moments<T>({block_.values()[0], block_.values()[1], block_.roots(), block_.padded(),
                    standardization.maps[0], standardization.maps[1], standardization.root_unit,
                    structure_.columns() - 1, pass_.trial, columns_.data(), products_.data()});
  }

  void add_block_products() {
    const Index m = shape_.leading, k = structure_.responses;
    const Index rows = block_.padded(), stride = block_.stride();
    T* z = columns_.data();
    make_columns<T, Size>({structure_, pass_.standardization, block_.values(), rows, m + k, z,
                           stride, block_.roots()});
    for (Index r = 0; r < k && pass_.trial != nullptr; ++r) {
      gemv_sub_packs<T>(z + (m + r) * stride, rows, {z, stride, pass_.trial + r, k, m});
    }
    Buffer<const T*, 2 * Size> next;
    block_.look_ahead(next);
    syrk<false, T>(
        {shape_, z, z, stride, rows, products_.data(), first_column(), next.data(), next.size()});
  }

  const Pass<T, Size>& pass_;
  const DesignStructure<Size>& structure_;
  GramShape shape_;
  BlockReader<T, Size> block_;
  BlockBuffer<T> columns_;
  Buffer<T, Index{Size} * (Size + GramShape::group), 64> products_;
  NormalEquations<T, Size> band_sums_;
  T observations_ = 0;
  T log_weights_ = 0;
};

/// Adds the rows first … end − 1 to the sums. No running sum takes more than some tens of terms,
/// so rounding errors do not grow with the number of rows.
template <class T, int Size>
void sum_rows(const Pass<T, Size>& pass, Index first, Index end, NormalEquations<T, Size>& sums) {
  constexpr Index most_terms = 64, rows_per_spline = 64, wide = 64;
  const DesignStructure<Size>& structure = pass.structure();
  const Index block = PassWorker<T, Size>::rows_per_block(pass);
  // Wide blocks are slow, and cut finer so that threads can share them.
  const Index chunk = structure.band > 0
                          ? round_up(rows_per_spline * structure.columns(), block)
                          : block * (structure.columns() > wide ? most_terms / 4 : most_terms);
  if (end - first > most_terms * chunk) {
    const Index middle = first + round_up((end - first) / 2, chunk);
    NormalEquations<T, Size> rest;
    rest.clear(structure);
    sum_rows(pass, first, middle, sums);
    sum_rows(pass, middle, end, rest);
    sums.add(rest);
    return;
  }
  for_each_row_chunk<PassWorker<T, Size>>(
      pass, first, end, chunk, pass.design.thread_safe,
      [&](PassWorker<T, Size>& worker) { worker.add_to(sums); });
}

}  // namespace lsq::detail
