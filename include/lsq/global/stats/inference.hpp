// The statistics of a solution, with the conventions of R's lm.
#pragma once

#include "lsq/detail/distributions.hpp"
#include "lsq/global/fit_state.hpp"

namespace lsq {

/// The test that all coefficients but the intercept are zero.
struct FTest {
  double statistic;
  double numerator_dof;
  double denominator_dof;
  double p_value;
};

namespace detail {

template <class T>
using RowMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// a / b, or NaN where b is not positive: a statistic that the data do not define.
template <class T>
T ratio(T a, T b) {
  return b > 0 ? a / b : not_a_number<T>;
}

/// The statistics of one response.
template <class T, int Size>
class Inference {
 public:
  Inference(const FitState<T, Size>& state, Index response) : s_(state), r_(response) {
    require_within("response", response, 0, state.structure.responses - 1);
  }

  [[nodiscard]] T dof() const { return std::max(T(0), s_.observations - s_.parameters); }
  /// The degrees of freedom of t, which is normal if the variance is known.
  [[nodiscard]] double t_dof() const {
    return s_.known_variance ? unlimited_dof : static_cast<double>(dof());
  }

  [[nodiscard]] T rss() const { return scaled(squares().residual, 2 * unit_exponent()); }
  [[nodiscard]] T sigma() const {
    return scaled(std::sqrt(ratio(squares().residual, dof())), unit_exponent());
  }
  /// The deviation of a row of weight 1 that errors are based on, in the units of the frame.
  [[nodiscard]] T noise() const {
    return s_.known_variance ? scaled(T(1), -unit_exponent())
                             : std::sqrt(ratio(squares().residual, dof()));
  }

  [[nodiscard]] T r_squared() const { return ratio(explained(), squares().total); }
  [[nodiscard]] T adjusted_r_squared() const {
    return 1 - ratio(squares().residual, squares().total) *
                   ratio(s_.observations - intercepts(), dof());
  }

  [[nodiscard]] FTest f_test() const {
    const T terms = s_.parameters - intercepts();
    const auto f = static_cast<double>(ratio(explained(), terms) / (noise() * noise()));
    const auto numerator = static_cast<double>(terms);
    return {f, numerator, static_cast<double>(dof()), f_tail(f, numerator, t_dof())};
  }

  [[nodiscard]] T log_likelihood() const {
    const T n = s_.observations, two_pi = 2 * std::numbers::pi_v<T>;
    if (s_.known_variance) return (s_.log_weights - n * std::log(two_pi) - rss()) / 2;
    const T log_rss =
        std::log(squares().residual) + static_cast<T>(2 * unit_exponent()) * std::numbers::ln2_v<T>;
    return (s_.log_weights - n * (std::log(two_pi / n) + 1 + log_rss)) / 2;
  }
  [[nodiscard]] T aic() const { return 2 * (estimated() - log_likelihood()); }
  [[nodiscard]] T bic() const {
    return std::log(s_.observations) * estimated() - 2 * log_likelihood();
  }

  /// A number for coefficient j in the user's units, from one in those of the conversion.
  [[nodiscard]] T in_units(T value, Index j) const {
    const Index column = j + s_.structure.implicit_intercept;
    if (!s_.factor.kept(column)) return not_a_number<T>;
    return scaled(value,
                  s_.back_transform.exponents[column] - exponent_of(s_.response_map(r_).scale));
  }

  /// K·middle·Kᵀ in the user's units, from `left` = K·middle.
  [[nodiscard]] Matrix<T> sandwich(const RowMajor<T>& left, const RowMajor<T>& k) const {
    Matrix<T> product = left * k.transpose();
    for (Index j = 0; j < product.cols(); ++j) {
      for (Index i = j; i < product.rows(); ++i) {
        product(j, i) = product(i, j) = in_units(in_units(product(i, j), i), j);
      }
    }
    return product;
  }

 private:
  [[nodiscard]] const Squares<T>& squares() const { return s_.squares[r_]; }
  [[nodiscard]] T explained() const {
    return s_.shrinkage.size() > 0 ? squares().explained : std::max(T(0), squares().explained);
  }
  [[nodiscard]] T intercepts() const { return s_.has_intercept ? 1 : 0; }
  /// σ counts as a parameter unless it is known.
  [[nodiscard]] T estimated() const { return s_.parameters + (s_.known_variance ? 0 : 1); }
  /// A weighted residual is 2 to this power times its value in the frame.
  [[nodiscard]] int unit_exponent() const {
    return -exponent_of(s_.response_map(r_).scale) - exponent_of(s_.standardization.root_unit);
  }

  const FitState<T, Size>& s_;
  Index r_;
};

/// K, p×m, which takes whitened coordinates to the user's coefficients, but for their powers of
/// two: (XᵀWX)⁻¹ = K·Kᵀ.
template <class T, int Size>
RowMajor<T> inverse_root(const FitState<T, Size>& state) {
  const Index m = state.structure.columns();
  RowMajor<T> k = RowMajor<T>::Zero(m, m);
  for (Index j = 0; j < m; ++j) k(j, j) = std::sqrt(state.factor.inverse_pivot[j]);
  state.factor.backward(k.data(), m, m);
  state.back_transform.map.on_coefficients(k.data(), m);
  return k.bottomRows(state.structure.coefficients);
}

/// rows·H, for rows in whitened coordinates.
template <class T, int Size>
RowMajor<T> shrunk(const FitState<T, Size>& state, const RowMajor<T>& rows) {
  if (state.shrinkage.size() == 0) return rows;
  const Index m = rows.cols();
  RowMajor<T> product = RowMajor<T>::Zero(rows.rows(), m);
  for (Index i = 0; i < rows.rows(); ++i) {
    gemv_sub<T>(&product(i, 0), m, {state.shrinkage.data(), m, &rows(i, 0), 1, m});
  }
  return -product;
}

template <class T, int Size>
Matrix<T> covariance_of(const FitState<T, Size>& state, Index response) {
  const Inference<T, Size> inference(state, response);
  const RowMajor<T> k = inverse_root(state) * inference.noise();
  return inference.sandwich(shrunk(state, k), k);
}

template <class T, int Size>
Matrix<T> standard_errors_of(const FitState<T, Size>& state) {
  const RowMajor<T> k = inverse_root(state), left = shrunk(state, k);
  Matrix<T> errors(k.rows(), state.structure.responses);
  for (Index j = 0; j < k.rows(); ++j) {
    const T norm = std::sqrt(std::max(T(0), left.row(j).dot(k.row(j))));
    for (Index r = 0; r < errors.cols(); ++r) {
      const Inference<T, Size> inference(state, r);
      errors(j, r) = inference.in_units(norm * inference.noise(), j);
    }
  }
  return errors;
}

}  // namespace detail
}  // namespace lsq
