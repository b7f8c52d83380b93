// The statistics of a fit, with the conventions of R's lm.
#pragma once

#include "lsq/detail/distributions.hpp"
#include "lsq/global/fit_state.hpp"

namespace lsq {

/// The result of `f_test`, `wald_test` and `anova`.
struct FTest {
  double statistic;
  double numerator_dof;
  double denominator_dof;
  double p_value;
};

namespace detail {

/// a / b, or NaN where b is not positive: a statistic that the data do not define.
template <class T>
T ratio(T a, T b) {
  return b > 0 ? a / b : not_a_number<T>;
}

/// The statistics of one response.
template <class T>
class Inference {
 public:
  Inference(const FitState<T>& state, Index response) : fit_(state), response_(response) {
    require_within("response", response, 0, state.structure.responses - 1);
  }

  /// E[rss]/σ².
  [[nodiscard]] T dof() const { return std::max(T(0), fit_.observations - absorbed()); }
  /// The degrees of freedom of t, which is normal if the variance is known.
  [[nodiscard]] double t_dof() const {
    return fit_.flags.known_variance ? unlimited_dof : static_cast<double>(dof() * fading());
  }

  /// Two-sided, for coefficient j. As the degrees of freedom vanish it tends to 1, whatever t is.
  [[nodiscard]] double p_value(T t, Index j) const {
    if (saturated() && fit_.kept(j) && !fit_.flags.known_variance) return 1;
    return t_tails(static_cast<double>(t), t_dof());
  }

  [[nodiscard]] T rss() const {
    return fit_.robust() ? robustness().rss : scaled(squares().residual, 2 * unit_exponent());
  }
  /// About the mean if there is an intercept, else about zero.
  [[nodiscard]] T total_squares() const { return scaled(total(), 2 * unit_exponent()); }
  [[nodiscard]] T total_weight() const {
    return scaled(fit_.total_weight, -2 * exponent_of(fit_.standardization.root_unit));
  }
  [[nodiscard]] T sigma() const {
    return fit_.robust() && dof() > 0 ? robustness().scale : scaled(deviation(), unit_exponent());
  }
  /// The deviation of a row of weight 1 that errors are based on, for the standardized response.
  [[nodiscard]] T noise() const {
    return fit_.flags.known_variance ? scaled(T(1), -unit_exponent()) : deviation();
  }

  [[nodiscard]] T r_squared() const { return ratio(explained(), total()); }
  [[nodiscard]] T adjusted_r_squared() const {
    return 1 - ratio(squares().residual, total()) *
                   ratio(fit_.observations - intercepts() / fading(), dof());
  }

  [[nodiscard]] FTest f_test() const {
    const T terms = fit_.flags.excludes_null ? 0 : fit_.parameters - intercepts();
    const auto f = static_cast<double>(ratio(explained(), terms) * fading() / (noise() * noise()));
    const auto numerator = static_cast<double>(terms);
    return {f, numerator, static_cast<double>(dof()), f_tail(f, numerator, t_dof())};
  }

  [[nodiscard]] T log_likelihood() const {
    const T n = fit_.observations, two_pi = 2 * std::numbers::pi_v<T>;
    if (fit_.robust()) return not_a_number<T>;
    if (fit_.flags.known_variance) return (fit_.log_weights - n * std::log(two_pi) - rss()) / 2;
    const T log_rss =
        std::log(squares().residual) + static_cast<T>(2 * unit_exponent()) * std::numbers::ln2_v<T>;
    return (fit_.log_weights - n * (std::log(two_pi / n) + 1 + log_rss)) / 2;
  }
  [[nodiscard]] T aic() const { return 2 * (estimated() - log_likelihood()); }
  [[nodiscard]] T bic() const {
    return std::log(fit_.observations) * estimated() - 2 * log_likelihood();
  }

  /// A number for coefficient j in the user's units, from one in those of the back transform.
  [[nodiscard]] T in_units(T value, Index j) const {
    if (!fit_.kept(j)) return not_a_number<T>;
    const Index column = j + fit_.structure.implicit_intercept;
    return scaled(value,
                  fit_.back.exponents[column] - exponent_of(fit_.response_map(response_).scale));
  }

 private:
  /// The degrees of freedom that the coefficients take.
  [[nodiscard]] T absorbed() const {
    require_shared_constraints(fit_);
    return fit_.flags.faded ? influence_trace(fit_) : fit_.parameters;
  }
  /// About Σλᵃ/Σλ²ᵃ: by this factor faded rows tell more than their count.
  [[nodiscard]] T fading() const {
    return fit_.flags.faded && absorbed() > 0 ? fit_.parameters / absorbed() : 1;
  }
  /// Whether a penalised fit interpolates so nearly that rounding has taken rss and its freedom.
  [[nodiscard]] bool saturated() const {
    constexpr T least_dof = 65536 * epsilon<T>;  // for each row
    return fit_.penalised() && dof() < least_dof * fit_.observations;
  }
  [[nodiscard]] T deviation() const {
    if (fit_.robust()) return scaled(robustness().deviation, -unit_exponent());
    return std::sqrt(ratio(squares().residual, saturated() ? 0 : dof()));
  }
  [[nodiscard]] const Squares<T>& squares() const { return fit_.squares[response_]; }
  [[nodiscard]] const Robustness<T>& robustness() const { return fit_.robustness[response_]; }
  /// A loss does not split a total sum of squares.
  [[nodiscard]] T total() const { return fit_.robust() ? 0 : squares().total; }
  [[nodiscard]] T explained() const {
    return fit_.penalised() || fit_.flags.constrained ? squares().explained
                                                      : std::max(T(0), squares().explained);
  }
  [[nodiscard]] T intercepts() const { return fit_.flags.has_intercept ? 1 : 0; }
  /// σ counts as a parameter unless it is known.
  [[nodiscard]] T estimated() const {
    require_shared_constraints(fit_);
    return fit_.parameters + (fit_.flags.known_variance ? 0 : 1);
  }
  /// A weighted residual is 2 to this power times its standardized value.
  [[nodiscard]] int unit_exponent() const {
    return -exponent_of(fit_.response_map(response_).scale) -
           exponent_of(fit_.standardization.root_unit);
  }

  const FitState<T>& fit_;
  Index response_;
};

}  // namespace detail
}  // namespace lsq
