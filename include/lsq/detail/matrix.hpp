// Small matrices of the solvers. Eigen's would cost seconds to compile, and take the heap.
#pragma once

#include "lsq/detail/buffer.hpp"

namespace lsq::detail {

/// Column-major numbers that lie elsewhere. T is const where they are only read.
template <class T>
struct MatrixView {
  T* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index stride = 0;  ///< from one column to the next

  [[nodiscard]] T* col(Index j) const { return data + j * stride; }
  T& operator()(Index i, Index j) const { return col(j)[i]; }

  [[nodiscard]] MatrixView middle_rows(Index first, Index count) const {
    return {data + first, count, cols, stride};
  }
  [[nodiscard]] MatrixView middle_cols(Index first, Index count) const {
    return {col(first), rows, count, stride};
  }

  operator MatrixView<const T>() const requires(!std::is_const_v<T>) {
    return {data, rows, cols, stride};
  }
};

/// A row-major matrix in scratch. With a row for each coefficient and a column for each response,
/// every step of a solve treats all responses at once.
template <class N>
class RowMatrix {
 public:
  RowMatrix() = default;
  /// Of zeros.
  RowMatrix(Index rows, Index cols) { reset(rows, cols); }

  void reset(Index rows, Index cols) {
    cols_ = cols;
    entries_.assign_zeros(rows * cols);
  }

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] Index size() const { return entries_.size(); }
  [[nodiscard]] Index rows() const { return size() / cols_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] N* data() { return entries_.data(); }
  [[nodiscard]] const N* data() const { return entries_.data(); }
  [[nodiscard]] N* row(Index i) { return data() + i * cols_; }
  [[nodiscard]] const N* row(Index i) const { return data() + i * cols_; }
  N& operator()(Index i, Index j) { return row(i)[j]; }
  const N& operator()(Index i, Index j) const { return row(i)[j]; }

  void for_each_field(auto& visit) { visit(cols_, entries_); }

 private:
  Index cols_ = 1;
  Scratch<N> entries_;
};

}  // namespace lsq::detail
