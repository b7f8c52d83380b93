// The types in which fits return their numbers. All own them; none of a fixed size uses the heap.
#pragma once

#include "lsq/detail/buffer.hpp"

namespace lsq::detail {

/// A row for each query, and a column for each response.
template <class Scalar, int Responses>
using ResultRows = ColumnMajor<Scalar, Eigen::Dynamic, Responses>;

/// A number, or a row with one for each response.
template <class Scalar, int Responses>
using ResultRow = std::conditional_t<Responses == 1, Scalar, ColumnMajor<Scalar, 1, Responses>>;

/// A vector that holds up to `Inline` numbers in itself, and more on the heap.
template <class Scalar, Index Inline>
class SmallVector : public Eigen::Map<Vector<Scalar>> {
  using View = Eigen::Map<Vector<Scalar>>;

 public:
  SmallVector() : View(nullptr, 0) {}
  SmallVector(Index rows, Index /*cols*/) : SmallVector() { resize(rows); }
  SmallVector(const SmallVector& other) : SmallVector() { *this = other; }
  ~SmallVector() = default;

  template <class Derived>
  SmallVector& operator=(const Eigen::DenseBase<Derived>& other) {
    const typename Derived::PlainObject value = other;
    resize(value.size());
    View::operator=(value);
    return *this;
  }

  SmallVector& operator=(const SmallVector& other) {
    numbers_ = other.numbers_;
    resize(numbers_.size());
    return *this;
  }

  /// Placement new is Eigen's documented way to change what a Map refers to.
  void resize(Index size) {
    numbers_.resize(size);
    new (static_cast<View*>(this)) View(numbers_.data(), size);
  }
  void conservativeResize(Index size) { resize(size); }  // NOLINT(readability-identifier-naming)

 private:
  Buffer<Scalar, Inline> numbers_;
};

/// A matrix of this shape, to be filled. (Two numbers would be the entries of a fixed 2-vector.)
template <class Matrix>
Matrix shaped(Index rows, Index cols) {
  if constexpr (Matrix::SizeAtCompileTime == Eigen::Dynamic) {
    Matrix matrix(rows, cols);
    ask_for_huge_pages(matrix.data(),
                       static_cast<std::size_t>(rows * cols) * sizeof *matrix.data());
    return matrix;
  } else {
    return Matrix::Zero();
  }
}

/// A result from column-major numbers of the working type.
template <class Matrix, class T>
Matrix converted(const T* numbers, Index rows, Index cols) {
  auto result = shaped<Matrix>(rows, cols);
  auto* out = result.data();
  for (Index i = 0; i < rows * cols; ++i) out[i] = static_cast<typename Matrix::Scalar>(numbers[i]);
  return result;
}

/// A ResultRow that holds of(r) for each of k responses.
template <class Scalar, int Responses, class Of>
ResultRow<Scalar, Responses> each_response(Index k, const Of& of) {
  if constexpr (Responses == 1) {
    return static_cast<Scalar>(of(0));
  } else {
    auto values = shaped<ResultRow<Scalar, Responses>>(1, k);
    for (Index r = 0; r < k; ++r) values.data()[r] = static_cast<Scalar>(of(r));
    return values;
  }
}

/// value ± margin(i), for each entry i in column-major order.
template <class Matrix, class Margin>
Band<Matrix> make_band(Matrix value, const Margin& margin) {
  using Scalar = typename Matrix::Scalar;
  auto lower = shaped<Matrix>(value.rows(), value.cols()),
       upper = shaped<Matrix>(value.rows(), value.cols());
  for (Index i = 0; i < value.size(); ++i) {
    const auto half_width = margin(i);
    lower.data()[i] = static_cast<Scalar>(value.data()[i] - half_width);
    upper.data()[i] = static_cast<Scalar>(value.data()[i] + half_width);
  }
  return {std::move(value), std::move(lower), std::move(upper)};
}

}  // namespace lsq::detail
