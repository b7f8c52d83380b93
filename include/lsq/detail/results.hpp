// The types in which a fit returns its numbers. All own them; none of a fixed size uses the heap.
#pragma once

#include <vector>

#include "lsq/global/design/design.hpp"

namespace lsq::detail {

/// In place of a number of coefficients: not known at compile time, but likely to be small.
inline constexpr int few = -2;

/// A vector that holds a few numbers in itself, and more on the heap.
template <class Scalar>
class SmallVector : public Eigen::Map<Vector<Scalar>> {
  using View = Eigen::Map<Vector<Scalar>>;

 public:
  SmallVector(Index rows, Index /*cols*/) : View(nullptr, 0), numbers_(rows) { point_at_numbers(); }
  SmallVector(const SmallVector& other) : View(nullptr, 0) { *this = other; }
  ~SmallVector() = default;

  template <class Derived>
  SmallVector& operator=(const Eigen::DenseBase<Derived>& other) {
    const typename Derived::PlainObject value = other;
    numbers_.resize(value.size());
    point_at_numbers();
    View::operator=(value);
    return *this;
  }

  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) numbers_ = other.numbers_;
    point_at_numbers();
    return *this;
  }

 private:
  /// Eigen's documented way to change what a Map refers to.
  void point_at_numbers() { new (static_cast<View*>(this)) View(numbers_.data(), numbers_.size()); }

  Buffer<Scalar, inline_size(few, 1)> numbers_;
};

/// A size as Eigen's types take it: large ones are left to run time, to spare the stack.
constexpr int fixed(int size) {
  return size > 0 && size <= max_inline_size ? size : Eigen::Dynamic;
}

template <class Scalar, int Count, int Responses>
using CoefficientsOf = std::conditional_t<Count == few && Responses == 1, SmallVector<Scalar>,
                                          Eigen::Matrix<Scalar, fixed(Count), fixed(Responses)>>;

/// A matrix of this shape, to be filled. (Two numbers would be the entries of a fixed 2-vector.)
template <class Result>
Result shaped(Index rows, Index cols) {
  if constexpr (Result::SizeAtCompileTime == Eigen::Dynamic) {
    return Result(rows, cols);
  } else {
    return Result::Zero();
  }
}

/// A result from column-major numbers of the working type.
template <class Result, class T>
Result converted(const T* numbers, Index rows, Index cols) {
  auto result = shaped<Result>(rows, cols);
  for (Index i = 0; i < rows * cols; ++i) {
    result.data()[i] = static_cast<typename Result::Scalar>(numbers[i]);
  }
  return result;
}

template <class Result, class T>
Result converted(const Matrix<T>& matrix) {
  return converted<Result>(matrix.data(), matrix.rows(), matrix.cols());
}

}  // namespace lsq::detail
