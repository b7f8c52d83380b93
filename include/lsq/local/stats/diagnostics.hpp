// What a local fit says of its rows: leverages, scores and robustness weights.
#pragma once

#include "lsq/local/fit_state.hpp"

namespace lsq::detail::local {

template <class T>
const Scores<T>& scores_of(const LocalFitState<T>& fit) {
  return *fit.scores.get([&] { return std::make_shared<const Scores<T>>(*fit.smoothers.plain); });
}
LSQ_ENTRY_POINT(scores_of<double>);

/// In the user's units.
template <class T>
T score_of(const LocalFitState<T>& fit, Criterion criterion, Index r) {
  const T relative = scores_of(fit).score(criterion, r);
  const T unit = fit.training.responses[r].spread / std::sqrt(fit.training.weight_scale);
  return criterion == Criterion::aicc ? std::log(relative) + 2 * std::log(unit)
                                      : relative * unit * unit;
}
LSQ_ENTRY_POINT(score_of<double>);

/// A row that was left out has 0.
template <class T>
void leverages_of(const LocalFitState<T>& fit, MatrixView<T> out) {
  const Scores<T>& scores = scores_of(fit);
  fill(out, 0);
  for (Index i = 0; i < fit.training.rows(); ++i) {
    out(fit.training.given_row(i), 0) = scores.leverage(i);
  }
}
LSQ_ENTRY_POINT(leverages_of<double>);

/// A row with a NaN has NaN, and one of weight 0 has 1.
template <class T>
void robustness_weights_of(const LocalFitState<T>& fit, MatrixView<T> out) {
  const TrainingData<T>& training = fit.training;
  fill(out, 1);
  for (Index r = 0; r < out.cols; ++r) {
    for (Index i = 0; i < training.rows(); ++i) {
      out(training.given_row(i), r) = fit.smoothers[r].weights().robustness(i);
    }
    for (const Index i : training.missing_rows) out(i, r) = not_a_number<T>;
  }
}
LSQ_ENTRY_POINT(robustness_weights_of<double>);

}  // namespace lsq::detail::local
