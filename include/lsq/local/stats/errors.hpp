// The noise of a local fit, and the standard errors that follow from it.
#pragma once

#include "lsq/detail/distributions.hpp"
#include "lsq/local/stats/band_freedom.hpp"
#include "lsq/local/stats/values.hpp"

namespace lsq::detail::local {

/// The error of δ: with less, a fit interpolates.
inline constexpr double no_freedom = 1e-9;

/// σ² = Σwr²/δ, where δ = n − 2·tr L + Σᵢⱼ Lᵢⱼ²·wᵢ/wⱼ makes it unbiased.
template <class T>
Noise<T> estimate_noise(const Smoothers<T>& smoothers) {
  const TrainingData<T>& training = smoothers.plain->training();
  const Index k = training.y.cols;
  const SharedMatrix<T> fitted = at_rows(*smoothers.plain, {.leverage = true, .variance = true});
  Noise<T> noise;
  for (Index i = 0; i < training.rows(); ++i) {
    noise.freedom += 1 + training.weight(i) * (fitted(i, k) - 2 * fitted(i, k + 1));
  }
  for (Index r = 0; r < k; ++r) {
    const auto [centre, spread] = training.responses[r];
    T rss = 0;
    if (!smoothers[r].weights().reweighted()) {
      for (Index i = 0; i < training.rows(); ++i) {
        const T residual = (training.y(i, r) - centre - fitted(i, r)) / spread;
        rss += training.weight(i) * residual * residual;
      }
    } else {
      rss = Scores<T>(*with_weights(*smoothers.plain, training, Range{r, r + 1},
                                    pseudo_values(smoothers[r])))
                .rss(0);
    }
    noise.scales.push_back(noise.freedom > no_freedom ? spread * std::sqrt(rss / noise.freedom)
                                                      : not_a_number<T>);
  }
  return noise;
}

template <class T>
const Noise<T>& noise_of(const LocalFitState<T>& fit) {
  return fit.noise.get([&] { return estimate_noise(fit.smoothers); });
}
LSQ_ENTRY_POINT(noise_of<double>);

/// How many standard errors a band is wide on each side. NaN where σ is.
template <class T>
T band_multiplier(const LocalFitState<T>& fit, double level) {
  const T freedom = fit.band_freedom.get([&] {
    const T delta1 = noise_of(fit).freedom;
    return delta1 > no_freedom ? band_freedom(*fit.smoothers.plain, delta1) : not_a_number<T>;
  });
  return t_multiplier(level, static_cast<double>(freedom));
}
LSQ_ENTRY_POINT(band_multiplier<double>);

/// Whose standard errors are asked: those of the fit's results, or of a new row of weight 1 about
/// them.
enum class ErrorsOf { fit, new_row };

template <class T>
void local_errors(const LocalFitState<T>& fit, const InputView<T>* x, Request request,
                  ErrorsOf whose, MatrixView<T> out) {
  request.variance = true;
  const T own = whose == ErrorsOf::new_row ? 1 / fit.training.weight_scale : 0;
  ask_smoothers(
      fit, x, request, out,
      [&](const Smoother<T>& smoother, const Columns<T>* records, MatrixView<T> part) {
        const LocalProblem<T> problem = smoother.problem(request);
        const SharedMatrix<T> outputs = allocate<T>(part.rows, problem.outputs());
        answer<T>(smoother, request, records, outputs);
        for (Index column = 0; column < part.cols; ++column) {
          const T scale =
              noise_of(fit).scales[problem.weights.responses.begin + column % problem.responses()];
          const T* variances = outputs.col(problem.values() + column / problem.responses());
          for (Index q = 0; q < part.rows; ++q) {
            const bool aliased =
                request.target == Request::Target::coefficients && variances[q] == 0;
            part(q, column) = aliased ? not_a_number<T> : scale * std::sqrt(variances[q] + own);
          }
        }
      });
}
LSQ_ENTRY_POINT(local_errors<double>);

}  // namespace lsq::detail::local
