// What takes the rows of a fit again: residuals, the influence of each row, and robust covariance.
#pragma once

#include "lsq/global/fit.hpp"

namespace lsq {

/// For each row, in the caller's order. A row that did not count has NaN throughout.
template <class Values>
struct Influence {
  Vector<typename Values::Scalar> leverage;  ///< hᵢ, the diagonal of the hat matrix
  Values standardized;  ///< √wᵢ·rᵢ / (σ·√(1 − hᵢ)): R's rstandard
  Values studentized;   ///< the same with σ from the other rows: R's rstudent
  Values cooks_distance;
};

/// What multiplies each squared residual in a robust covariance.
enum class Robust {
  hc0,  ///< 1
  hc1,  ///< n / (n − p)
  hc2,  ///< 1 / (1 − hᵢ)
  hc3,  ///< 1 / (1 − hᵢ)²
};

namespace detail {

/// Calls visit(rows, leverages) for each block, and fails unless these were the rows of the fit.
template <class T, int Size, class Visit>
void revisit(const Design<T, Size>& design, const FitState<T, Size>& state,
             const Dataset<T>& source, const Visit& visit) {
  constexpr T same = T(1e-6);  // far above the rounding of a sum of weights
  require_responses(source.y, design.structure.responses);
  T count = 0, weight = 0;
  for (WhitenedRows<T, Size> rows(design, state, source); rows.next();) {
    const BlockReader<T, Size>& block = rows.block();
    count += static_cast<T>(block.rows());
    weight +=
        (Eigen::Map<const Vector<T>>(block.roots(), block.rows()) * state.standardization.root_unit)
            .squaredNorm();
    visit(rows, rows.squared_norms(false));
  }
  if (count != state.observations || std::abs(weight - state.total_weight) > same * weight) {
    fail("these are not the rows of the fit. Pass the x, y and w that it was made from.");
  }
}

/// 1 − h, or NaN for a row that the fit passes through whatever its y.
template <class T>
T freedom_of(T leverage) {
  constexpr T rounding = 1024 * epsilon<T>;  // of a leverage, at the condition of most fits
  return 1 - leverage > rounding ? 1 - leverage : not_a_number<T>;
}

template <class Values, class T, int Size>
Influence<Values> influence_of(const Design<T, Size>& design, const FitState<T, Size>& state,
                               const Dataset<T>& source) {
  using Scalar = typename Values::Scalar;
  const Index n = source.rows(), k = design.structure.responses;
  const auto unknown = Values::Constant(n, k, not_a_number<Scalar>);
  Influence<Values> out{unknown.col(0), unknown, unknown, unknown};
  revisit(design, state, source, [&](WhitenedRows<T, Size>& rows, const T* leverages) {
    for (Index r = 0; r < k; ++r) {
      const Inference<T, Size> inference(state, r);
      const T dof = inference.dof(), unit = ratio(T(1), inference.noise());
      const T* residuals = rows.column(design.structure.columns() + r);
      for (Index i = 0; i < rows.block().rows(); ++i) {
        const Index row = rows.block().source_row(i);
        const T h = std::min(T(1), leverages[i]), inverse = 1 / freedom_of(h);
        const T t = residuals[i] * unit * std::sqrt(inverse);
        const T growth = state.known_variance ? 1 : ratio(dof - 1, dof > 1 ? dof - t * t : 0);
        out.leverage[row] = static_cast<Scalar>(h);
        out.standardized(row, r) = static_cast<Scalar>(t);
        out.studentized(row, r) = static_cast<Scalar>(t * std::sqrt(growth));
        out.cooks_distance(row, r) = static_cast<Scalar>(t * t * h * inverse / state.parameters);
      }
    }
  });
  return out;
}

/// K·(Σ cᵢ·eᵢ²·tᵢ·tᵢᵀ)·Kᵀ over the whitened rows t and weighted residuals e.
template <class T, int Size>
Matrix<T> robust_covariance_of(const Design<T, Size>& design, const FitState<T, Size>& state,
                               const Dataset<T>& source, Robust kind, Index response) {
  using Column = typename WhitenedRows<T, Size>::Column;
  const Inference<T, Size> inference(state, response);
  const Index m = design.structure.columns();
  const GramShape shape{m, m};
  Vector<T> products = Vector<T>::Zero(shape.entries());
  revisit(design, state, source, [&](WhitenedRows<T, Size>& rows, const T* leverages) {
    const Index padded = rows.block().padded();
    Column residuals(rows.column(m + response), padded);
    for (Index i = 0; i < padded && kind >= Robust::hc2; ++i) {
      residuals[i] /=
          kind == Robust::hc2 ? std::sqrt(freedom_of(leverages[i])) : freedom_of(leverages[i]);
    }
    for (Index j = 0; j < m; ++j) Column(rows.column(j), padded) *= residuals;
    syrk<false, T>({shape, rows.column(0), rows.column(0), rows.stride(), padded, products.data()});
  });
  const T factor = kind == Robust::hc1 ? ratio(state.observations, inference.dof()) : 1;
  RowMajor<T> middle(m, m);
  for (Index j = 0; j < m; ++j) {
    for (Index i = 0; i <= j; ++i) middle(i, j) = middle(j, i) = factor * products[shape.at(i, j)];
  }
  const RowMajor<T> k = inverse_root(state);
  return inference.sandwich(k * middle, k);
}

}  // namespace detail

/// y − fit.predict(x), without the rounding of a large prediction. They are not weighted.
template <class B, class Scalar, int Responses, int Count, Data X, Data Y>
[[nodiscard]] typename Fit<B, Scalar, Responses, Count>::Values residuals(
    const Fit<B, Scalar, Responses, Count>& fit, const X& x, const Y& y) {
  using T = detail::Working<Scalar>;
  return detail::with_dataset<T>(
      false,
      [&](const detail::Dataset<T>& source) {
        detail::require_responses(source.y, fit.state().structure.responses);
        typename Fit<B, Scalar, Responses, Count>::Values values(source.rows(), source.y.cols);
        detail::subtract_fit(fit.design(), fit.state(), source,
                             detail::in_response_units(fit.state(), T(1), false).data(),
                             values.data());
        return values;
      },
      x, y);
}

/// `influence(fit, x, y)` or `influence(fit, x, y, w)`, on the data of the fit, in O(np²).
template <class B, class Scalar, int Responses, int Count, Data X, Data Y, Data... W>
requires(sizeof...(W) <= 1)
    [[nodiscard]] Influence<typename Fit<B, Scalar, Responses, Count>::Values> influence(
        const Fit<B, Scalar, Responses, Count>& fit, const X& x, const Y& y, const W&... w) {
  using T = detail::Working<Scalar>;
  using Values = typename Fit<B, Scalar, Responses, Count>::Values;
  return detail::with_dataset<T>(
      fit.state().skip_missing,
      [&](const detail::Dataset<T>& source) {
        return detail::influence_of<Values>(fit.design(), fit.state(), source);
      },
      x, y, w...);
}

namespace detail {

template <class B, class Scalar, int Responses, int Count, class... Inputs>
Matrix<Scalar> robust_covariance_on(const Fit<B, Scalar, Responses, Count>& fit, Robust kind,
                                    Index response, const Inputs&... inputs) {
  using T = Working<Scalar>;
  return converted<Matrix<Scalar>>(with_dataset<T>(
      fit.state().skip_missing,
      [&](const Dataset<T>& source) {
        return robust_covariance_of(fit.design(), fit.state(), source, kind, response);
      },
      inputs...));
}

}  // namespace detail

/// The covariance of θ where the variance differs between rows in a way that is not known.
template <class B, class Scalar, int Responses, int Count, Data X, Data Y>
[[nodiscard]] Matrix<Scalar> robust_covariance(const Fit<B, Scalar, Responses, Count>& fit,
                                               const X& x, const Y& y, Robust kind = Robust::hc3,
                                               Index response = 0) {
  return detail::robust_covariance_on(fit, kind, response, x, y);
}

template <class B, class Scalar, int Responses, int Count, Data X, Data Y, Data W>
[[nodiscard]] Matrix<Scalar> robust_covariance(const Fit<B, Scalar, Responses, Count>& fit,
                                               const X& x, const Y& y, const W& w,
                                               Robust kind = Robust::hc3, Index response = 0) {
  return detail::robust_covariance_on(fit, kind, response, x, y, w);
}

}  // namespace lsq
