// The result of a global fit. Each statistic is computed, and compiled, only when asked for.
#pragma once

#include <memory>

#include "lsq/detail/holder.hpp"
#include "lsq/detail/mistakes.hpp"
#include "lsq/detail/results.hpp"
#include "lsq/global/fit_access.hpp"
#include "lsq/global/options.hpp"
#include "lsq/global/stats/condition.hpp"
#include "lsq/global/stats/derivative.hpp"
#include "lsq/global/stats/given_covariance.hpp"
#include "lsq/global/stats/invert.hpp"
#include "lsq/global/stats/point_formula.hpp"
#include "lsq/global/stats/summary.hpp"
#include "lsq/global/stats/whitened.hpp"

namespace lsq {
namespace detail {

/// A size as Eigen's types take it: large ones are left to run time, to spare the stack.
constexpr int fixed(int size) { return size > 0 && size <= max_fixed_size ? size : Eigen::Dynamic; }

template <class T>
Index responses_of(const FitRef<T>& fit) {
  return Packing::unpack<DesignStructure>(fit.packed).responses;
}

}  // namespace detail

/// It holds a copy of the basis and O(p² + pk) numbers, and none of the data. `Responses` is k, and
/// `Predictors` is d, where the types of the data fix them; a d of 1 is not named. Conventions are
/// those of R's lm.
template <class B, std::floating_point ScalarType = double, int Responses = 1,
          int Predictors = Eigen::Dynamic>
class Fit {
  using T = detail::Working<ScalarType>;
  using Inference = detail::Inference<T>;
  static constexpr int count = detail::fixed(detail::static_size<B>(Predictors));
  static constexpr int columns = detail::fixed(Responses);
  static constexpr detail::Footprint footprint =
      detail::footprint_of<B>(std::max(Predictors, 1), Responses);

 public:
  using Scalar = ScalarType;
  /// p×k.
  using Coefficients = detail::ColumnMajor<Scalar, count, columns>;
  /// n×k: a row for each row of x.
  using Values = detail::ResultRows<Scalar, columns>;
  /// A number for a vector y, and a row of k numbers otherwise.
  using Value = detail::ResultRow<Scalar, columns>;
  /// As Coefficients, but off the heap also where the basis fixes p only for a given d.
  using Theta =
      std::conditional_t<count == Eigen::Dynamic && Responses == 1 && footprint.coefficients != 0,
                         detail::SmallVector<Scalar, std::max<Index>(footprint.coefficients,
                                                                     detail::max_unfixed_size)>,
                         Coefficients>;

  /// Whether `derivative` compiles.
  static constexpr bool differentiable = DifferentiableBasis<B, T>;

  /// An empty fit, to assign to. Any other use of it is an Error.
  Fit() = default;

  /// From a fit whose type fixes the number of predictors.
  template <int D>
  requires(Predictors == Eigen::Dynamic && D != Eigen::Dynamic)
      Fit(const Fit<B, Scalar, Responses, D>& other)
      : basis_(other.basis()) {
    const detail::Bytes& bytes = detail::FitAccess::erased(other).packed;
    own_.append({bytes.bytes(), bytes.byte_count()});
    detail::FitAccess::finish(*this);
  }

  [[nodiscard]] const B& basis() const { return *basis_; }

  /// θ, in the basis that the user named. That of an aliased column is 0.
  [[nodiscard]] Theta coefficients() const { return in_range<Theta>(state().coefficients); }

  template <Data X>
  [[nodiscard]] Values predict(const X& x) const {
    return predicted(detail::view<T>("x", detail::stored(x)));
  }
  template <Number X>
  [[nodiscard]] Value predict(X x) const {
    return predict_at(x);
  }
  [[nodiscard]] Values predict(std::initializer_list<T> x) const { return predict(std::span(x)); }
  template <class X>
  requires(!Point<X>) auto predict(const X& /*x*/) const {
    return detail::explain<detail::Call::other, X>();
  }

  template <Point X>
  [[nodiscard]] LSQ_INLINE Value predict_at(const X& point) const {
    using Element = detail::ElementOf<X>;
    const auto& numbers = detail::stored(point);
    if constexpr (columns == 1 && std::floating_point<Element>) {
      const detail::InputView<T> x = detail::view<T>("point", numbers);
      const Index d = x.rows * x.cols, step = x.cols == 1 ? x.row_step : x.col_step;
      if ((x.rows == 1 || x.cols == 1) && formula_.serves(d)) [[likely]] {
        (void)*basis_;  // fails if it was moved away
        return static_cast<Scalar>(
            formula_.template at<T>(packed(), static_cast<const Element*>(x.data), step, d));
      }
    }
    return predicted_at(detail::point_view<T>("point", numbers));
  }
  [[nodiscard]] Value predict_at(std::initializer_list<T> point) const {
    return predict_at(std::span(point));
  }

  /// The slope of the fitted function along one predictor.
  template <Data X>
  [[nodiscard]] Values derivative(const X& x, Index predictor = 0) const {
    return derivative(x, Derivative{1, predictor});
  }
  /// A derivative of any order: `derivative(x, {.order = 2})`.
  template <Data X>
  [[nodiscard]] Values derivative(const X& x, Derivative which) const {
    detail::require_derivative<B, T>(erased().basis.traits());
    const auto values =
        detail::derivative_rows<T>(erased(), detail::view<T>("x", detail::stored(x)), which,
                                   &basis(), detail::erased_derivative<T, B>);
    return detail::converted<Values>(values.data(), values.size() / responses(), responses());
  }
  template <Number X>
  [[nodiscard]] Value derivative(X x, Derivative which = {}) const {
    const Values slopes = derivative(std::span(&x, 1), which);
    return detail::each_response<Scalar, columns>(slopes.size(),
                                                  [&](Index r) { return slopes.data()[r]; });
  }

  /// The one x in [low, high] at which a curve takes the value, and the part of that range where
  /// its prediction band holds the value.
  [[nodiscard]] Band<Scalar> invert(T value, T low, T high, double level = 0.95) const {
    const auto [x, lower, upper] = detail::inverse_of(erased(), value, low, high, level);
    return {static_cast<Scalar>(x), static_cast<Scalar>(lower), static_cast<Scalar>(upper)};
  }

  /// The rows that counted: not those that were skipped or had no weight.
  [[nodiscard]] Index observations() const {
    return static_cast<Index>(std::llround(state().observations));
  }
  [[nodiscard]] Index rank() const { return state().rank; }
  /// The rank, or with a penalty the trace of the hat matrix.
  [[nodiscard]] Scalar effective_parameters() const {
    return static_cast<Scalar>(state().parameters);
  }
  /// By which `choose_penalty` multiplied the penalty and the ridge; else 1.
  [[nodiscard]] Scalar penalty_factor() const {
    return static_cast<Scalar>(state().penalty_factor());
  }
  /// Of the residuals: observations less effective parameters.
  [[nodiscard]] Scalar degrees_of_freedom() const {
    return static_cast<Scalar>(Inference(state(), 0).dof());
  }

  /// The columns that were left out because earlier ones determine them.
  [[nodiscard]] std::vector<Index> aliased() const {
    const detail::FitState<T> fit = state();
    std::vector<Index> left_out;
    for (Index j = 0; j < fit.structure.coefficients; ++j) {
      if (!fit.kept(j)) left_out.push_back(j);
    }
    return left_out;
  }

  /// σ_max/σ_min of √W·X, with the kept columns scaled to unit length and a penalty as extra rows.
  [[nodiscard]] Scalar condition_number() const {
    return static_cast<Scalar>(detail::condition_of(state()));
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
  /// The test that all coefficients but the intercept are zero.
  [[nodiscard]] FTest f_test(Index response = 0) const {
    return detail::overall_test(state(), response);
  }
  /// The test that A·θ = b.
  template <Data A, Data C>
  [[nodiscard]] FTest wald_test(const A& a, const C& b, Index response = 0) const {
    return detail::wald_test(state(), detail::view<T>("A", detail::stored(a)),
                             detail::view<T>("b", detail::stored(b)), response);
  }

  /// Σ(rᵢ/σᵢ)², to be compared with `degrees_of_freedom`.
  [[nodiscard]] Value chi_square() const {
    if (!state().flags.known_variance) {
      detail::fail("chi_square needs a fit with {.known_variance = true}");
    }
    return rss();
  }

  /// p×p. The row and column of an aliased coefficient are NaN.
  [[nodiscard]] Matrix<Scalar> covariance(Index response = 0) const {
    const detail::RowMatrix<T> matrix = detail::covariance_of(state(), response);
    return detail::converted<Matrix<Scalar>>(matrix.data(), matrix.cols(), matrix.cols());
  }

  /// The same fit, whose errors, tests, bands and summary use V.
  template <Data V>
  [[nodiscard]] Fit with_covariance(const V& v) const {
    std::span<const T> middle;
    if constexpr (std::same_as<V, Covariance<Scalar>>) middle = detail::CovarianceAccess::middle(v);
    Fit fit(basis());
    detail::set_covariance<T>(erased(), detail::view<T>("V", detail::stored(v)), middle,
                              detail::epsilon<detail::ScalarOf<V>>, fit.own_);
    detail::FitAccess::finish(fit);
    return fit;
  }

  [[nodiscard]] Coefficients standard_errors() const {
    return in_range(detail::standard_errors_of(state()));
  }
  [[nodiscard]] Coefficients t_values() const { return by_term(detail::t_values_of(state())); }

  /// Two-sided.
  [[nodiscard]] Coefficients p_values() const {
    const detail::FitState<T> fit = state();
    const Inference inference(fit, 0);
    detail::Scratch<T> values = detail::t_values_of(fit);
    for (Index i = 0; i < values.size(); ++i) {
      values[i] = inference.p_value(values[i], i % fit.structure.coefficients);
    }
    return by_term(values);
  }

  [[nodiscard]] Band<Coefficients> coefficient_intervals(double level = 0.95) const {
    return band(in_range(state().coefficients), detail::standard_errors_of(state()), level);
  }

  /// Limits for the fitted function at each row of x.
  template <Data X>
  [[nodiscard]] Band<Values> confidence_band(const X& x, double level = 0.95) const {
    return band_at(detail::view<T>("x", detail::stored(x)), {}, level);
  }

  /// Limits for a new observation of weight 1 at each row of x.
  template <Data X>
  [[nodiscard]] Band<Values> prediction_band(const X& x, double level = 0.95) const {
    return band_at(detail::view<T>("x", detail::stored(x)), detail::view<T>("w", T(1)), level);
  }

  /// The same for new observations with these weights.
  template <Data X, Data W>
  [[nodiscard]] Band<Values> prediction_band(const X& x, const W& w, double level = 0.95) const {
    return band_at(detail::view<T>("x", detail::stored(x)), detail::view<T>("w", detail::stored(w)),
                   level);
  }

  /// A name for each coefficient, from those of the predictors: by default x, or x1, x2, ….
  [[nodiscard]] std::vector<std::string> term_names(
      const std::vector<std::string>& predictors = {}) const {
    return detail::term_names(basis(),
                              detail::predictor_names(predictors, state().structure.predictors));
  }

  /// The table of coefficients and the statistics of the fit, as text.
  [[nodiscard]] std::string summary(const std::vector<std::string>& predictors = {}) const {
    return detail::summary_of(state(), term_names(predictors));
  }

 private:
  friend detail::FitAccess;

  explicit Fit(const B& basis) : basis_(basis) {}

  [[nodiscard]] const detail::Bytes& packed() const {
    return lent_ ? *lent_ : static_cast<const detail::Bytes&>(own_);
  }
  [[nodiscard]] detail::FitRef<T> erased() const {
    return {detail::BasisRef<T>(basis()), packed()};
  }
  [[nodiscard]] detail::FitState<T> state() const { return detail::state_of(erased()); }
  [[nodiscard]] Index responses() const {
    return Responses > 0 ? Responses : detail::responses_of(erased());
  }
  [[nodiscard]] double t_dof() const { return Inference(state(), 0).t_dof(); }

  template <class Result = Coefficients>
  [[nodiscard]] Result by_term(const detail::Scratch<T>& numbers) const {
    return detail::converted<Result>(numbers.data(), numbers.size() / responses(), responses());
  }

  /// The same for numbers in the units of the coefficients, which float may not hold.
  template <class Result = Coefficients>
  [[nodiscard]] Result in_range(const detail::Scratch<T>& numbers) const {
    if constexpr (!std::same_as<Scalar, T>) detail::require_in_range<Scalar>(state(), numbers);
    return by_term<Result>(numbers);
  }

  [[nodiscard]] Value each(T (Inference::*statistic)() const) const {
    const detail::FitState<T> fit = state();
    return detail::each_response<Scalar, columns>(
        fit.structure.responses, [&](Index r) { return (Inference(fit, r).*statistic)(); });
  }

  [[nodiscard]] Values predicted(const detail::InputView<T>& x) const {
    auto values = detail::shaped<Values>(x.rows, responses());
    detail::predict_rows(erased(), x, values.data());
    return values;
  }

  [[nodiscard]] LSQ_NOINLINE Value predicted_at(const detail::InputView<T>& x) const {
    auto value = detail::shaped<detail::ColumnMajor<Scalar, 1, columns>>(1, responses());
    detail::predict_point(erased(), x, value.data());
    return detail::each_response<Scalar, columns>(value.size(),
                                                  [&](Index r) { return value.data()[r]; });
  }

  [[nodiscard]] Band<Values> band_at(const detail::InputView<T>& x, const detail::InputView<T>& w,
                                     double level) const {
    Values values = predicted(x);
    return band(std::move(values), detail::prediction_errors(erased(), x, w), level);
  }

  template <class Result>
  [[nodiscard]] Band<Result> band(Result value, const detail::Scratch<T>& errors,
                                  double level) const {
    const T multiplier = detail::t_multiplier(level, t_dof());
    return detail::make_band(std::move(value), [&](Index i) { return multiplier * errors[i]; });
  }

  detail::Holder<B> basis_;
  detail::PointFormula formula_;
  /// The packed FitState, unless that lies in memory which an Accumulator has lent.
  detail::Buffer<std::byte, footprint.fit_bytes<T>(), detail::Packing::alignment<T>> own_;
  std::shared_ptr<detail::Bytes> lent_;
};

/// The type of a fit of basis B to data of types X and Y.
template <class B, class X, class Y, class... W>
using FitOf = Fit<B, detail::ScalarOf<X, Y, W...>, detail::static_cols<Y>,
                  detail::fixed_predictors<B>(detail::static_cols<X>)>;

namespace detail {

template <class B, class Scalar, int Responses, int Predictors>
void as_fit(const Fit<B, Scalar, Responses, Predictors>&);

}  // namespace detail

/// The result of `ols`, `wls` or `Accumulator::solve`.
template <class F>
concept GlobalFit = requires(const F& fit) {
  detail::as_fit(fit);
};

namespace detail {

/// Calls use(fit, data) with both rid of their types.
template <GlobalFit F, class Use, class... Inputs>
auto with_rows(const F& fit, const Use& use, const Inputs&... inputs) {
  using T = Working<typename F::Scalar>;
  return with_dataset<T>(
      false, [&](const Dataset<T>& data) { return use(FitAccess::erased(fit), data); }, inputs...);
}

}  // namespace detail
}  // namespace lsq
