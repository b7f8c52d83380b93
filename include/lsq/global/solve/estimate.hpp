// Step 3: θ = (XᵀWX + P)⁻¹XᵀWY from the factors, and the residual sums of squares.
#pragma once

#include "lsq/global/solve/factorization.hpp"

namespace lsq::detail {

/// The matrices are m×k: a row for each working column, and a column for each response.
template <class N>
struct Estimate {
  RowMatrix<N> step;   ///< β − trial
  RowMatrix<N> beta;   ///< Y ≈ Z·β.
  RowMatrix<N> theta;  ///< the user's coefficients, before their powers of two
  Scratch<N> rss;
  BackTransform<N> back;  ///< from β to θ.
};

/// out[r] −= the inner product of column r of a and b.
template <class N>
LSQ_NOINLINE void subtract_inner_products(const RowMatrix<N>& a, const RowMatrix<N>& b,
                                          Scratch<N>& out) {
  const Index k = a.cols(), m = a.rows();
  for (Index r = 0; r < k; ++r) gemv_sub(&out[r], 1, {&a(0, r), k, &b(0, r), k, m});
}

/// The coefficients, which may be empty, with the centres of the responses put back.
template <class N>
LSQ_NOINLINE RowMatrix<N> with_centres(const DesignStructure& structure,
                                       const NormalEquations<N>& sums, RowMatrix<N> beta) {
  if (beta.empty()) beta.reset(sums.columns(), sums.responses());
  for (Index r = 0; r < beta.cols(); ++r) {
    const auto& map = sums.standardization.maps[structure.response_variable(r)];
    beta(0, r) += N(map.centre * map.scale);
  }
  return beta;
}

/// Undoing the centring may give a coefficient to the aliased column j. This moves it to the
/// columns on which that one depends, and has the back transform do the same. β follows, so that
/// predictions away from the data are X·θ, unless that would show in the fitted values.
template <class N>
LSQ_COLD void clear_aliased(const Factorization<N>& factor, const NormalEquations<N>& sums, Index j,
                            Estimate<N>& estimate) {
  using T = Plain<N>;
  constexpr T unseen = 4096 * epsilon<T>;  // of the norm of a response
  const Ldlt<N>& ldlt = factor.ldlt;
  auto& [step, beta, theta, rss, back] = estimate;
  const Index k = beta.cols();
  const Scratch<N> null = ldlt.residual_weights(j);
  Scratch<N> users_null = null;
  back.map.on_coefficients(users_null.data(), 1);
  if (rounded(users_null[j]) == 0) return;
  const N inverse = N(-1) / users_null[j];
  const T blur = std::max(std::sqrt(std::abs(rounded(ldlt.lower(j, j)))),
                          epsilon<T> * absolute_sum(null, factor.norms.data()));
  for (Index r = 0; r < k; ++r) {
    const N move = theta(j, r) * inverse;
    if (std::abs(rounded(move)) * blur > unseen * std::sqrt(rounded(sums.squares[r]))) continue;
    for (Index i = 0; i <= j; ++i) beta(i, r) += move * null[i];
  }
  for (Index i = 0; i < j; ++i) {
    if (rounded(users_null[i]) == 0) continue;
    back.map.add(i, j, users_null[i] * inverse);
    axpy(theta.row(i), theta.row(j), users_null[i] * inverse, k);
  }
  back.map.add(j, j, N(0));
}

template <class N, class T>
LSQ_NOINLINE Estimate<N> solve(const Model<T>& model, const Factorization<N>& factor,
                               const NormalEquations<N>& sums) {
  const DesignStructure& structure = model.structure;
  const Index k = structure.responses;
  const bool penalised = model.settings.penalised();
  if (factor.drowned) refuse_penalty();
  Estimate<N> estimate{sums.cross, {}, {}, sums.squares, factor.back};
  auto& [step, beta, theta, rss, back] = estimate;

  // (G + Q)·step = Zᵀ(Y − Z·trial) − Q·trial.
  if (penalised) {
    WorkingPenalty<N>{model, sums, back}.subtract_product(with_centres(structure, sums, sums.trial),
                                                          step);
  }
  factor.ldlt.solve(step.data(), k);
  beta = step;
  axpy(beta.data(), sums.trial.data(), N(1), sums.trial.size());

  // ‖Y − Z·step‖² = YᵀY − stepᵀ(ZᵀY + gradient), where the gradient is zero without a penalty.
  subtract_inner_products(step, sums.cross, rss);
  if (penalised) {
    RowMatrix<N> gradient = sums.cross;
    sums.gram.subtract_product(gradient.data(), step.data(), k);
    subtract_inner_products(step, gradient, rss);
  }

  theta = with_centres(structure, sums, beta);
  back.map.on_coefficients(theta.data(), k);
  if constexpr (is_double_double<N>) {
    bool divides = false;  // whether a monomial that is kept may be a multiple of column j
    for (Index j = structure.columns() - 1; j >= structure.implicit_intercept; --j) {
      const bool kept = factor.ldlt.kept(j);
      if (!kept && (divides || sums.intercept.holds(j))) clear_aliased(factor, sums, j, estimate);
      divides = divides || (kept && structure.degree > 1);
    }
  }
  return estimate;
}

/// Writes θ in the user's units, the p coefficients of each response in turn, `spacing` apart.
template <class N, class Scalar>
void write_coefficients(const DesignStructure& structure, const NormalEquations<N>& sums,
                        const Factorization<N>& factor, const Estimate<N>& estimate, Scalar* out,
                        Index spacing = 1) {
  for (Index r = 0, at = 0; r < structure.responses; ++r) {
    const int unit = exponent_of(sums.standardization.maps[structure.response_variable(r)].scale);
    for (Index j = structure.implicit_intercept; j < structure.columns(); ++j, at += spacing) {
      const auto value = scaled(rounded(estimate.theta(j, r)), estimate.back.exponents[j] - unit);
      out[at] = factor.ldlt.kept(j) ? static_cast<Scalar>(value) : 0;
    }
  }
}

}  // namespace lsq::detail
