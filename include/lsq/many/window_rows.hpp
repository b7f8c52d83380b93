// The rows of some windows, checked and held as the variables of a DesignStructure.
#pragma once

#include "lsq/global/design/reader.hpp"
#include "lsq/global/solve/sensitivity.hpp"
#include "lsq/many/windows.hpp"

namespace lsq::detail {

/// A row that does not count keeps its place, with all values and its weight 0.
template <class T>
class WindowRows {
 public:
  /// Without `keep_values` it only checks and counts the rows.
  WindowRows(const Design<T>& design, const Dataset<T>& data, Range rows, bool keep_values)
      : rows_(rows) {
    const DesignStructure& structure = design.structure;
    const Index variables = keep_values ? structure.variables.size() : 0;
    values_.assign_zeros((variables + 1) * stride());
    sensitivity_.assign_zeros(structure.columns());
    BlockReader<T> block(design, data, Checks::all,
                         design.block_rows(rows.size(), Stored::nothing));
    Index count = 0;
    for (Index position = rows.begin; block.next(position, rows.end); count += block.rows()) {
      keep(block, data.weighted() ? block.weights() : block.roots(), values_.data());
      for (Index v = 0; v < variables; ++v) {
        keep(block, block.values()[v], &values_[(v + 1) * stride()]);
      }
      if (keep_values && structure.evaluates()) probe(design, block);
    }
    if (count == rows.size()) return;
    counted_.assign_zeros(rows.size() + 1);
    for (Index i = 0; i < rows.size(); ++i) {
      counted_[i + 1] = counted_[i] + (values_[i] > 0 ? 1 : 0);
    }
  }

  /// The rows of a range that count.
  [[nodiscard]] Index count(Range range) const {
    if (counted_.empty()) return range.size();
    return counted_[place(range.end)] - counted_[place(range.begin)];
  }
  /// The last of them, if there is one.
  [[nodiscard]] Index last_counted(Range range) const {
    Index row = range.end - 1;
    while (row > range.begin && values_[place(row)] == 0) --row;
    return row;
  }

  /// Where a row of the data lies in the columns, and the first of a pack of zeros.
  [[nodiscard]] Index place(Index row) const { return row - rows_.begin; }
  [[nodiscard]] Index blank() const { return rows_.size(); }

  /// The weights are input 0, and the variables follow.
  [[nodiscard]] const T* input(Index c) const { return &values_[c * stride()]; }
  /// About the largest |x·h′(x)| of working column j, or 0 for a monomial.
  [[nodiscard]] T sensitivity(Index j) const { return sensitivity_[j]; }

 private:
  [[nodiscard]] Index stride() const { return rows_.size() + max_lanes; }

  void keep(const BlockReader<T>& block, const T* from, T* column) const {
    const Index first = block.source_row(0), rows = block.rows();
    if (block.source_row(rows - 1) == first + rows - 1) {
      std::copy_n(from, rows, column + place(first));
    } else {
      for (Index i = 0; i < rows; ++i) column[place(block.source_row(i))] = from[i];
    }
  }

  void probe(const Design<T>& design, const BlockReader<T>& block) {
    NormalEquations<T> one_row;
    one_row.standardization.maps.assign(design.structure.variables.size(), {});
    one_row.sensitivity.assign_zeros(sensitivity_.size());
    probe_sensitivity(design, block, T(1), one_row);
    const T root = std::sqrt(block.weight_summary().lightest);
    for (Index j = 0; j < sensitivity_.size(); ++j) {
      sensitivity_[j] = std::max(sensitivity_[j], one_row.sensitivity[j] / root);
    }
  }

  Range rows_;
  Scratch<T> values_;       ///< columns: w, and the variables
  Scratch<Index> counted_;  ///< the rows before each that count; empty if all do
  Scratch<T> sensitivity_;
};

}  // namespace lsq::detail
