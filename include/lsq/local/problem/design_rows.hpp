// Rows of x with their design rows beside them, for a basis that is no polynomial.
#pragma once

#include "lsq/basis/erased.hpp"
#include "lsq/local/problem/centred_terms.hpp"
#include "lsq/local/problem/kept_rows.hpp"

namespace lsq::detail::local {

/// Writes the centred columns of a basis.
template <class T>
struct CentredDesign {
  const BasisRef<T>& basis;
  const CentredTerms<T>& centring;

  void operator()(MatrixView<const T> x, MatrixView<T> out) const {
    basis.evaluate(x, out);
    centring.centre(x, out);
  }
};

/// x, and beside it the p columns of write(x, out). A row that is not finite is hidden from that,
/// and its columns are of no account.
template <class T, class Write>
LSQ_NOINLINE Columns<T> with_columns(const Columns<T>& x, Index p, const Write& write) {
  constexpr Index block = 256;
  const SharedMatrix<T> records = allocate<T>(x.rows, x.cols + p);
  for (Index j = 0; j < x.cols; ++j) std::copy_n(x.col(j), x.rows, records.col(j));
  for (Index first = 0, end = 0; first < x.rows; first = end) {
    while (end < std::min(x.rows, first + block) && is_finite_row(x, end)) ++end;
    const MatrixView<T> rows = records.middle_rows(first, std::max<Index>(end - first, 1));
    const MatrixView<T> in = rows.middle_cols(0, x.cols), out = rows.middle_cols(x.cols, p);
    if (end == first) {
      fill(out, 0);
      ++end;
    } else {
      write(in, out);
    }
  }
  return records;
}

/// The rows of a fit with their centred design.
template <class T>
LSQ_COLD KeptRows<T> with_design(const BasisRef<T>& basis, const CentredTerms<T>& centring, Index p,
                                 KeptRows<T> rows) {
  const Index d = rows.records.cols;
  const CentredDesign<T> design{basis, centring};
  rows.records = with_columns(rows.records, p, design);
  if (!rows.given_rows.empty()) rows.given_x = with_columns(rows.given_x, p, design);
  if (append_extents(rows.records, d, rows.extents)) return rows;
  const T* column = rows.records.col(rows.extents.size() - 1);
  Index row = 0;
  while (is_finite(column[row])) ++row;
  fail("column ", rows.extents.size() - 1 - d, " of the basis is ", column[row], " in row ",
       rows.given_row(row));
}

/// The first column of the design that is the same in every row and not zero, or −1.
template <class T>
Index find_constant_column(const KeptRows<T>& rows, Index predictors) {
  for (Index j = predictors; j < rows.records.cols; ++j) {
    if (rows.extents[j].length() == 0 && rows.extents[j].low != 0) return j - predictors;
  }
  return -1;
}

}  // namespace lsq::detail::local
