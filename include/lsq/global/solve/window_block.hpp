// The rows of all windows that share one row, as working columns under one
// standardization.
#pragma once

#include "lsq/global/design/columns.hpp"
#include "lsq/global/solve/rank.hpp"
#include "lsq/global/solve/sensitivity.hpp"

namespace lsq::detail {

/// The variables are centred on the shared row, which suits each window whatever the others hold.
/// Their powers are plain, for those do not mind a scale that is set by a row outside the window.
template <class T>
class WindowBlock {
 public:
  using N = DoubleDouble<T>;

  /// For runs within so many rows.
  WindowBlock(const Design<T>& design, const Dataset<T>& data, Index most_rows)
      : design_(design),
        structure_(design.structure),
        data_(data),
        block_(design, data, Checks::all, design.block_rows(most_rows, Stored::nothing)) {}

  /// Loads the rows of windows of about `window` rows, which all hold the shared row and one more.
  void load(Range rows, Index shared, Index window, NormalEquations<N>& sums) {
    first_ = rows.begin;
    stride_ = round_up(rows.size(), max_lanes);
    values_.assign_zeros((structure_.variables.size() + 2) * stride_);
    columns_.resize(2 * width() * stride_);
    ColumnStats<T> stats;
    for (Index position = first_; block_.next(position, rows.end);) {
      stats.add(structure_, block_);
      keep_block();
    }
    centre_on(shared, stats, sums.standardization);
    sums.clear(structure_);
    if (block_.rows() > 0) probe_sensitivity(design_, block_, static_cast<T>(window), sums);
    make_working_columns(shared, sums.standardization);
  }

  /// Whether some rows are so far below the scale that their squares may underflow.
  [[nodiscard]] bool may_underflow() const { return may_underflow_; }
  [[nodiscard]] bool counts(Index row) const { return roots()[row - first_] > 0; }

  /// The working columns and responses.
  [[nodiscard]] Index width() const { return structure_.columns() + structure_.responses; }

  void copy_row(Index row, N* out) const {
    const T* high = &columns_[row - first_];
    for (Index j = 0; j < width(); ++j) out[j] = {high[j * stride_], high[(width() + j) * stride_]};
  }

 private:
  T* variable(Index v) { return &values_[(v + 2) * stride_]; }
  [[nodiscard]] const T* roots() const { return values_.data(); }
  [[nodiscard]] const T* weights() const { return data_.weighted() ? &values_[stride_] : nullptr; }

  void keep_block() {
    for (Index i = 0; i < block_.rows(); ++i) {
      const Index at = block_.source_row(i) - first_;
      values_[at] = block_.roots()[i];
      if (data_.weighted()) values_[stride_ + at] = block_.weights()[i];
      for (Index v = 0; v < structure_.variables.size(); ++v) {
        variable(v)[at] = block_.values()[v][i];
      }
    }
  }

  void centre_on(Index row, const ColumnStats<T>& stats, Standardization<T>& standardization) {
    // Each window also holds a neighbour of the row. So the mean, a better centre, is safe if near.
    constexpr T steps_away = 1024;  // costs six of the 32 digits at worst
    const bool inside = !data_.weighted() && row > first_ && row + 1 - first_ < stride_ &&
                        counts(row - 1) && counts(row + 1);
    standardization.root_unit = root_unit_for(stats.root_weight);
    standardization.maps.resize(structure_.variables.size());
    for (Index v = 0; v < standardization.maps.size(); ++v) {
      standardization.maps[v] = linear_map(stats.summaries[v], T(0));
      const T* x = variable(v) + (row - first_);
      const T step = inside ? std::min(std::abs(x[1] - x[0]), std::abs(x[0] - x[-1])) : 0;
      if (std::abs(standardization.maps[v].centre - x[0]) > steps_away * step) {
        standardization.maps[v].centre = x[0];
      }
    }
    keep_useful_centres(structure_, stats, standardization);
  }

  void make_working_columns(Index shared, const Standardization<T>& standardization) {
    // Powers of two by which a column may be small, well short of `underflow_limit`.
    constexpr int headroom = 300;
    const T small = scaled(T(1), -static_cast<int>(headroom / (structure_.degree + 1)));
    Scratch<const T*> values;
    may_underflow_ = false;
    for (Index v = 0; v < standardization.maps.size(); ++v) {
      T* x = variable(v);
      values.push_back(x);
      for (Index i = 0; i < stride_; ++i) {
        if (roots()[i] == 0) x[i] = x[shared - first_];
        const T gap = std::abs(x[i] - standardization.maps[v].centre),
                root = roots()[i] * standardization.root_unit;
        may_underflow_ |=
            (gap > 0 && gap * standardization.maps[v].scale < small) || (root > 0 && root < small);
      }
    }
    Scratch<T> norms(width());
    make_extended_columns<T>({structure_,
                              standardization,
                              values.data(),
                              {columns_.data(), stride_, width(), stride_},
                              roots(),
                              weights(),
                              &columns_[width() * stride_],
                              norms.data()});
  }

  const Design<T>& design_;
  const DesignStructure& structure_;
  const Dataset<T>& data_;
  BlockReader<T> block_;
  Scratch<T> values_;   ///< columns: the roots of w, w, the variables
  Scratch<T> columns_;  ///< the high parts, then the low
  Index first_ = 0;
  Index stride_ = 0;
  bool may_underflow_ = false;
};

}  // namespace lsq::detail
