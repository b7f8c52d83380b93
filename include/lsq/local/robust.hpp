// Robustness by reweighting (Cleveland 1979), and the scale of the errors that goes with it.
#pragma once

#include "lsq/local/smoother.hpp"

namespace lsq::detail::local {

/// y − fitted for the smoother's one response, times √w. Rows without a weight, or without a
/// fitted value, get 0.
template <class T>
Answers<T> scaled_residuals(const Smoother<T>& smoother) {
  const TrainingData<T>& training = smoother.weights().training;
  const Index r = smoother.weights().responses.begin;
  Answers<T> residuals = smoother.at_rows({});
  const T *y = training.y.col(r), centre = training.responses[r].centre;
  T* out = residuals.col(0);
  for (Index i = 0; i < training.rows(); ++i)
    out[i] = is_finite(out[i]) ? y[i] - centre - out[i] : 0;
  for (Index i = 0; i < training.w.rows; ++i) {
    out[i] = training.weight(i) > 0 ? out[i] * std::sqrt(training.weight(i)) : 0;
  }
  return residuals;
}

/// Six times the median |residual|: the size from which a row counts as an outlier. It is 0 where
/// half the rows are fitted exactly, and there is nothing to measure the others by.
template <class T>
T outlier_size(const TrainingData<T>& training, Index response, const Answers<T>& residuals) {
  constexpr T of_spread = T(1e-12);  // residuals below this are errors of the solver
  const Index count = training.observations;
  const Index room = count + max_lanes;
  const Array<T> sizes(2 * room);
  T total = 0, weight = 0;
  for (Index i = 0, kept = 0; i < training.rows(); ++i) {
    if (training.weight(i) == 0) continue;
    total += sizes[kept++] = std::abs(residuals(i, 0));
    weight += training.weight(i);
  }
  const T n = T(count), mean = total / n;
  if (!is_finite(T(4.5) * mean)) return 0;
  // Over half the sizes lie below 4.5 times their mean.
  const T upper =
      select(sizes.data(), sizes.data() + room, count, count / 2 + 1, T(4.5) * mean, mean, T(1));
  T lower = 0;
  Index below = 0;
  for (Index i = 0; i < training.rows(); ++i) {
    const T size = std::abs(residuals(i, 0));
    const bool counts = (size < upper) & (training.weight(i) > 0);
    below += Index{counts};
    lower = std::max(lower, size * T(counts));
  }
  const T size = 6 * (2 * below == count ? (lower + upper) / 2 : upper);
  const auto [centre, spread] = training.responses[response];
  const T rounding =
      (of_spread * spread + 4 * epsilon<T> * std::abs(centre)) * std::sqrt(weight / n);
  return size > rounding ? size : 0;
}

/// Refits one response `iterations` times, weighing each row by (1 − (r/size)²)².
template <class T>
std::shared_ptr<const Smoother<T>> reweighted(std::shared_ptr<const Smoother<T>> smoother,
                                              int iterations) {
  const TrainingData<T>& training = smoother->weights().training;
  const Range response = smoother->weights().responses;
  for (int pass = 0; pass < iterations; ++pass) {
    Answers<T> factors = scaled_residuals(*smoother);
    const T size = outlier_size(training, response.begin, factors);
    if (size == 0) break;
    for (T& factor : std::span(factors.col(0), factors.col(1))) {
      const T u = std::min(std::abs(factor) / size, T(1));
      factor = (1 - u * u) * (1 - u * u);
    }
    smoother = std::make_shared<Smoother<T>>(
        *smoother, std::make_shared<Weights<T>>(smoother->weights(), std::move(factors.values)));
  }
  return smoother;
}

/// The pseudo-values of Cleveland, Grosse and Shyu (1992): data without outliers whose plain fit
/// varies as the robust fit does. Each is fitted + c·ρ·residual, with ρ the robustness weight and
/// 1/c the mean slope of the bisquare's influence function.
template <class T>
Columns<T> pseudo_values(const Smoother<T>& robust) {
  const Weights<T>& weights = robust.weights();
  const TrainingData<T>& training = weights.training;
  const Index r = weights.responses.begin;
  const Answers<T> residuals = scaled_residuals(robust);
  const T size = outlier_size(training, r, residuals);

  T slope = 0;
  for (Index i = 0; i < training.rows(); ++i) {
    if (weights[i] > 0) {
      slope += (size > 0 ? 1 - 5 * std::pow(residuals(i, 0) / size, T(2)) : 1) *
               std::sqrt(weights.robustness(i));
    }
  }
  Columns<T> values;
  T* out = values.allocate(training.rows(), 1);
  for (Index i = 0; i < training.rows(); ++i) {
    out[i] = training.y(i, r) - training.responses[r].centre;
    if (training.weight(i) > 0) {
      out[i] += residuals(i, 0) / std::sqrt(training.weight(i)) *
                (weights.robustness(i) * T(training.observations) / slope - 1);
    }
  }
  return values;
}

}  // namespace lsq::detail::local
