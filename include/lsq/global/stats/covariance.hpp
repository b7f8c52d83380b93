// The covariance of the coefficients, σ²(XᵀWX)⁻¹, and their standard errors.
#pragma once

#include "lsq/global/stats/inference.hpp"

namespace lsq::detail {

/// K, p×m, which takes whitened coordinates to the user's coefficients, but for their powers of
/// two: (XᵀWX)⁻¹ = K·Kᵀ.
template <class T>
RowMatrix<T> inverse_root(const FitState<T>& fit) {
  const Index m = fit.structure.columns();
  RowMatrix<T> all = fit.flags.constrained ? restricted_root(fit, true) : RowMatrix<T>(m, m);
  if (!fit.flags.constrained) {
    for (Index j = 0; j < m; ++j) all(j, j) = std::sqrt(fit.factor.inverse_pivot[j]);
    fit.factor.unpacked().backward(all.data(), m, m);
    fit.back.map.on_coefficients(all.data(), m);
  }
  if (fit.structure.implicit_intercept == 0) return all;
  RowMatrix<T> users(m - 1, m);
  std::copy(all.row(1), all.row(m), users.data());
  return users;
}

/// rows·H, for rows in whitened coordinates. Without a penalty or fading H is the identity.
template <class T>
RowMatrix<T> shrunk(const FitState<T>& fit, const RowMatrix<T>& rows) {
  return fit.influence.empty() ? rows : product(rows, unpacked_influence(fit));
}

/// K·middle·Kᵀ in the user's units, from `left` = K·middle.
template <class T>
RowMatrix<T> sandwich(const Inference<T>& inference, const RowMatrix<T>& left,
                      const RowMatrix<T>& k) {
  RowMatrix<T> whole = product(left, transposed(k));
  for (Index j = 0; j < whole.cols(); ++j) {
    for (Index i = j; i < whole.cols(); ++i) {
      whole(j, i) = whole(i, j) = inference.in_units(inference.in_units(whole(i, j), i), j);
    }
  }
  return whole;
}

template <class T>
RowMatrix<T> covariance_from(const FitState<T>& fit, const RowMatrix<T>& middle, Index response) {
  const RowMatrix<T> k = inverse_root(fit);
  return sandwich(Inference<T>(fit, response), product(k, middle), k);
}

/// The given covariance V, or its middle.
template <class T>
LSQ_COLD RowMatrix<T> given_matrix(const FitState<T>& fit, bool middle) {
  const Index p = fit.structure.coefficients, size = middle ? fit.structure.columns() : p;
  if (middle && fit.given_covariance.size() == p * p) {
    fail(
        "V has too few digits for this, as x lies far from zero. Pass the result of "
        "robust_covariance "
        "itself to with_covariance, or subtract an origin from x.");
  }
  RowMatrix<T> matrix(size, size);
  std::copy_n(&fit.given_covariance[middle ? p * p : 0], matrix.size(), matrix.data());
  return matrix;
}

/// The middle M of the covariance K·M·Kᵀ.
template <class T>
RowMatrix<T> whitened_covariance(const FitState<T>& fit, Index response) {
  if (!fit.given_covariance.empty()) return given_matrix(fit, true);
  const Index m = fit.structure.columns();
  RowMatrix<T> variance(m, m);
  for (Index j = 0; j < m; ++j) {
    variance(j, j) = std::pow(Inference<T>(fit, response).noise(), T(2));
  }
  return shrunk(fit, variance);
}

template <class T>
RowMatrix<T> covariance_of(const FitState<T>& fit, Index response) {
  const Inference<T> inference(fit, response);
  if (!fit.given_covariance.empty()) return given_matrix(fit, false);
  RowMatrix<T> k = inverse_root(fit);
  scal(k.data(), inference.noise(), k.size());
  return sandwich(inference, shrunk(fit, k), k);
}
LSQ_ENTRY_POINT(covariance_of<double>);

/// p×k, column-major.
template <class T>
Scratch<T> standard_errors_of(const FitState<T>& fit) {
  const Index p = fit.structure.coefficients, responses = fit.structure.responses;
  Scratch<T> errors(p * responses);
  if (!fit.given_covariance.empty()) {
    for (Index j = 0; j < p; ++j) errors[j] = std::sqrt(fit.given_covariance[j * p + j]);
    return errors;
  }
  const RowMatrix<T> k = inverse_root(fit), left = shrunk(fit, k);
  for (Index j = 0; j < p; ++j) {
    const T norm = std::sqrt(std::max(T(0), dot(left.row(j), k.row(j), k.cols())));
    for (Index r = 0; r < responses; ++r) {
      const Inference<T> inference(fit, r);
      errors[r * p + j] = inference.in_units(norm * inference.noise(), j);
    }
  }
  return errors;
}
LSQ_ENTRY_POINT(standard_errors_of<double>);

/// A coefficient that constraints fix has none.
template <class T>
T t_value(const FitState<T>& fit, T estimate, T error) {
  return fit.flags.constrained ? ratio(estimate, error) : estimate / error;
}

template <class T>
Scratch<T> t_values_of(const FitState<T>& fit) {
  Scratch<T> values = standard_errors_of(fit);
  for (Index i = 0; i < values.size(); ++i) {
    values[i] = t_value(fit, fit.coefficients[i], values[i]);
  }
  return values;
}

/// Fails if a number for a coefficient, of p×k, is out of the range of Scalar. One may underflow if
/// its term is lost in the rounding of y anyway.
template <class Scalar, class T>
void require_in_range(const FitState<T>& fit, const Scratch<T>& numbers) {
  using Limits = std::numeric_limits<Scalar>;
  const Index p = fit.structure.coefficients;
  for (Index at = 0; at < numbers.size(); ++at) {
    const T size = std::abs(numbers[at]);
    if (is_nan(size)) continue;
    const bool matters = size > Inference<T>(fit, at / p).in_units(T(Limits::epsilon()), at % p);
    if (size <= T(Limits::max()) && (size >= T(Limits::min()) || !matters)) continue;
    fail("coefficient ", at % p, " or its error is ", numbers[at],
         ", which a float cannot hold. Fit in double, or rescale x; predict() is not affected.");
  }
}

}  // namespace lsq::detail
