// The result of a local regression.
#pragma once

#include "lsq/detail/distributions.hpp"
#include "lsq/local/fit_state.hpp"
#include "lsq/local/input.hpp"

namespace lsq {

/// Keeps its data and solves ŵ = (XᵀWX)⁻¹XᵀWy wherever it is asked. Copies share the data, and any
/// number of threads may use one fit. `Responses` is 1 for a vector y, else Eigen::Dynamic.
///
/// Leverages and scores describe the linear smoother fitted = L·y, before any robust reweighting.
template <class B, std::floating_point Scalar = double, int Responses = 1>
requires Basis<B, detail::Working<Scalar>>
class LocalFit {
  using T = detail::Working<Scalar>;
  using LocalFitState = detail::local::LocalFitState<T>;
  using Records = detail::local::Columns<T>;
  using Answers = detail::local::Answers<T>;
  using Request = detail::local::Request;

 public:
  /// A column for each response.
  using Values = Eigen::Matrix<Scalar, Eigen::Dynamic, Responses>;
  /// A number, or a row with one for each response.
  using Value =
      std::conditional_t<Responses == 1, Scalar, Eigen::Matrix<Scalar, 1, Eigen::Dynamic>>;

  /// An empty fit, as one is that was moved from. Using it is an error.
  LocalFit() = default;

  /// `lwr` calls this.
  LocalFit(B basis, std::shared_ptr<const LocalFitState> state)
      : basis_(std::make_shared<const B>(std::move(basis))), state_(std::move(state)) {}

  /// The curve at each row of x_new, at one point, and at the rows of the data.
  template <Data X>
  [[nodiscard]] Values predict(const X& x_new) const {
    const Records queries = records(rows(x_new));
    return shaped(state().values(&queries, {}));
  }
  template <Point X>
  [[nodiscard]] Value predict_at(const X& point) const {
    const Records query = records(row(point));
    const Answers values = state().values(&query, {});
    return each_response([&](Index r) { return values(0, r); });
  }
  [[nodiscard]] Values fitted() const { return shaped(state().values(nullptr, {})); }

  /// The slope of the local model along one predictor, at each query.
  template <Data X>
  [[nodiscard]] Values derivative(const X& x_new,
                                  Index predictor = 0) const requires DifferentiableBasis<B, T> {
    detail::require_within("predictor", predictor, 0, predictors() - 1);
    Records queries = rows(x_new);
    if (!state().training.model.polynomial) {
      queries =
          detail::local::with_slopes(*basis_, state().training.model.centring, queries, predictor);
    }
    return shaped(state().values(&queries, {Request::Target::derivative, predictor}));
  }

  /// ŵ at one point, in the user's basis, and its standard errors.
  template <Point X>
  [[nodiscard]] Values coefficients_at(const X& point) const {
    const Records query = records(row(point));
    return by_term(state().values(&query, {Request::Target::coefficients}));
  }
  template <Point X>
  [[nodiscard]] Values standard_errors_at(const X& point) const {
    const Records query = records(row(point));
    return by_term(state().errors(&query, {Request::Target::coefficients}));
  }

  /// ŵ at each row of x_new, as a row: coefficient j of response r is in column j·k + r.
  template <Data X>
  [[nodiscard]] Matrix<Scalar> coefficients(const X& x_new) const {
    const Records queries = records(rows(x_new));
    return shaped<Matrix<Scalar>>(state().values(&queries, {Request::Target::coefficients}));
  }

  /// How many columns the fit at a point uses: fewer than the basis has where the rows in reach
  /// cannot determine them all, and 0 where there are none.
  template <Point X>
  [[nodiscard]] Index rank_at(const X& point) const {
    return state().rank(records(row(point)));
  }

  /// The standard errors of `predict(x_new)`, and of `fitted()`.
  template <Data X>
  [[nodiscard]] Values standard_errors(const X& x_new) const {
    const Records queries = records(rows(x_new));
    return shaped(state().errors(&queries, {}));
  }
  [[nodiscard]] Values standard_errors() const { return shaped(state().errors(nullptr, {})); }

  /// Pointwise limits for the curve, and for a new observation of weight 1.
  template <Data X>
  [[nodiscard]] Band<Values> confidence_band(const X& x_new, double level = 0.95) const {
    return band(records(rows(x_new)), level, false);
  }
  template <Data X>
  [[nodiscard]] Band<Values> prediction_band(const X& x_new, double level = 0.95) const {
    return band(records(rows(x_new)), level, true);
  }

  /// Lᵢᵢ for each row, and their sum t.
  [[nodiscard]] Vector<Scalar> leverage() const {
    const Vector<T>& leverage = state().scores().leverage;
    return shaped<Vector<Scalar>>(
        state().by_given_row(1, 0, [&](Index i, Index) { return leverage[i]; }));
  }
  [[nodiscard]] Scalar effective_parameters() const {
    return static_cast<Scalar>(state().scores().trace);
  }

  /// The standard deviation of the errors, and the degrees of freedom of that estimate.
  [[nodiscard]] Value sigma() const {
    return each_response([&](Index r) { return state().sigma(r); });
  }
  [[nodiscard]] Scalar degrees_of_freedom() const {
    return static_cast<Scalar>(state().degrees_of_freedom());
  }

  /// Σ wᵢ(yᵢ − the fit without row i)² / n.
  [[nodiscard]] Value loo_cv() const { return score(Criterion::loo_cv); }
  /// n·rss / (n − t)².
  [[nodiscard]] Value gcv() const { return score(Criterion::gcv); }
  /// ln(rss/n) + 1 + 2(t + 1)/(n − t − 2).
  [[nodiscard]] Value aicc() const { return score(Criterion::aicc); }

  /// What reweighting multiplied each row's weight by: near 1 for most, and 0 for an outlier.
  [[nodiscard]] Values robustness_weights() const { return shaped(state().robustness_weights()); }

  /// The bandwidth in use, which any kernel function takes again.
  [[nodiscard]] Bandwidth bandwidth() const { return state().bandwidth(); }

  /// The rows of positive weight.
  [[nodiscard]] Index observations() const { return state().training.rows(); }

 private:
  [[nodiscard]] const LocalFitState& state() const {
    if (!state_) detail::fail("this fit is empty: it was moved from, or never assigned");
    return *state_;
  }

  [[nodiscard]] Index predictors() const { return state().training.model.predictors; }
  [[nodiscard]] Index responses() const { return state().training.y.cols; }

  template <Point X>
  [[nodiscard]] Records rows(const X& x_new, bool one_point = false) const {
    const auto& values = detail::stored(x_new);
    detail::InputView<T> table = detail::view<T>(one_point ? "the point" : "x_new", values);
    if (one_point) table = detail::as_row(table);
    detail::require_predictors(table, predictors());
    constexpr bool in_callers_memory = std::is_reference_v<decltype(detail::stored(x_new))>;
    return in_callers_memory ? detail::local::view_or_copy(table) : detail::local::copied(table);
  }

  template <Point X>
  [[nodiscard]] Records row(const X& point) const {
    return rows(point, true);
  }

  [[nodiscard]] Records records(const Records& x) const {
    const auto& model = state().training.model;
    return model.polynomial ? x : detail::local::with_design(*basis_, model.centring, x);
  }

  template <class Result = Values>
  [[nodiscard]] static Result shaped(Answers answers) {
    if constexpr (std::same_as<Result, Vector<T>>) {
      return std::move(answers.values);
    } else {
      Result out(answers.rows, answers.cols);
      std::transform(answers.col(0), answers.col(answers.cols), out.data(),
                     [](T x) { return static_cast<Scalar>(x); });
      return out;
    }
  }

  [[nodiscard]] Values by_term(const Answers& values) const {
    Values out(values.cols / responses(), responses());
    for (Index i = 0; i < values.cols; ++i) {
      out(i / responses(), i % responses()) = static_cast<Scalar>(values(0, i));
    }
    return out;
  }

  template <class Get>
  [[nodiscard]] Value each_response(const Get& get) const {
    if constexpr (Responses == 1) {
      return static_cast<Scalar>(get(0));
    } else {
      Value out(responses());
      for (Index r = 0; r < responses(); ++r) out[r] = static_cast<Scalar>(get(r));
      return out;
    }
  }

  [[nodiscard]] Value score(Criterion criterion) const {
    return each_response([&](Index r) { return state().score(criterion, r); });
  }

  [[nodiscard]] Band<Values> band(const Records& queries, double level, bool of_new_row) const {
    const T t = detail::t_multiplier(level, static_cast<double>(state().band_degrees_of_freedom()));
    Answers value = state().values(&queries, {}), lower = state().errors(&queries, {}, of_new_row),
            upper = value;
    upper.values += t * lower.values;
    lower.values = value.values - t * lower.values;
    return {shaped(std::move(value)), shaped(std::move(lower)), shaped(std::move(upper))};
  }

  std::shared_ptr<const B> basis_;
  std::shared_ptr<const LocalFitState> state_;
};

}  // namespace lsq
