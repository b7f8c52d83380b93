// Bands that allow for bias, and for noise that is uneven or correlated. The half-width is
// t·√(σ²(x)·φ·Σlᵢ²/wᵢ + bias²), where φ says how much less related rows tell than independent ones.
#pragma once

#include "lsq/local/stats/errors.hpp"

namespace lsq::detail::local {

/// Student's multiplier for many degrees of freedom. Its logarithm is nearly straight in 1/ν.
class Multipliers {
 public:
  Multipliers(double level, double least_freedom)
      : level_(level), least_(least_freedom), logs_(pieces + 1, not_a_number<double>) {}

  double operator()(double freedom) {
    const double place = std::min(least_ / freedom, 1.0) * pieces;
    const Index i = std::min(static_cast<Index>(place), pieces - 1);
    return std::exp(std::lerp(node(i), node(i + 1), place - static_cast<double>(i)));
  }

 private:
  static constexpr Index pieces = 32;

  double node(Index i) {
    constexpr double nearly_zero = 1e-9;
    if (is_nan(logs_[i])) {
      const double place = std::max(static_cast<double>(i), nearly_zero);
      logs_[i] = std::log(t_multiplier(level_, least_ * pieces / place));
    }
    return logs_[i];
  }

  double level_, least_;
  List<double> logs_;
};

/// φ, from the residuals of the points on a line: (1 + ρ)/(1 − ρ) for errors that follow the point
/// before, times what tied rows have in common. The residuals are in units of σ.
template <class T>
T variance_inflation(const Weights<T>& residuals, T trace) {
  const TrainingData<T>& training = residuals.training;
  if (training.model.predictors > 1) return T(copies_of_data(training));
  const PointWeights<T>& points = residuals.point_weights();
  const auto count = T(points.weights.rows);
  if (count < T(fewest_to_relate)) return T(copies_of_data(training));
  T squares = 0, products = 0, before = 0;
  for (Index j = 0; j < points.weights.rows; ++j) {
    const T z = std::sqrt(points.weights(j, 0)) * points.means(j, 0);
    squares += z * z;
    products += z * std::exchange(before, z);
  }
  if (squares == 0) return 1;
  // Smoothing takes the slow part out of the residuals, and so lowers their correlation.
  const T found = products / squares;
  const T rho = std::clamp(found + (1 + found) * trace / count, T(0), T(highest_correlation));
  const T shared = training.points().tied() ? squares / std::max(count - trace, T(1)) : 1;
  return std::max(shared, T(1)) * (1 + rho) / (1 - rho);
}

template <class T>
class HonestBand {
 public:
  /// The fit must have noise to measure.
  LSQ_COLD explicit HonestBand(const LocalFitState<T>& fit) {
    const TrainingData<T>& training = fit.training;
    const Smoother<T>& plain = *fit.smoothers.plain;
    const Index n = training.rows(), k = training.y.cols;
    const SharedMatrix<T> fitted = at_rows(plain, {.leverage = true, .variance = true});

    // For each response w·r²/σ², and then what is expected of that.
    const SharedMatrix<T> squares = allocate<T>(n, k + 1);
    T trace = 0;
    for (Index i = 0; i < n; ++i) {
      squares(i, k) =
          std::max(T(0), 1 + training.weight(i) * (fitted(i, k) - 2 * fitted(i, k + 1)));
      trace += training.weight(i) * fitted(i, k + 1);
    }
    for (Index r = 0; r < k; ++r) {
      const Range response{r, r + 1};
      const bool robust = fit.smoothers[r].weights().reweighted();
      const SharedSmoother<T> alone = with_weights(
          plain, training, response, robust ? pseudo_values(fit.smoothers[r]) : Columns<T>());
      const SharedMatrix<T> residuals = at_rows(*alone);
      const T sigma = noise_of(fit).scales[r];
      for (Index i = 0; i < n; ++i) {
        const T residual = alone->weights().y(0)[i] - alone->weights().centre(0) - residuals(i, 0);
        residuals(i, 0) = is_finite(residual / sigma) ? residual / sigma : 0;
        squares(i, r) = training.weight(i) * residuals(i, 0) * residuals(i, 0);
      }
      bias_.push_back(with_weights(plain, training, response, Columns<T>(residuals)));
      inflation_.push_back(variance_inflation(bias_.back()->weights(), trace));
    }
    noise_ = local_means(fit, squares);
  }

  /// Turns the textbook standard errors of the curve at x into half-widths.
  void widen(const LocalFitState<T>& fit, const InputView<T>& x, double level, ErrorsOf whose,
             MatrixView<T> errors) const {
    constexpr T bias_factor = T(1.3);  // twicing finds only part of the bias
    const Index k = errors.cols;
    const T all_freedom = noise_of(fit).freedom;
    const T own = whose == ErrorsOf::new_row ? 1 / fit.training.weight_scale : 0;
    const Columns<T> records = records_of(fit, x), places = records_of(*noise_, x);
    const SharedMatrix<T> means = allocate<T>(x.rows, k + 2), bias = allocate<T>(x.rows, 1);
    answer<T>(*noise_->smoothers.plain, {.leverage = true}, &places, means);
    const auto mean = [&](Index q, Index column) {
      return std::max(T(0), means(q, column) + noise_->training.responses[column].centre);
    };
    const auto least_freedom = std::min(prior_rows, all_freedom);
    Multipliers multiplier(level, static_cast<double>(least_freedom));
    for (Index r = 0; r < k; ++r) {
      answer<T>(*bias_.data()[r], {}, &records, bias);
      const T sigma = noise_of(fit).scales[r];
      for (Index q = 0; q < x.rows && sigma > 0; ++q) {
        const T rows = fit.kernel.at_zero / means(q, k + 1);  // ΣK
        const bool near = is_finite(rows * mean(q, r) * mean(q, k)) && rows > 0;
        const T expected = near ? rows * mean(q, k) : 0, found = near ? rows * mean(q, r) : 0;
        const T variance = shrunk_variance(found, expected), error = errors(q, r) / sigma;
        // (ΣK)²/ΣK² is √2·ΣK for a Gaussian.
        const T freedom =
            std::min(std::numbers::sqrt2_v<T> * expected + least_freedom, all_freedom);
        errors(q, r) = sigma * T(multiplier(static_cast<double>(freedom))) *
                       std::hypot(std::sqrt(variance * (inflation_[r] * error * error + own)),
                                  bias_factor * bias(q, 0));
      }
    }
  }

 private:
  static constexpr T prior_rows = 2;  ///< of the pooled σ², in each local one

  /// The local σ² over the pooled one. A low ratio is shrunk to 1 in the logarithm, or the pooled
  /// σ² would swamp a stretch that is far quieter than the rest.
  static T shrunk_variance(T found, T expected) {
    constexpr T least =
        T(0.01);  // rows: residuals that are all zero do not prove that there is no noise
    const T share = expected / (expected + prior_rows),
            ratio = (found + least) / (expected + least);
    return ratio < 1 ? std::pow(ratio, share) : std::lerp(T(1), ratio, share);
  }

  /// The kernel means of some columns, in windows in proportion to the fit's.
  static std::shared_ptr<const LocalFitState<T>> local_means(const LocalFitState<T>& fit,
                                                             const Columns<T>& values) {
    // A curved fit takes a wider window for the same detail.
    const double factor = fit.training.model.degree > 1 ? 0.75 : 1.5;
    BandwidthSpec spec = bandwidth_of(fit);
    for (double& width : spec.widths) width *= factor;
    if (fit.training.model.predictors == 1 && spec.widths.size() == 1) {
      constexpr T widest = T(0.2);  // in ranges: the noise may fan out about a straight line too
      const auto most =
          static_cast<double>(fit.kernel.width(widest * fit.training.extents[0].length()));
      if (most > 0) spec.widths[0] = std::min(spec.widths[0], most);
    }
    spec.amount *= factor;
    if (spec.kind == BandwidthSpec::Kind::neighbours) {
      spec.amount = std::min(spec.amount, static_cast<double>(values.rows));
    }
    Columns<T> x = fit.training.records;
    x.cols = fit.training.model.predictors;
    const Columns<T> unweighted;
    const LocalOptions options{.distance_columns = fit.options.distance_columns,
                               .metric = fit.options.metric};
    return local_fit<T>(nullptr, {polynomial_basis<T>(0), x, values, unweighted,
                                  fit.training.model.rounding, fit.kernel, spec, options});
  }

  /// Smoothing the residuals shows what the fit has missed (Tukey's twicing).
  std::vector<SharedSmoother<T>> bias_;
  List<T> inflation_;
  std::shared_ptr<const LocalFitState<T>> noise_;
};

/// The half-widths of a band at the rows of x. NaN where σ is.
template <class T>
void band_margins(const LocalFitState<T>& fit, const InputView<T>& x, double level, ErrorsOf whose,
                  MatrixView<T> out) {
  const bool honest = fit.options.honest_bands.value_or(fit.spec.honest_bands) &&
                      noise_of(fit).freedom > no_freedom;
  const T multiplier =
      honest ? T(t_multiplier(level, 1)) : band_multiplier(fit, level);  // checks level
  local_errors<T>(fit, &x, {}, honest ? ErrorsOf::fit : whose, out);
  if (honest) {
    return fit.honest_band.get([&] { return std::make_shared<const HonestBand<T>>(fit); })
        ->widen(fit, x, level, whose, out);
  }
  for (Index r = 0; r < out.cols; ++r) {
    for (Index q = 0; q < out.rows; ++q) out(q, r) *= multiplier;
  }
}
LSQ_ENTRY_POINT(band_margins<double>);

}  // namespace lsq::detail::local
