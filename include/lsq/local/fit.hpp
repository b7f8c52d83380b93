// The result of a local regression.
#pragma once

#include "lsq/detail/holder.hpp"
#include "lsq/detail/mistakes.hpp"
#include "lsq/detail/results.hpp"
#include "lsq/local/stats/derivative.hpp"
#include "lsq/local/stats/diagnostics.hpp"
#include "lsq/local/stats/honest_band.hpp"
#include "lsq/local/stats/r_squared.hpp"

namespace lsq {
namespace detail::local {

/// How `lwr` makes a LocalFit.
struct LocalFitAccess {
  template <class F>
  static F from(auto state) {
    return F(std::move(state));
  }
};

}  // namespace detail::local

/// Keeps its data and solves ŵ = (XᵀWX)⁻¹XᵀWy wherever it is asked. Copies share the data, and any
/// number of threads may use one fit. `Responses` is 1 for a vector y, else Eigen::Dynamic.
///
/// Leverages and scores describe the linear smoother fitted = L·y, before any robust reweighting.
template <class B, std::floating_point Scalar = double, int Responses = 1>
requires Basis<B, detail::Working<Scalar>>
class LocalFit {
  using T = detail::Working<Scalar>;
  using State = detail::local::LocalFitState<T>;
  using Input = detail::InputView<T>;
  using Request = detail::local::Request;
  using ErrorsOf = detail::local::ErrorsOf;

 public:
  /// A column for each response.
  using Values = detail::ResultRows<Scalar, Responses>;
  /// A number, or a row with one for each response.
  using Value = detail::ResultRow<Scalar, Responses>;

  /// Whether `derivative` compiles.
  static constexpr bool differentiable = DifferentiableBasis<B, T>;

  /// An empty fit, to assign to. Any other use of it is an Error.
  LocalFit() = default;

  /// The curve at each row of x_new, at one point, and at the rows of the data.
  template <Data X>
  [[nodiscard]] Values predict(const X& x_new) const {
    return values(rows(detail::stored(x_new)), {});
  }
  template <Number X>
  [[nodiscard]] Value predict(X x_new) const {
    return predict_at(x_new);
  }
  [[nodiscard]] Values predict(std::initializer_list<T> x_new) const {
    return predict(std::span(x_new));
  }
  template <class X>
  requires(!Point<X>) auto predict(const X& /*x_new*/) const {
    return detail::explain<detail::Call::other, X>();
  }

  template <Point X>
  [[nodiscard]] Value predict_at(const X& point) const {
    return value_at(row(detail::stored(point)), {});
  }
  [[nodiscard]] Value predict_at(std::initializer_list<T> point) const {
    return predict_at(std::span(point));
  }

  [[nodiscard]] Values fitted() const {
    return filled(given(), responses(),
                  [&](auto out) { detail::local::local_values<T>(state(), nullptr, {}, out); });
  }

  /// The slope of the local model along one predictor, at each query.
  template <Data X>
  [[nodiscard]] Values derivative(const X& x_new, Index predictor = 0) const {
    return derivative(x_new, Derivative{1, predictor});
  }
  /// A derivative of any order up to the degree: `derivative(x, {.order = 2})`.
  template <Data X>
  [[nodiscard]] Values derivative(const X& x_new, Derivative which) const {
    return derivatives(rows(detail::stored(x_new)), which);
  }
  template <Number X>
  [[nodiscard]] Value derivative(X x_new, Derivative which = {}) const {
    const Values found = derivatives(row(x_new), which);
    return each([&](Index r) { return found.data()[r]; });
  }

  /// ŵ at one point, in the user's basis, and its standard errors.
  template <Point X>
  [[nodiscard]] Values coefficients_at(const X& point) const {
    return by_term(values<Matrix<Scalar>>(row(detail::stored(point)), all_coefficients));
  }
  template <Point X>
  [[nodiscard]] Values standard_errors_at(const X& point) const {
    return by_term(
        errors<Matrix<Scalar>>(row(detail::stored(point)), all_coefficients, ErrorsOf::fit));
  }

  /// ŵ at each row of x_new, as a row: coefficient j of response r is in column j·k + r.
  template <Data X>
  [[nodiscard]] Matrix<Scalar> coefficients(const X& x_new) const {
    return values<Matrix<Scalar>>(rows(detail::stored(x_new)), all_coefficients);
  }

  /// Their standard errors, in the same layout.
  template <Data X>
  [[nodiscard]] Matrix<Scalar> coefficient_errors(const X& x_new) const {
    return errors<Matrix<Scalar>>(rows(detail::stored(x_new)), all_coefficients, ErrorsOf::fit);
  }

  /// How many columns the fit at a point uses: fewer than the basis has where the rows in reach
  /// cannot determine them all, and 0 where there are none.
  template <Point X>
  [[nodiscard]] Index rank_at(const X& point) const {
    return detail::local::local_rank(state(), row(detail::stored(point)));
  }

  /// The standard errors of `predict(x_new)`, and of `fitted()`.
  template <Data X>
  [[nodiscard]] Values standard_errors(const X& x_new) const {
    return errors(rows(detail::stored(x_new)), {}, ErrorsOf::fit);
  }
  [[nodiscard]] Values standard_errors() const {
    return filled(given(), responses(), [&](auto out) {
      detail::local::local_errors<T>(state(), nullptr, {}, ErrorsOf::fit, out);
    });
  }

  /// Pointwise limits for the curve, and for a new observation of weight 1.
  template <Data X>
  [[nodiscard]] Band<Values> confidence_band(const X& x_new, double level = 0.95) const {
    return band(rows(detail::stored(x_new)), level, ErrorsOf::fit);
  }
  template <Data X>
  [[nodiscard]] Band<Values> prediction_band(const X& x_new, double level = 0.95) const {
    return band(rows(detail::stored(x_new)), level, ErrorsOf::new_row);
  }

  /// Lᵢᵢ for each row, and their sum t.
  [[nodiscard]] Vector<Scalar> leverage() const {
    return filled<Vector<Scalar>>(given(), 1,
                                  [&](auto out) { detail::local::leverages_of(state(), out); });
  }
  [[nodiscard]] Scalar effective_parameters() const {
    return static_cast<Scalar>(detail::local::scores_of(state()).trace());
  }

  /// For each row, 1 − Σw(y − fitted)²/Σw(y − ȳ)² under the weights w of its window.
  [[nodiscard]] Values local_r_squared() const {
    return filled(given(), responses(),
                  [&](auto out) { detail::local::local_r_squared_of(state(), out); });
  }

  /// The standard deviation of the errors, and the degrees of freedom of that estimate.
  [[nodiscard]] Value sigma() const {
    const T unit = std::sqrt(state().training.weight_scale);
    return each([&](Index r) { return detail::local::noise_of(state()).scales[r] / unit; });
  }
  [[nodiscard]] Scalar degrees_of_freedom() const {
    return static_cast<Scalar>(detail::local::noise_of(state()).freedom);
  }

  /// Σ wᵢ(yᵢ − the fit without row i)² / n.
  [[nodiscard]] Value loo_cv() const { return score(Criterion::loo_cv); }
  /// n·rss / (n − t)².
  [[nodiscard]] Value gcv() const { return score(Criterion::gcv); }
  /// ln(rss/n) + 1 + 2(t + 1)/(n − t − 2).
  [[nodiscard]] Value aicc() const { return score(Criterion::aicc); }

  /// What reweighting multiplied each row's weight by: near 1 for most, and 0 for an outlier.
  [[nodiscard]] Values robustness_weights() const {
    return filled(given(), responses(),
                  [&](auto out) { detail::local::robustness_weights_of(state(), out); });
  }

  /// The bandwidth in use, which any kernel function takes again.
  [[nodiscard]] Bandwidth bandwidth() const {
    return Bandwidth(detail::local::bandwidth_of(state()));
  }

  /// The kernel's width k at a point, along one of the predictors that it sees.
  template <Point X>
  [[nodiscard]] Scalar width_at(const X& point, Index predictor = 0) const {
    return static_cast<Scalar>(
        detail::local::local_width(state(), row(detail::stored(point)), predictor));
  }
  [[nodiscard]] Scalar width_at(std::initializer_list<T> point, Index predictor = 0) const {
    return width_at(std::span(point), predictor);
  }

  /// Of the local polynomial. Any other basis has none, and asking is an Error.
  [[nodiscard]] Index degree() const {
    if (!state().training.model.polynomial) {
      detail::fail("the basis is no polynomial, so it has no degree");
    }
    return state().training.model.degree;
  }

  /// The rows of positive weight.
  [[nodiscard]] Index observations() const { return state().training.rows(); }

 private:
  friend detail::local::LocalFitAccess;

  static constexpr Request all_coefficients{Request::Target::coefficients};

  explicit LocalFit(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  [[nodiscard]] const State& state() const {
    if (!state_) detail::fail_as_empty();
    return *state_;
  }

  [[nodiscard]] Index given() const { return state().training.given(); }
  [[nodiscard]] Index responses() const { return state().training.y.cols; }
  [[nodiscard]] Index columns(Request request) const {
    return responses() *
           (request.target == Request::Target::coefficients ? state().training.model.columns : 1);
  }

  static Input rows(const auto& x_new) { return detail::view<T>("x_new", x_new); }
  static Input row(const auto& point) { return detail::point_view<T>("the point", point); }

  [[nodiscard]] Values derivatives(const Input& x, Derivative which) const {
    detail::require_derivative<B, T>(state().basis.traits());
    return filled(x.rows, responses(), [&](auto out) {
      detail::local::local_derivatives<T>(state(), x, which, detail::erased_derivative<T, B>, out);
    });
  }

  /// A matrix whose numbers `fill` writes, in the working type.
  template <class Result = Values, class Fill>
  [[nodiscard]] static Result filled(Index height, Index width, const Fill& fill) {
    if constexpr (std::same_as<typename Result::Scalar, T>) {
      auto result = detail::shaped<Result>(height, width);
      fill(detail::MatrixView<T>{result.data(), height, width, height});
      return result;
    } else {
      return detail::converted<Result>(filled<Matrix<T>>(height, width, fill).data(), height,
                                       width);
    }
  }

  template <class Result = Values>
  [[nodiscard]] Result values(const Input& x, Request request) const {
    return filled<Result>(x.rows, columns(request), [&](auto out) {
      detail::local::local_values(state(), &x, request, out);
    });
  }

  template <class Result = Values>
  [[nodiscard]] Result errors(const Input& x, Request request, ErrorsOf whose) const {
    return filled<Result>(x.rows, columns(request), [&](auto out) {
      detail::local::local_errors(state(), &x, request, whose, out);
    });
  }

  [[nodiscard]] Value value_at(const Input& point, Request request) const {
    detail::List<T> found(responses());
    detail::local::local_values<T>(state(), &point, request, {found.data(), 1, found.size(), 1});
    return each([&](Index r) { return found[r]; });
  }

  [[nodiscard]] Values by_term(const Matrix<Scalar>& one_row) const {
    const Index k = responses();
    Values terms(one_row.size() / k, k);
    for (Index i = 0; i < one_row.size(); ++i) terms(i / k, i % k) = one_row(i);
    return terms;
  }

  [[nodiscard]] Value each(const auto& of) const {
    return detail::each_response<Scalar, Responses>(responses(), of);
  }

  [[nodiscard]] Value score(Criterion criterion) const {
    return each([&](Index r) { return detail::local::score_of(state(), criterion, r); });
  }

  [[nodiscard]] Band<Values> band(const Input& x, double level, ErrorsOf whose) const {
    const auto margins = filled<detail::ResultRows<T, Responses>>(
        x.rows, responses(),
        [&](auto out) { detail::local::band_margins(state(), x, level, whose, out); });
    return detail::make_band(values(x, {}), [&](Index i) { return margins.data()[i]; });
  }

  std::shared_ptr<const State> state_;
};

/// The type of a local fit of basis B to data of types X and Y.
template <class B, class X, class Y, class... W>
using LocalFitOf =
    LocalFit<B, detail::ScalarOf<X, Y, W...>, detail::static_cols<Y> == 1 ? 1 : Eigen::Dynamic>;

}  // namespace lsq
