// The degrees of freedom of a band: ν = δ₁²/δ₂ (Cleveland and Devlin 1988).
//
// The residuals times √w are M·ε, where M = I − √W·L/√W and the ε have one variance. Their sum of
// squares is then nearly χ² on ν degrees of freedom, with δ₁ = tr MᵀM and δ₂ = tr (MᵀM)².
#pragma once

#include <random>

#include "lsq/detail/linalg/blas.hpp"
#include "lsq/local/stats/scores.hpp"

namespace lsq::detail::local {

/// (MZ)ᵀ(MZ), for the `count` columns of Z that entry(row, column) gives.
template <class T, class Entry>
RowMatrix<T> residual_gram(const Smoother<T>& smoother, Index count, Entry entry) {
  const TrainingData<T>& training = smoother.training();
  const Index n = training.rows();
  const SharedMatrix<T> z = allocate<T>(n, count);
  for (Index j = 0; j < count; ++j) {
    for (Index i = 0; i < n; ++i) z(i, j) = entry(i, j) / std::sqrt(training.weight(i));
  }
  SharedMatrix<T> residuals =
      at_rows(*with_weights(smoother, training, Range{0, count}, Columns<T>(z)));
  for (Index j = 0; j < count; ++j) {
    for (Index i = 0; i < n; ++i) {
      residuals(i, j) = (z(i, j) - residuals(i, j)) * std::sqrt(training.weight(i));
    }
  }
  residuals.rows = round_up(n, max_lanes);  // padded with zeros
  RowMatrix<T> gram(count, round_up(count, max_lanes));
  gemm<T>(residuals, residuals, {gram.data(), count, count, gram.cols()});
  return gram;
}

/// ν from the `count` columns of M whose diagonal is largest, or NaN if the others matter.
template <class T>
T exact_band_freedom(const Smoother<T>& smoother, T delta1, Index count) {
  constexpr T nearly_all = T(0.998);
  const Scores<T> scores(smoother);
  List<T> leverage(smoother.training().rows());
  for (Index i = 0; i < leverage.size(); ++i) leverage[i] = scores.leverage(i);
  const List<Keyed<T>> order = sorted(leverage.data(), leverage.size());
  const RowMatrix<T> gram =
      residual_gram(smoother, count, [&](Index i, Index j) { return T(i == order[j].index); });
  T trace = 0, squares = 0;
  for (Index j = 0; j < count; ++j) {
    trace += gram(j, j), squares += dot(gram.row(j), gram.row(j), count);
  }
  if (count < leverage.size() && trace < nearly_all * delta1) return not_a_number<T>;
  return trace * trace / squares;
}

/// ν from vectors of random signs, the same in every run. For two of them, u = Mz and v = Mz′,
/// the mean of |u|²|v|² is δ₁² and that of (uᵀv)² is δ₂. The error is about 2/probes of ν.
template <class T>
T sampled_band_freedom(const Smoother<T>& smoother, Index probes) {
  std::mt19937 bits(static_cast<unsigned>(probes));
  const RowMatrix<T> gram = residual_gram(smoother, probes, [&](Index /*row*/, Index /*column*/) {
    return T(bits() % 2 == 0 ? 1 : -1);
  });
  T lengths = 0, overlaps = 0;
  for (Index a = 0; a < probes; ++a) {
    for (Index b = 0; b < a; ++b) {
      lengths += gram(a, a) * gram(b, b);
      overlaps += gram(a, b) * gram(a, b);
    }
  }
  return lengths / overlaps;
}

/// ν as closely as a band needs it: its width varies as 1 + 1.2/ν at the 95% level.
template <class T>
T band_freedom(const Smoother<T>& smoother, T delta1) {
  constexpr T negligible = T(1) / 300;  // as a change of 1/ν.
  constexpr T scarce = 30;              // below this the first estimate is too rough
  constexpr Index few_rows = 32, few_probes = 48, most_probes = 256;
  constexpr Index most_rows_to_refine = 1 << 15;  // bounds the memory of the second estimate
  const Index n = smoother.weights().training.rows();
  // ν is at most n, and about δ₁ or more.
  if (n > few_rows && 1 / delta1 - 1 / T(n) <= negligible) return delta1;
  if (n <= most_probes) return exact_band_freedom(smoother, delta1, n);
  const T estimate = sampled_band_freedom(smoother, few_probes);
  if (estimate >= scarce || n > most_rows_to_refine) return estimate;
  const T exact = exact_band_freedom(smoother, delta1, most_probes);
  return is_nan(exact) ? sampled_band_freedom(smoother, most_probes) : exact;
}

}  // namespace lsq::detail::local
