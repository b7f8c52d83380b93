// What a global fit keeps of its rows.
#pragma once

#include "lsq/detail/loss.hpp"
#include "lsq/detail/packing.hpp"
#include "lsq/global/solve/estimate.hpp"
#include "lsq/global/solve/implied_intercept.hpp"
#include "lsq/global/solve/influence_matrix.hpp"

namespace lsq::detail {

/// All that a prediction needs.
template <class T>
struct FittedFunction {
  DesignStructure structure;
  Standardization<T> standardization;
  RowMatrix<T> beta;  ///< Y ≈ Z·β, m×k
  Index rank = 0;

  [[nodiscard]] bool has_aliased() const { return rank < structure.coefficients; }
  [[nodiscard]] const AffineMap<T>& response_map(Index r) const {
    return standardization.maps[structure.response_variable(r)];
  }

  void for_each_field(auto& visit) { visit(structure, standardization, beta, rank); }
};

/// Sums of squares of one standardized response.
template <class T>
struct Squares {
  T residual;
  T explained;  ///< about the mean if there is an intercept, else about zero
  T total;
};

/// What a robust fit keeps of one response, in the units of √w·y.
template <class T>
struct Robustness {
  LossFunction<T> loss;
  T scale;      ///< of the residuals; 0 if most rows are fitted exactly
  T rounding;   ///< of a typical y
  T deviation;  ///< takes the place of σ in the covariance
  T rss;
};

template <class T>
struct FitState : FittedFunction<T> {
  Scratch<T> coefficients;  ///< θ, p×k and column-major
  Scratch<Squares<T>> squares;
  PackedLdlt<T> factor;  ///< of ZᵀZ and the penalty
  BackTransform<T> back;
  /// The `influence_matrix`, or the shorter `packed_band` that gives it; empty without a penalty or
  /// fading.
  Scratch<T> influence;
  Scratch<T> slack;  ///< of each aliased column in turn
  /// Under constraints, rows of m numbers: m of R, where R·Rᵀ takes the place of the inverse of
  /// ZᵀZ and the penalty; m of the back transform of R; and a null vector for each aliased column.
  /// It is empty if the responses differ in their active constraints.
  Scratch<T> restriction;
  Scratch<Robustness<T>> robustness;  ///< of each response, with a loss
  Scratch<T> chosen_factor;           ///< of the penalty, if one was chosen
  /// From `with_covariance`: V, p×p, and then its middle, m×m, unless rounding has lost that.
  Scratch<T> given_covariance;
  T parameters = 0;  ///< the rank, or with a penalty the trace of the hat matrix
  T observations = 0;
  T log_weights = 0;
  T total_weight = 0;  ///< standardized
  T skipped = 0;       ///< rows with a NaN
  struct {
    bool has_intercept : 1 = false;
    bool known_variance : 1 = false;
    bool skip_missing : 1 = false;
    bool penalised : 1 = false;
    bool faded : 1 = false;  ///< by `forget`
    bool constrained : 1 = false;
    bool excludes_null : 1 = false;  ///< whether constraints rule out the null model of the F test
  } flags;

  [[nodiscard]] bool penalised() const { return flags.penalised; }
  [[nodiscard]] bool robust() const { return !robustness.empty(); }
  [[nodiscard]] T penalty_factor() const { return chosen_factor.empty() ? 1 : chosen_factor[0]; }
  /// Whether the user's column j is in the fit.
  [[nodiscard]] bool kept(Index j) const {
    return factor.inverse_pivot[j + this->structure.implicit_intercept] != 0;
  }

  void for_each_field(auto& visit) {
    FittedFunction<T>::for_each_field(visit);
    visit(coefficients, squares, factor, back, influence, slack, parameters, observations,
          log_weights, total_weight, skipped, flags, restriction, robustness, chosen_factor,
          given_covariance);
  }
};

template <class T>
void require_shared_constraints(const FitState<T>& fit) {
  if (!fit.flags.constrained || !fit.restriction.empty()) return;
  fail("the responses differ in their active constraints, so fit each alone for this statistic");
}

/// R of a constrained fit, or with `users` its back transform.
template <class T>
LSQ_COLD RowMatrix<T> restricted_root(const FitState<T>& fit, bool users) {
  require_shared_constraints(fit);
  const Index m = fit.structure.columns();
  RowMatrix<T> root(m, m);
  std::copy_n(&fit.restriction[users ? m * m : 0], m * m, root.data());
  return root;
}

/// The lower half of H by columns, however the fit keeps it.
template <class T>
Scratch<T> lower_influence(const FitState<T>& fit) {
  const Index m = fit.structure.columns();
  const bool deferred = !fit.influence.empty() && fit.influence.size() < m * (m + 1) / 2;
  return deferred ? influence_from_band(fit.influence, fit.factor) : fit.influence;
}

/// The influence matrix H of a penalised or faded fit. Under constraints it is taken from the
/// whitened coordinates of the factor to those of R, by D^½·Lᵀ·R.
template <class T>
RowMatrix<T> unpacked_influence(const FitState<T>& fit) {
  const Index m = fit.structure.columns();
  RowMatrix<T> h(m, m);
  const Scratch<T> lower = lower_influence(fit);
  for (Index j = 0, at = 0; j < m; ++j) {
    for (Index i = j; i < m; ++i) h(i, j) = h(j, i) = lower[at++];
  }
  if (!fit.flags.constrained) return h;
  const Ldlt<T> ldlt = fit.factor.unpacked();
  RowMatrix<T> map = restricted_root(fit, false);
  for (Index j = 0; j < m; ++j) {
    for (Index i = j + 1; i < ldlt.lower.end(j); ++i) {
      axpy(map.row(j), map.row(i), ldlt.lower(i, j), m);
    }
    scal(map.row(j), ldlt.kept(j) ? 1 / std::sqrt(ldlt.inverse_pivot[j]) : 0, m);
  }
  return product(transposed(map), product(h, map));
}

template <class T>
T influence_trace(const FitState<T>& fit) {
  const Index m = fit.structure.columns();
  if (!fit.flags.constrained) return trace_of_lower(lower_influence(fit), m);
  const RowMatrix<T> h = unpacked_influence(fit);
  T trace = 0;
  for (Index j = 0; j < m; ++j) trace += h(j, j);
  return trace;
}

/// With Y = R + Z·trial: YᵀY = RᵀR + trialᵀ(ZᵀR + ZᵀY), less (ΣY)²/Σw for an intercept.
template <class N, class T = Plain<N>>
Scratch<Squares<T>> sums_of_squares(const NormalEquations<N>& sums, const Scratch<N>& rss,
                                    bool has_intercept, bool interpolates) {
  constexpr T resolution = 8 * epsilon<T> * epsilon<T>;  // of extended sums: less is an exact fit
  Scratch<N> total = sums.squares;
  RowMatrix<N> cross = sums.cross;
  if (!is_double_double<N> && !sums.trial.empty()) {
    RowMatrix<N> opposite = sums.trial;
    scal(opposite.data(), N(-1), opposite.size());
    sums.gram.subtract_product(cross.data(), opposite.data(), sums.responses());
    subtract_inner_products(opposite, sums.cross, total);
    subtract_inner_products(opposite, cross, total);
  }
  Scratch<Squares<T>> squares(sums.responses());
  for (Index r = 0; r < squares.size(); ++r) {
    if (has_intercept) total[r] -= cross(0, r) * (cross(0, r) / sums.gram(0, 0));
    const bool exact = interpolates || rounded(rss[r]) < resolution * rounded(sums.squares[r]);
    const N residual = exact ? N(0) : rss[r];
    squares[r] = {rounded(residual), rounded(total[r] - residual),
                  std::max(T(0), rounded(total[r]))};
  }
  return squares;
}

/// It may spoil G.
template <class N, class T = Plain<N>>
Scratch<T> penalised_influence(const DesignStructure& structure, NormalEquations<N>& sums,
                               const Ldlt<N>& ldlt) {
  SymmetricMatrix<N>& gram = sums.gram;
  if constexpr (is_double_double<N>) {
    const bool short_root = !gram.banded() && 2 * sums.observations < T(gram.size());
    if (short_root || rests_on_penalty(gram, ldlt)) {
      return influence_matrix_by_root(gram, ldlt, structure.implicit_intercept);
    }
  }
  return influence_matrix(gram, ldlt);
}

template <class N, class T>
Scratch<T> slacks(const Model<T>& model, const NormalEquations<N>& sums,
                  const Factorization<N>& factor) {
  Scratch<T> slack(model.structure.coefficients - factor.rank);
  for (Index j = model.structure.implicit_intercept, at = 0; at < slack.size(); ++j) {
    if (factor.ldlt.kept(j)) continue;
    slack[at++] = factor.slack(model, sums, j);
  }
  return slack;
}

/// The parts of a fit that depend on y, once the others are set.
template <class N, class T>
void set_responses(const Model<T>& model, const NormalEquations<N>& sums,
                   const Factorization<N>& factor, const Estimate<N>& estimate,
                   FitState<T>& state) {
  const DesignStructure& structure = model.structure;
  const Index m = structure.columns(), k = structure.responses;
  state.standardization = sums.standardization;
  state.beta.reset(m, k);
  std::transform(estimate.beta.data(), estimate.beta.row(m), state.beta.data(),
                 [](N x) { return rounded(x); });
  state.coefficients.resize(structure.coefficients * k);
  write_coefficients(structure, sums, factor, estimate, state.coefficients.data());
  state.squares = sums_of_squares(sums, estimate.rss, state.flags.has_intercept,
                                  !state.penalised() && T(factor.rank) == sums.observations);
  state.back.exponents = estimate.back.exponents;
  state.back.map.steps.resize(estimate.back.map.steps.size());
  for (Index s = 0; const auto& [to, from, multiple] : estimate.back.map.steps) {
    state.back.map.steps[s++] = {to, from, rounded(multiple)};
  }
}

/// Rounds the results of the steps to what a fit keeps.
template <class N, class T>
LSQ_NOINLINE FitState<T> fit_state(const Model<T>& model, NormalEquations<N> sums,
                                   const Factorization<N>& factor, const Estimate<N>& estimate) {
  const DesignStructure& structure = model.structure;
  const Settings<T>& settings = model.settings;
  const Index m = structure.columns();
  FitState<T> state;
  state.structure = structure;
  state.rank = factor.rank;
  state.flags = {has_intercept(model, sums, factor), settings.known_variance, settings.skip_missing,
                 settings.penalised()};
  state.parameters = static_cast<T>(factor.rank);
  set_responses(model, sums, factor, estimate, state);
  if constexpr (is_double_double<N>) state.slack = slacks(model, sums, factor);
  state.factor = factor.ldlt.packed();
  state.observations = sums.observations;
  state.log_weights = sums.log_weights;
  state.total_weight = rounded(sums.gram(0, 0));
  if (settings.penalised() && defers_influence(sums.gram)) {
    state.influence = packed_band(sums.gram);
    state.parameters = banded_influence_trace(sums.gram, factor.ldlt);
  } else if (settings.penalised()) {
    state.influence = penalised_influence(structure, sums, factor.ldlt);
    state.parameters = trace_of_lower(state.influence, m);
  }
  return state;
}

/// A fit without its types.
template <class T>
struct FitRef {
  BasisRef<T> basis;
  const Bytes& packed;

  [[nodiscard]] FittedFunction<T> function() const {
    return Packing::unpack<FittedFunction<T>>(packed);
  }
};

/// The result refers to the fit.
template <class T>
LSQ_NOINLINE FitState<T> state_of(const FitRef<T>& fit) {
  return Packing::unpack<FitState<T>>(fit.packed);
}
LSQ_ENTRY_POINT(state_of<double>);

}  // namespace lsq::detail
