// A covariance V that takes the place of the fit's own. Bands need it in whitened coordinates, as
// the middle M of V = K·M·Kᵀ: in the user's, xᵀVx cancels wherever x lies far from zero.
#pragma once

#include "lsq/global/stats/orthogonal_rows.hpp"

namespace lsq {
namespace detail {
/// How lsq reaches the middle that a Covariance keeps.
struct CovarianceAccess {
  static auto& middle(auto& covariance) { return covariance.middle_; }
};
}  // namespace detail

/// The matrix that `robust_covariance` returns. It also keeps what rounding its entries loses, so
/// that bands from `with_covariance` have their digits at years and epoch seconds.
template <class Scalar>
class Covariance : public Matrix<Scalar> {
 public:
  using Matrix<Scalar>::Matrix;
  using Matrix<Scalar>::operator=;

 private:
  friend detail::CovarianceAccess;
  std::vector<detail::Working<Scalar>> middle_;
};

namespace detail {

template <class T>
void check_covariance(const FitState<T>& fit, const RowMatrix<T>& v) {
  constexpr T rounding = T(1e-5);  // with room for a V in float
  for (Index i = 0; i < v.rows(); ++i) {
    for (Index j = 0; j <= i && fit.kept(i); ++j) {
      if (!fit.kept(j) || is_nan(v(i, j))) continue;
      if (!is_finite(v(i, j))) fail("V is infinite in row ", i, ", column ", j);
      if (v(i, i) < 0) fail("V has a negative variance in row ", i);
      const T most = std::sqrt(v(i, i)) * std::sqrt(v(j, j));
      if (std::abs(v(i, j) - v(j, i)) > rounding * most) {
        fail("V is not symmetric in row ", i, ", column ", j);
      }
      if (std::abs(v(i, j)) > (1 + rounding) * most) {
        fail("V is not positive semidefinite in row ", i, ", column ", j);
      }
    }
  }
}

/// M = Qᵀ·U·V·Uᵀ·Q, where Q = U·K. It is empty if the rounding of V leaves it under four digits.
template <class T>
RowMatrix<T> middle_from(const FitState<T>& fit, RowMatrix<T> v, T rounding) {
  constexpr T digits = T(1e-4);
  const Inference<T> inference(fit, 0);
  const Index p = v.rows();
  RowMatrix<T> k = inverse_root(fit);
  for (Index i = 0; i < p; ++i) {
    if (!fit.kept(i)) std::fill(k.row(i), k.row(i + 1), T(0));
    for (Index j = 0; j < p; ++j) {
      v(i, j) = fit.kept(i) && fit.kept(j)
                    ? v(i, j) / inference.in_units(1, i) / inference.in_units(1, j)
                    : 0;
    }
  }
  const OrthogonalRows<T> rows(std::move(k), least_length(fit));
  const RowMatrix<T> inner = product(product(rows.u, v), transposed(rows.u));
  for (Index i = 0; i < p; ++i) {
    T size = 0;
    for (Index j = i; j < p; ++j) size += std::abs(rows.u(i, j)) * std::sqrt(v(j, j));
    if (!is_nan(inner(i, i)) && size * size * rounding > digits * inner(i, i)) return {};
  }
  return product(product(transposed(rows.q), inner), rows.q);
}

/// Whether V is still K·M·Kᵀ, to its rounding.
template <class T>
bool is_sandwich_of(const FitState<T>& fit, const RowMatrix<T>& v, const RowMatrix<T>& middle,
                    T rounding) {
  const RowMatrix<T> whole = covariance_from(fit, middle, 0);
  return std::equal(v.data(), v.row(v.rows()), whole.data(), [&](T a, T b) {
    return is_nan(a) || is_nan(b) ? is_nan(a) && is_nan(b)
                                  : std::abs(a - b) <= rounding * std::abs(b);
  });
}

/// out ← the fit with covariance V. `middle` is the one that came with V, if any.
template <class T>
void set_covariance(const FitRef<T>& fit, const InputView<T>& given, std::span<const T> middle,
                    T rounding, Bytes& out) {
  FitState<T> state = state_of(fit);
  require_one_response("with_covariance", state.structure.responses);
  const Index p = state.structure.coefficients, m = state.structure.columns();
  if (given.rows != p || given.cols != p) {
    fail("V is ", given.rows, " by ", given.cols, " but the fit has ", p, " coefficients");
  }
  RowMatrix<T> v(p, p), whitened(m, m);
  given.read(0, p, v.data(), p);
  check_covariance(state, v);
  const bool fits = std::ssize(middle) == m * m;
  if (fits) std::copy(middle.begin(), middle.end(), whitened.data());
  if (!fits || !is_sandwich_of(state, v, whitened, rounding)) {
    whitened = middle_from(state, v, rounding);
  }
  for (Index i = 0; i < p * p; ++i) {
    if (!state.kept(i / p) || !state.kept(i % p)) v.data()[i] = not_a_number<T>;
  }
  Scratch<T> both;
  for (const RowMatrix<T>* part : {&v, &whitened}) {
    both.append({part->data(), part->data() + part->size()});
  }
  state.given_covariance = std::move(both);
  Packing::pack(state, out);
}
LSQ_ENTRY_POINT(set_covariance<double>);

}  // namespace detail
}  // namespace lsq
