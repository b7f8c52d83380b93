// The results of many fits, a row for each.
#pragma once

#include "lsq/detail/input.hpp"
#include "lsq/many/result_columns.hpp"
#include "lsq/many/windows.hpp"

namespace lsq {
namespace detail {

template <class Scalar>
class FitsBuilder;

}  // namespace detail

/// What a fit's rows do not determine is NaN. It is empty until it is assigned to.
template <std::floating_point Scalar>
class BasicFits {
 public:
  /// The number of fits.
  [[nodiscard]] Index size() const { return observations_.size(); }

  /// p columns, or with k responses the p of each in turn.
  [[nodiscard]] const Matrix<Scalar>& coefficients() const { return coefficients_; }
  [[nodiscard]] const Matrix<Scalar>& standard_errors() const { return standard_errors_; }

  /// A column for each response.
  [[nodiscard]] const Matrix<Scalar>& sigma() const { return sigma_; }
  [[nodiscard]] const Matrix<Scalar>& r_squared() const { return r_squared_; }

  /// The rows that counted: not those that were skipped or had no weight.
  [[nodiscard]] const Vector<Index>& observations() const { return observations_; }
  /// The id of each group, in rising order. Windows have none.
  [[nodiscard]] const Vector<std::int64_t>& keys() const { return keys_; }

 private:
  friend detail::FitsBuilder<Scalar>;

  Matrix<Scalar> coefficients_;
  Matrix<Scalar> standard_errors_;
  Matrix<Scalar> sigma_;
  Matrix<Scalar> r_squared_;
  Vector<Index> observations_;
  Vector<std::int64_t> keys_;
};

using Fits = BasicFits<double>;

namespace detail {

template <class Scalar>
class FitsBuilder {
 public:
  /// For so many fits of p coefficients and k responses.
  FitsBuilder(Index fits, Index p, Index k)
      : coefficients_(fits, p * k),
        standard_errors_(fits, p * k),
        sigma_(fits, k),
        r_squared_(fits, k),
        observations_(shaped<Vector<Index>>(fits, 1)) {}

  [[nodiscard]] FitTable<Working<Scalar>> table() {
    return {coefficients_.data(), standard_errors_.data(), sigma_.data(),
            r_squared_.data(),    observations_.data(),    std::same_as<Scalar, float>};
  }

  [[nodiscard]] BasicFits<Scalar> finish(std::span<const std::int64_t> keys = {}) && {
    BasicFits<Scalar> fits;
    fits.coefficients_ = std::move(coefficients_).matrix();
    fits.standard_errors_ = std::move(standard_errors_).matrix();
    fits.sigma_ = std::move(sigma_).matrix();
    fits.r_squared_ = std::move(r_squared_).matrix();
    fits.observations_ = std::move(observations_);
    fits.keys_ = converted<Vector<std::int64_t>>(keys.data(), std::ssize(keys), 1);
    return fits;
  }

 private:
  ResultColumns<Scalar> coefficients_;
  ResultColumns<Scalar> standard_errors_;
  ResultColumns<Scalar> sigma_;
  ResultColumns<Scalar> r_squared_;
  Vector<Index> observations_;
};

}  // namespace detail
}  // namespace lsq
