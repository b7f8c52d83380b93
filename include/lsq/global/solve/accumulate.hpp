// Step 1 in plain precision: XᵀWX and XᵀWY in one pass, under a standardization that is fixed
// beforehand. running_sums.hpp has the same step in extended precision.
#pragma once

#include "lsq/global/design/banded.hpp"
#include "lsq/global/design/dense.hpp"
#include "lsq/global/design/series.hpp"
#include "lsq/global/solve/row_chunks.hpp"

namespace lsq::detail {

/// Sums one chunk of rows at a time, by a dense, series or banded Summer.
template <class T, class Summer>
class PassWorker {
 public:
  explicit PassWorker(const Pass<T>& pass)
      : pass_(pass),
        block_(pass.design, pass.data, pass.checks,
               Summer::block_rows(pass.design, pass.data.rows())),
        summer_(pass, block_.stride()) {}

  void sum(Index position, Index end) {
    observations_ = log_weights_ = 0;
    summer_.clear();
    while (block_.next(position, end)) {
      observations_ += static_cast<T>(block_.rows());
      log_weights_ += block_.weight_summary().log_sum;
      summer_.add(block_);
    }
  }

  void add_to(NormalEquations<T>& sums) {
    summer_.add_to(sums);
    if (!pass_.with_gram) return;
    sums.observations += observations_;
    sums.log_weights += log_weights_;
  }

 private:
  const Pass<T>& pass_;
  BlockReader<T> block_;
  Summer summer_;
  T observations_ = 0;
  T log_weights_ = 0;
};

/// Adds the rows first … end − 1 to the sums. No running sum takes more than some tens of terms,
/// so rounding errors do not grow with the number of rows.
template <class Summer, class T>
void sum_rows(const Pass<T>& pass, Index first, Index end, NormalEquations<T>& sums) {
  constexpr Index most_terms = 64, rows_per_spline = 64, wide = 64;
  const DesignStructure& structure = pass.structure();
  const Index block = Summer::block_rows(pass.design, pass.data.rows());
  // Wide blocks are slow, and cut finer so that threads can share them.
  const Index chunk = structure.band > 0
                          ? round_up(rows_per_spline * structure.columns(), block)
                          : block * (structure.columns() > wide ? most_terms / 4 : most_terms);
  Index part = chunk;
  while (part <= (end - first - 1) / most_terms) part *= most_terms;
  if (part == chunk) {
    using Worker = PassWorker<T, Summer>;
    return for_each_row_chunk<Worker>(pass, first, end, chunk,
                                      pass.design.basis.traits().thread_safe,
                                      [&](Worker& worker) { worker.add_to(sums); });
  }
  for (Index size = 0; first < end; first += size) {
    size = std::min(part, end - first);
    NormalEquations<T> partial(structure, {});
    sum_rows<Summer>(pass, first, first + size, partial);
    sums.add(partial);
  }
}

template <class T>
LSQ_NOINLINE void sum_rows(const Pass<T>& pass, NormalEquations<T>& sums) {
  const Index n = pass.data.rows();
  if (pass.structure().band > 0) return sum_rows<BandedSummer<T>>(pass, 0, n, sums);
  if (has_moments(pass.structure())) return sum_rows<SeriesSummer<T>>(pass, 0, n, sums);
  sum_rows<DenseSummer<T>>(pass, 0, n, sums);
}

/// The sums of all rows, from those of none.
template <class T>
NormalEquations<T> accumulate(const Design<T>& design, const Dataset<T>& data,
                              NormalEquations<T> sums, Checks checks = Checks::quick) {
  sum_rows<T>({design, data, checks, sums.standardization, sums.trial}, sums);
  return sums;
}

/// The same sums with the residuals of β in the place of Y: a step of iterative refinement.
template <class T>
NormalEquations<T> accumulate_residuals(const Design<T>& design, const Dataset<T>& data,
                                        NormalEquations<T> sums, const RowMatrix<T>& beta) {
  sums.trial = beta;
  sums.cross.reset(sums.columns(), sums.responses());
  sums.squares.assign_zeros(sums.responses());
  sum_rows<T>({design, data, Checks::quick, sums.standardization, sums.trial, false}, sums);
  return sums;
}

}  // namespace lsq::detail
