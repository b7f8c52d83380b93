// Robustness by reweighting (Cleveland 1979), and the scale of the errors that goes with it.
#pragma once

#include <numeric>

#include "lsq/detail/loss.hpp"
#include "lsq/local/cascade.hpp"

namespace lsq::detail::local {

/// y − fitted for the smoother's one response, times √w. Rows without a fitted value get 0.
template <class T>
SharedMatrix<T> scaled_residuals(const Smoother<T>& smoother) {
  const TrainingData<T>& training = smoother.weights().training;
  const Index r = smoother.weights().responses.begin;
  SharedMatrix<T> residuals = at_rows(smoother);
  const T *y = training.y.col(r), centre = training.responses[r].centre;
  T* out = residuals.col(0);
  for (Index i = 0; i < training.rows(); ++i) {
    out[i] = is_finite(out[i]) ? y[i] - centre - out[i] : 0;
  }
  for (Index i = 0; i < training.w.rows; ++i) out[i] *= std::sqrt(training.weight(i));
  return residuals;
}

/// A residual of so many medians marks an outlier.
inline constexpr int outlying_medians = 6;

/// The size below which a scaled residual is an error of the solver.
template <class T>
T residual_rounding(const TrainingData<T>& training, Index response) {
  constexpr T of_spread = T(1e-12);
  T mean_weight = training.w.cols == 0 ? 1 : 0;
  for (Index i = 0; i < training.w.rows; ++i) {
    mean_weight += training.weight(i) / T(training.rows());
  }
  const auto [centre, spread] = training.responses[response];
  return (of_spread * spread + 4 * epsilon<T> * std::abs(centre)) * std::sqrt(mean_weight);
}

/// Six times the median |residual|: the size from which a row counts as an outlier. It is 0 where
/// half the rows are fitted exactly.
template <class T>
T outlier_size(const TrainingData<T>& training, Index response, const SharedMatrix<T>& residuals) {
  const Index count = training.rows();
  const Index room = count + max_lanes;
  List<T> sizes(2 * room);
  T total = 0;
  for (Index i = 0; i < count; ++i) total += sizes[i] = std::abs(residuals(i, 0));
  const T mean = total / T(count);
  constexpr T markov = T(4.5);  // over half the sizes lie below so many times their mean
  if (!is_finite(markov * mean)) return 0;
  const T upper =
      select(sizes.data(), sizes.data() + room, count, count / 2 + 1, markov * mean, mean, T(1));
  T lower = 0;
  Index below = 0;
  for (Index i = 0; i < training.rows(); ++i) {
    const T size = std::abs(residuals(i, 0));
    const bool counts = size < upper;
    below += Index{counts};
    lower = std::max(lower, size * T(counts));
  }
  const T size = outlying_medians * (2 * below == count ? (lower + upper) / 2 : upper);
  return size > residual_rounding(training, response) ? size : 0;
}

/// Where the bias of the fit exceeds the noise, whole stretches of rows would count as outliers. A
/// kernel that decays has no empty window to fall back from, and would bridge them ever worse. So
/// a row there is measured by the geometric mean of the other residuals in its window, where that
/// is the milder test. This scales the residuals down to match.
template <class T>
void excuse_local_misfit(const Smoother<T>& smoother, T size, const SharedMatrix<T>& residuals) {
  constexpr T outlying_means = 3;  // half of `size` under even noise, which is thus left alone
  constexpr T least = T(0.1);      // in medians: a residual of 0 has no logarithm
  if (!smoother.problem({}).kernel.decays()) return;
  const TrainingData<T>& training = smoother.training();
  const T median = size / outlying_medians, unit = smoother.weights().spread(0);
  const SharedMatrix<T> logs = allocate<T>(residuals.rows, 1);
  for (Index i = 0; i < logs.rows; ++i) {
    logs(i, 0) =
        unit * std::log(std::clamp(std::abs(residuals(i, 0)) / median, least, 1 / epsilon<T>));
  }
  const SharedMatrix<T> means =
      at_rows(*with_weights(smoother, training, smoother.weights().responses, Columns<T>(logs)),
              {.leverage = true});
  for (Index i = 0; i < logs.rows; ++i) {
    const T of_others = (means(i, 0) - training.weight(i) * means(i, 1) * logs(i, 0)) / unit;
    const T local_size = outlying_means * median * std::exp(of_others);
    if (local_size > size) residuals(i, 0) *= size / local_size;
  }
}

/// Robustness weights of 1.
template <class T>
SharedMatrix<T> full_trust(const Smoother<T>& smoother) {
  const SharedMatrix<T> factors = allocate<T>(smoother.training().rows(), 1);
  fill(factors, 1);
  return factors;
}

template <class T>
SharedSmoother<T> with_robustness(const Smoother<T>& smoother, const SharedMatrix<T>& factors) {
  return with_weights(smoother, smoother.weights(), factors);
}

/// The rows whose |residual| is more than rounding error, with that as their key, in rising order.
template <class T>
LSQ_COLD List<Keyed<T>> inexact_rows(const Weights<T>& weights, const SharedMatrix<T>& residuals) {
  const T rounding = residual_rounding(weights.training, weights.responses.begin);
  List<Keyed<T>> rows;
  for (Index i = 0; i < residuals.rows; ++i) {
    const T size =
        is_finite(residuals(i, 0)) ? std::abs(residuals(i, 0)) : std::numeric_limits<T>::max();
    if (size > rounding) rows.push_back({size, i});
  }
  List<Keyed<T>> spare = rows;
  sort_by_key(rows.data(), spare.data(), rows.size());
  return rows;
}

/// In a short window an outlier's residual is hardly larger than those that it gives its
/// neighbours. Returns the fit without the one row that keeps all others from being exact, or null.
template <class T>
LSQ_COLD SharedSmoother<T> without_lone_outlier(const Smoother<T>& smoother,
                                                const List<Keyed<T>>& inexact) {
  // A step spoils two rows or more, and leaving one out mends the other.
  constexpr Index fewest_spoiled = 3, most_spoiled = 32, suspects = 3;
  if (inexact.size() < fewest_spoiled || inexact.size() > most_spoiled) return nullptr;
  for (Index s = 1; s <= suspects; ++s) {
    const Index suspect = inexact[inexact.size() - s].index;
    const SharedMatrix<T> factors = full_trust(smoother);
    factors(suspect, 0) = 0;
    SharedSmoother<T> trial = with_robustness(smoother, factors);
    const List<Keyed<T>> left = inexact_rows(trial->weights(), scaled_residuals(*trial));
    if (left.size() == 1 && left[0].index == suspect) return trial;
  }
  return nullptr;
}

/// Where half the rows are fitted exactly, the others are measured by their own median, and none of
/// them regains weight. Returns null if none stands out, as at a step.
template <class T>
LSQ_COLD SharedSmoother<T> reweighted_exact_fit(const Smoother<T>& smoother,
                                                const SharedMatrix<T>& residuals) {
  const Weights<T>& weights = smoother.weights();
  const List<Keyed<T>> inexact = inexact_rows(weights, residuals);
  if (inexact.empty()) return nullptr;
  const T size = outlying_medians * std::midpoint(inexact[(inexact.size() - 1) / 2].key,
                                                  inexact[inexact.size() / 2].key);
  if (inexact.back().key <= size) return without_lone_outlier(smoother, inexact);
  const SharedMatrix<T> factors = full_trust(smoother);
  for (const auto& [residual, row] : inexact) {
    factors(row, 0) = std::min(tukey_weight(residual, size), weights.robustness(row));
  }
  return with_robustness(smoother, factors);
}

/// Refits one response `iterations` times, weighing each row by (1 − (r/size)²)².
template <class T>
SharedSmoother<T> reweighted(SharedSmoother<T> smoother, int iterations) {
  const TrainingData<T>& training = smoother->weights().training;
  const Range response = smoother->weights().responses;
  for (int pass = 0; pass < iterations; ++pass) {
    SharedMatrix<T> residuals = scaled_residuals(*smoother);
    const T size = outlier_size(training, response.begin, residuals);
    if (size > 0) {
      // At first the large residuals about an outlier are its own doing.
      if (pass > 0) excuse_local_misfit(*smoother, size, residuals);
      for (T& entry : std::span(residuals.data, residuals.data + residuals.rows)) {
        entry = tukey_weight(entry, size);
      }
      smoother = with_robustness(*smoother, residuals);
    } else if (SharedSmoother<T> next = reweighted_exact_fit(*smoother, residuals)) {
      smoother = std::move(next);
    } else {
      break;
    }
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
  const SharedMatrix<T> residuals = scaled_residuals(robust);
  const T size = outlier_size(training, r, residuals);
  const SharedMatrix<T> judged = allocate<T>(training.rows(), 1);
  std::copy_n(residuals.data, judged.rows, judged.data);
  if (size > 0) excuse_local_misfit(robust, size, judged);

  T slope = 0;
  for (Index i = 0; i < training.rows(); ++i) {
    if (weights[i] > 0) {
      slope += (size > 0 ? 1 - 5 * std::pow(judged(i, 0) / size, T(2)) : 1) *
               std::sqrt(weights.robustness(i));
    }
  }
  const SharedMatrix<T> values = allocate<T>(training.rows(), 1);
  T* out = values.data;
  for (Index i = 0; i < training.rows(); ++i) {
    out[i] = training.y(i, r) - training.responses[r].centre +
             residuals(i, 0) / std::sqrt(training.weight(i)) *
                 (weights.robustness(i) * T(training.rows()) / slope - 1);
  }
  return values;
}

}  // namespace lsq::detail::local
