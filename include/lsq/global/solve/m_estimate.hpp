// A robust fit: the θ at which Σ ψ(rᵢ/s)·√wᵢ·xᵢ vanishes, or balances the penalty and constraints.
#pragma once

#include "lsq/global/solve/s_estimate.hpp"

namespace lsq::detail {

/// The rows that are complete and have a weight.
template <class T>
Scratch<Index> counted_rows(const Dataset<T>& data) {
  Scratch<Index> chosen;
  Scratch<T> row(data.inputs());
  for (Index i = 0; i < data.rows(); ++i) {
    data.read(i, 1, row.data(), 1);
    if (std::any_of(row.begin(), row.end(), is_nan<T>)) continue;
    if (!data.weighted() || row.back() > 0) chosen.push_back(i);
  }
  return chosen;
}

/// Tukey's loss has many minima. MM starts at the S-estimate, and keeps its scale.
template <LossKind Kind, class T>
Iterate<T> m_estimate(const Reweighting<T>& rows, T tuning, const FitState<T>& plain) {
  constexpr Index most_steps = 2000;
  Iterate<T> result;
  if constexpr (Kind == LossKind::huber) {
    result = huber_estimate(rows, tuning, plain.rank, most_steps);
  } else {
    result = reweighted<T>(rows, SEstimator<T>(rows, plain.rank, plain.parameters).estimate(),
                           {Kind, tuning}, plain.rank, most_steps,
                           [](const Scratch<T>& /*residuals*/, T scale) { return scale; });
  }
  if (!result.converged) {
    fail("the robust fit has not converged in ", most_steps,
         " steps. It may have too few rows for its coefficients, or too small a tuning constant.");
  }
  return result;
}

/// Huber's stand-in for σ: √(Σψ²/(n − p))·κ/mean ψ′, with κ = 1 + p·var ψ′/(n·(mean ψ′)²). Of the
/// rows, n count; the others have no weight.
template <class T>
T huber_deviation(const Robustness<T>& robustness, const Scratch<T>& residuals, T n, T p) {
  const T scale = robustness.scale;
  T squares = 0, slopes = scale > 0 ? 0 : n, squared_slopes = slopes;
  for (Index i = 0; i < residuals.size() && scale > 0; ++i) {
    const T psi = robustness.loss.weight(residuals[i], scale) * residuals[i] / scale;
    const T slope = robustness.loss.slope(residuals[i], scale);
    squares += psi * psi, slopes += slope, squared_slopes += slope * slope;
  }
  const T mean = slopes / n, variance = ratio(squared_slopes - slopes * mean, n - 1);
  const T kappa = 1 + p * variance / (n * mean * mean);
  return scale * std::sqrt(ratio(squares, n - p)) * ratio(kappa, mean);
}

/// Huber's covariance takes outliers to lie among the other rows. Those without weight that lie far
/// out in x would make it far too small, so this lists them, to be left out of XᵀWX.
template <class T>
Scratch<Index> bad_leverage_points(const FitRef<T>& fit, const Dataset<T>& data,
                                   const Scratch<T>& factors) {
  constexpr T high = 3;  // times the mean leverage: the usual rule
  Scratch<Index> points;
  if (std::count(factors.begin(), factors.end(), T(0)) == 0) return points;
  const FitState<T> state = state_of(fit);
  const T limit = high * state.parameters / std::accumulate(factors.begin(), factors.end(), T(0));
  for (WhitenedRows<T> rows(fit.basis, state, data); rows.next();) {
    const Scratch<T> leverages = rows.squared_norms();
    for (Index i = 0; i < rows.block().rows(); ++i) {
      const Index row = rows.block().source_row(i);
      if (factors[row] == 0 && (!is_finite(leverages[i]) || leverages[i] > limit)) {
        points.push_back(row);
      }
    }
  }
  return points;
}

/// Fits one response, and writes ŷ + ψ(r): the response with its outliers pulled in, whose
/// least-squares fit is the robust one. `bad` receives the bad leverage points.
template <LossKind Kind, class T>
Robustness<T> pull_in(const BasisRef<T>& basis, const Reweighting<T>& rows, T tuning, T* out,
                      Scratch<Index>& bad) {
  const Index n = rows.rows();
  const PackedFit first = rows.fit();
  const FitState<T> plain = state_of<T>({basis, first});
  Iterate<T> result = m_estimate<Kind>(rows, tuning, plain);
  Robustness<T> robustness{{Kind, tuning}, result.scale, rows.rounding(), 0, 0};
  Scratch<T> residuals = rows.residuals(result.fit), factors(n);
  for (Index i = 0; i < n; ++i) {
    factors[i] = robustness_weight(robustness, residuals[i], rows.root(i) * std::abs(rows.y(i)),
                                   rows.tolerances().rank);
  }
  if (result.scale == 0 && robustness.rounding > 0) {  // the exact rows alone
    result.fit = rows.fit(factors, residuals, robustness.rounding, plain.rank);
    residuals = rows.residuals(result.fit);
    for (Index i = 0; i < n; ++i) {  // large values of y pass their rounding on to all rows
      robustness.rounding = std::max(robustness.rounding, factors[i] * std::abs(residuals[i]));
    }
  }
  const Scratch<T> fitted = rows.fitted(result.fit);
  for (Index i = 0; i < n; ++i) {
    out[i] = factors[i] == 1 ? rows.y(i) : fitted[i] + factors[i] * residuals[i] / rows.root(i);
  }
  bad = bad_leverage_points<T>({basis, result.fit}, rows.data(), factors);
  robustness.rss = dot(residuals.data(), residuals.data(), n);
  robustness.deviation =
      huber_deviation(robustness, residuals, T(n - bad.size()), plain.parameters);
  return robustness;
}

/// `Method::from_rows`. Each response has its own weights and scale, but all share XᵀWX.
template <LossKind Kind, class T>
std::optional<FitState<T>> solve_robust(const Model<T>& model, const Dataset<T>& data) {
  if (model.settings.known_variance) fail("a loss estimates its scale, so drop known_variance");
  const Workspace heap;
  const Settings<T> squares = model.settings.with_method(model.settings.constrained_method);
  (void)packed_fit(model.basis, data, squares.with_method(nullptr));  // checks the rows
  const Scratch<Index> chosen = counted_rows(data);
  const Index n = chosen.size(), k = data.y.cols;
  if (k > 1 && squares.constraints != nullptr) {
    fail("a loss with constraints takes one response at a time");
  }

  std::optional<Reweighting<T>> rows;
  Scratch<T> pulled_in(n * k), w(n);
  Scratch<Robustness<T>> robustness(k);
  Scratch<Index> bad, bad_counts(k), votes(n, 0);
  for (Index r = 0; r < k; ++r) {
    rows.emplace(model.basis, squares, data, chosen, r);
    robustness[r] = pull_in<Kind>(model.basis, *rows, T(squares.tuning), &pulled_in[r * n], bad);
    bad_counts[r] = bad.size();
    for (const Index i : bad) ++votes[i];
  }
  Dataset<T> clean = rows->data();
  for (Index i = 0; i < n; ++i) {
    w[i] = votes[i] < k ? clean.w.column(0)[i] : 0;
    for (Index r = 0; r < k && w[i] == 0; ++r) pulled_in[r * n + i] = 0;
  }
  for (Index r = 0, left_out = std::count(votes.begin(), votes.end(), k); r < k; ++r) {
    if (bad_counts[r] > left_out) robustness[r].deviation = not_a_number<T>;
  }
  clean.y = make_view<T>("y", pulled_in.data(), n, k, 1, n);
  clean.w = make_view<T>("w", w.data(), n, 1, 1, n);
  const PackedFit last = packed_fit(model.basis, clean, squares);
  FitState<T> borrowed = state_of<T>({model.basis, last});
  borrowed.robustness = robustness;
  borrowed.observations = T(n);
  return std::as_const(borrowed);  // a copy owns its numbers
}
LSQ_ENTRY_POINT(solve_robust<LossKind::huber, double>);
LSQ_ENTRY_POINT(solve_robust<LossKind::tukey, double>);

template <LossKind Kind, class T>
inline constexpr Method<T> robust_method{solve_robust<Kind, T>};

/// n×k. `resolution` is the relative rounding of the data.
template <class T>
Scratch<T> robustness_weights_of(const FitRef<T>& fit, const Dataset<T>& data, T resolution) {
  const FitState<T> state = state_of(fit);
  if (!state.robust()) fail("robustness_weights needs a fit with a loss");
  const Index n = data.rows(), k = data.y.cols;
  Scratch<T> weights(n * k), row(data.inputs());
  residual_rows(fit, data, weights.data());
  for (Index i = 0; i < n; ++i) {
    data.read(i, 1, row.data(), 1);
    const T w = data.weighted() ? row.back() : 1;
    const bool counts =
        check_weight("w", i, w, true) && w > 0 && std::none_of(row.begin(), row.end(), is_nan<T>);
    for (Index r = 0; r < k; ++r) {
      T& entry = weights[r * n + i];
      entry = counts ? robustness_weight(state.robustness[r], std::sqrt(w) * entry,
                                         std::sqrt(w) * std::abs(row[data.x.cols + r]), resolution)
                     : not_a_number<T>;
    }
  }
  return weights;
}
LSQ_ENTRY_POINT(robustness_weights_of<double>);

}  // namespace lsq::detail
