// A matrix of results that a solver fills in its working type.
#pragma once

#include "lsq/detail/results.hpp"

namespace lsq::detail {

template <class Scalar>
class ResultColumns {
  using T = Working<Scalar>;

 public:
  ResultColumns(Index rows, Index cols) : numbers_(shaped<Matrix<T>>(rows, cols)) {}

  [[nodiscard]] T* data() { return numbers_.data(); }

  [[nodiscard]] Matrix<Scalar> matrix() && {
    if constexpr (std::same_as<Scalar, T>) {
      return std::move(numbers_);
    } else {
      return converted<Matrix<Scalar>>(numbers_.data(), numbers_.rows(), numbers_.cols());
    }
  }

 private:
  Matrix<T> numbers_;
};

}  // namespace lsq::detail
