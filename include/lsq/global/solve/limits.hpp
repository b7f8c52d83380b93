// Where weights or a penalty go past what extended precision resolves, a fit is refused.
#pragma once

#include "lsq/global/solve/model.hpp"
#include "lsq/global/solve/rank.hpp"

namespace lsq::detail {

/// A residual this far above the resolution of the sums leaves its coefficient some six digits.
template <class T>
inline constexpr T clearly_resolved = 256 * sums_resolution<T>;

[[noreturn]] LSQ_COLD inline void refuse_weights() {
  fail(
      "the weights differ too much: some coefficients rest on rows whose share of the weight is "
      "past the limit of the precision, about 1e-20 in double");
}

/// For a column that is known to be independent, but that heavy rows hide from the rank rule.
template <class N, class T>
LSQ_COLD void require_resolved(const Ldlt<N>& ldlt, Index j, T pivot, const T* norms) {
  const T least = clearly_resolved<T> * absolute_sum(ldlt.residual_weights(j), norms);
  if (pivot <= least * least) refuse_weights();
}

[[noreturn]] LSQ_COLD inline void refuse_penalty() {
  fail(
      "the penalty and the data differ in size by more than the limit of the precision, about "
      "1e22 in double. Use a smaller penalty, or for a polynomial move x near zero.");
}

/// Whether the data determine a combination of columns that the rounding of the penalty drowns.
template <class N, class T>
LSQ_COLD bool penalty_drowns_data(const Model<T>& model, const NormalEquations<N>& sums,
                                  const Ldlt<N>& ldlt, const T* norms) {
  const Index m = ldlt.size();
  Scratch<T> data_norms(m);
  for (Index j = 0; j < m; ++j) data_norms[j] = std::sqrt(std::abs(rounded(sums.gram(j, j))));
  for (Index j = model.structure.implicit_intercept; j < m; ++j) {
    const T pivot = rounded(ldlt.lower(j, j));
    if (pivot > epsilon<T> * norms[j] * norms[j]) continue;
    const Scratch<N> weights = ldlt.residual_weights(j);
    const T drowned = sums_resolution<T> * absolute_sum(weights, norms);
    if (ldlt.kept(j) && pivot > drowned * drowned) continue;
    const N seen = sums.gram.quadratic_form(weights.data());
    const T clear = std::max(clearly_resolved<T>, model.settings.tolerances.rank) *
                    absolute_sum(weights, data_norms.data());
    if (rounded(seen) > clear * clear && drowned >= clear) return true;
  }
  return false;
}

}  // namespace lsq::detail
