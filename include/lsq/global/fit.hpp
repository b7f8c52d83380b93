// The result of a global fit. Each statistic is computed, and compiled, only when asked for.
#pragma once

#include "lsq/detail/results.hpp"
#include "lsq/global/stats/condition.hpp"
#include "lsq/global/stats/predict.hpp"
#include "lsq/global/stats/summary.hpp"
#include "lsq/global/stats/whitened.hpp"

namespace lsq {

/// It holds a copy of the basis and O(p² + pk) numbers, and none of the data. `Responses` and
/// `Count` are k and p where the types of the data fix them. Conventions are those of R's lm.
template <class B, std::floating_point Scalar = double, int Responses = 1,
          int Count = Eigen::Dynamic>
class Fit {
  using T = detail::Working<Scalar>;
  static constexpr int size = detail::inline_size(Count, Responses);
  using Inference = detail::Inference<T, size>;

 public:
  /// p×k.
  using Coefficients = detail::CoefficientsOf<Scalar, Count, Responses>;
  /// n×k: a row for each row of x.
  using Values = Eigen::Matrix<Scalar, Eigen::Dynamic, detail::fixed(Responses)>;
  /// A number for a vector y, and a row of k numbers otherwise.
  using Value = std::conditional_t<Responses == 1, Scalar,
                                   Eigen::Matrix<Scalar, 1, detail::fixed(Responses)>>;
  using FitState = detail::FitState<T, size>;

  /// For the solvers, which fill the solution in place: solve(basis, solution).
  template <std::invocable<const B&, FitState&> Solve>
  Fit(B basis, const Solve& solve) : basis_(std::move(basis)) {
    solve(basis_, state_);
  }

  [[nodiscard]] const B& basis() const { return basis_; }

  /// θ, in the basis that the user named. That of an aliased column is 0.
  [[nodiscard]] Coefficients coefficients() const {
    return detail::converted<Coefficients>(state_.coefficients.data(), count(), responses());
  }

  template <Data X>
  [[nodiscard]] Values predict(const X& x) const {
    return predicted(detail::view<T>("x", detail::stored(x)));
  }

  template <Point X>
  [[nodiscard]] Value predict_at(const X& point) const {
    auto value = detail::shaped<Eigen::Matrix<Scalar, 1, detail::fixed(Responses)>>(1, responses());
    detail::predict_point(design(), state_,
                          detail::as_row(detail::view<T>("point", detail::stored(point))),
                          value.data());
    if constexpr (Responses == 1) {
      return value[0];
    } else {
      return value;
    }
  }

  /// The slope of the fitted function along one predictor.
  template <Data X>
  [[nodiscard]] Values derivative(const X& x, Index predictor = 0) const {
    static_assert(
        DifferentiableBasis<B, T>,
        "lsq: this basis has no derivative. Give it `void derivative(lsq::ConstRows<T> x, "
        "Index predictor, lsq::Rows<T> out) const`, or give functions(...) its "
        ".with_derivatives(...).");
    return detail::converted<Values>(detail::derivative_rows(
        design(), state_, detail::view<T>("x", detail::stored(x)), predictor));
  }

  /// The rows that counted: not those that were skipped or had no weight.
  [[nodiscard]] Index observations() const {
    return static_cast<Index>(std::llround(state_.observations));
  }
  [[nodiscard]] Index rank() const { return state_.rank; }
  /// The rank, or with a penalty the trace of the hat matrix.
  [[nodiscard]] Scalar effective_parameters() const {
    return static_cast<Scalar>(state_.parameters);
  }
  /// Of the residuals: observations less effective parameters.
  [[nodiscard]] Scalar degrees_of_freedom() const {
    return static_cast<Scalar>(Inference(state_, 0).dof());
  }

  /// The columns that were left out because earlier ones determine them.
  [[nodiscard]] std::vector<Index> aliased() const {
    std::vector<Index> columns;
    for (Index j = 0; j < count(); ++j) {
      if (!state_.factor.kept(j + state_.structure.implicit_intercept)) columns.push_back(j);
    }
    return columns;
  }

  /// σ_max/σ_min of √W·X, with the kept columns scaled to unit length and a penalty as extra rows.
  [[nodiscard]] Scalar condition_number() const {
    return static_cast<Scalar>(detail::condition_of(state_));
  }

  /// Σwᵢrᵢ², without the penalty.
  [[nodiscard]] Value rss() const { return each(&Inference::rss); }
  [[nodiscard]] Value sigma() const { return each(&Inference::sigma); }
  /// About the mean if there is an intercept, else about zero. It is NaN for a constant y.
  [[nodiscard]] Value r_squared() const { return each(&Inference::r_squared); }
  [[nodiscard]] Value adjusted_r_squared() const { return each(&Inference::adjusted_r_squared); }
  [[nodiscard]] Value log_likelihood() const { return each(&Inference::log_likelihood); }
  [[nodiscard]] Value aic() const { return each(&Inference::aic); }
  [[nodiscard]] Value bic() const { return each(&Inference::bic); }
  [[nodiscard]] FTest f_test(Index response = 0) const {
    return Inference(state_, response).f_test();
  }

  /// Σ(rᵢ/σᵢ)², to be compared with `degrees_of_freedom`.
  [[nodiscard]] Value chi_square() const {
    if (!state_.known_variance) {
      detail::fail("chi_square needs a fit with {.known_variance = true}");
    }
    return rss();
  }

  /// p×p. The row and column of an aliased coefficient are NaN.
  [[nodiscard]] Matrix<Scalar> covariance(Index response = 0) const {
    return detail::converted<Matrix<Scalar>>(detail::covariance_of(state_, response));
  }

  [[nodiscard]] Coefficients standard_errors() const {
    return detail::converted<Coefficients>(detail::standard_errors_of(state_));
  }

  [[nodiscard]] Coefficients t_values() const {
    Coefficients t = coefficients();
    t.array() /= standard_errors().array();
    return t;
  }

  /// Two-sided.
  [[nodiscard]] Coefficients p_values() const {
    Coefficients p = t_values();
    for (Scalar& value : p.reshaped()) {
      value = static_cast<Scalar>(detail::t_tails(static_cast<double>(value), t_dof()));
    }
    return p;
  }

  [[nodiscard]] Band<Coefficients> coefficient_intervals(double level = 0.95) const {
    return band(coefficients(), detail::standard_errors_of(state_), level);
  }

  /// Limits for the fitted function at each row of x.
  template <Data X>
  [[nodiscard]] Band<Values> confidence_band(const X& x, double level = 0.95) const {
    return band_at(detail::view<T>("x", detail::stored(x)), nullptr, level);
  }

  /// Limits for a new observation of weight 1 at each row of x.
  template <Data X>
  [[nodiscard]] Band<Values> prediction_band(const X& x, double level = 0.95) const {
    const T weight = 1;
    return prediction_band(x, std::span(&weight, 1), level);
  }

  /// The same for new observations with these weights.
  template <Data X, Data W>
  [[nodiscard]] Band<Values> prediction_band(const X& x, const W& w, double level = 0.95) const {
    const auto& weights = detail::stored(w);
    const detail::InputView<T> table = detail::view<T>("w", weights);
    return band_at(detail::view<T>("x", detail::stored(x)), &table, level);
  }

  /// A name for each coefficient, from those of the predictors: by default x, or x1, x2, ….
  [[nodiscard]] std::vector<std::string> term_names(
      const std::vector<std::string>& predictors = {}) const {
    return detail::term_names(basis_,
                              detail::predictor_names(predictors, state_.structure.predictors));
  }

  /// The table of coefficients and the statistics of the fit, as text.
  [[nodiscard]] std::string summary(const std::vector<std::string>& predictors = {}) const {
    return detail::summary_of(state_, term_names(predictors));
  }

  /// For `residuals`, `influence` and `robust_covariance`.
  [[nodiscard]] const FitState& state() const { return state_; }
  [[nodiscard]] detail::Design<T, size> design() const { return {basis_, state_.structure}; }

 private:
  [[nodiscard]] Index count() const { return state_.structure.coefficients; }
  [[nodiscard]] Index responses() const { return state_.structure.responses; }
  [[nodiscard]] double t_dof() const { return Inference(state_, 0).t_dof(); }

  [[nodiscard]] Value each(T (Inference::*statistic)() const) const {
    const auto of = [&](Index r) {
      return static_cast<Scalar>((Inference(state_, r).*statistic)());
    };
    if constexpr (Responses == 1) {
      return of(0);
    } else {
      auto values = detail::shaped<Value>(1, responses());
      for (Index r = 0; r < responses(); ++r) values[r] = of(r);
      return values;
    }
  }

  [[nodiscard]] Values predicted(const detail::InputView<T>& x) const {
    Values values(x.rows, responses());
    detail::predict_rows(design(), state_, x, values.data());
    return values;
  }

  [[nodiscard]] Band<Values> band_at(const detail::InputView<T>& x, const detail::InputView<T>* w,
                                     double level) const {
    Values values = predicted(x);
    return band(std::move(values), detail::prediction_errors(design(), state_, x, w), level);
  }

  template <class Result>
  [[nodiscard]] Band<Result> band(Result value, const Matrix<T>& errors, double level) const {
    const T multiplier = detail::t_multiplier(level, t_dof());
    auto lower = detail::shaped<Result>(value.rows(), value.cols());
    auto upper = detail::shaped<Result>(value.rows(), value.cols());
    for (Index i = 0; i < value.size(); ++i) {
      lower.data()[i] = static_cast<Scalar>(value.data()[i] - multiplier * errors(i));
      upper.data()[i] = static_cast<Scalar>(value.data()[i] + multiplier * errors(i));
    }
    return {std::move(value), std::move(lower), std::move(upper)};
  }

  B basis_;
  FitState state_;
};

/// The type of a fit of basis B to data of types X and Y.
template <class B, class X, class Y, class... W>
using FitOf = Fit<B, detail::ScalarOf<X, Y, W...>, detail::static_cols<Y>,
                  detail::static_size<B>(detail::static_cols<X>)>;

}  // namespace lsq
