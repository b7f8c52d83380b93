// A matrix with a share in whatever owns its numbers: how a local fit holds rows and results.
#pragma once

#include <memory>

#include "lsq/detail/matrix.hpp"
#include "lsq/detail/simd/pack.hpp"

namespace lsq::detail {

/// Without an owner it is a plain view.
template <class T>
struct SharedMatrix : MatrixView<T> {
  std::shared_ptr<const void> owner{};

  operator SharedMatrix<const T>() const requires(!std::is_const_v<T>) {
    return {{this->data, this->rows, this->cols, this->stride}, owner};
  }
};

template <class T>
using Columns = SharedMatrix<const T>;

/// A matrix to be filled. A pack may be read from any row on.
template <class T>
LSQ_NOINLINE SharedMatrix<T> allocate(Index rows, Index cols) {
  const Index stride = round_up(rows, max_lanes) + max_lanes;
  auto numbers = std::make_shared<Buffer<T, 4 * max_lanes>>(stride * cols);
  const MatrixView<T> view{numbers->data(), rows, cols, stride};
  for (Index j = 0; j < cols; ++j) std::fill(view.col(j) + rows, view.col(j + 1), T(0));
  return {view, std::move(numbers)};
}

template <class T>
void fill(MatrixView<T> matrix, std::type_identity_t<T> value) {
  for (Index j = 0; j < matrix.cols; ++j) std::fill_n(matrix.col(j), matrix.rows, value);
}

template <class T>
bool is_finite_row(const MatrixView<const T>& matrix, Index row) {
  for (Index j = 0; j < matrix.cols; ++j) {
    if (!is_finite(matrix(row, j))) return false;
  }
  return true;
}

/// Row i of the result is row chosen[i] of the matrix.
template <class T>
LSQ_NOINLINE Columns<T> gather_rows(const MatrixView<const T>& matrix, const List<Index>& chosen) {
  const SharedMatrix<T> part = allocate<T>(chosen.size(), matrix.cols);
  for (Index j = 0; j < part.cols; ++j) {
    for (Index i = 0; i < part.rows; ++i) part(i, j) = matrix(chosen[i], j);
  }
  return part;
}

/// Row i of the part goes to row places[i] of the matrix.
template <class T>
LSQ_NOINLINE void scatter_rows(const MatrixView<T>& part, const List<Index>& places,
                               const MatrixView<T>& matrix) {
  for (Index j = 0; j < part.cols; ++j) {
    for (Index i = 0; i < part.rows; ++i) matrix(places[i], j) = part(i, j);
  }
}

}  // namespace lsq::detail
