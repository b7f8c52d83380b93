// What a global fit keeps of its rows.
#pragma once

#include "lsq/detail/packing.hpp"
#include "lsq/global/solve/estimate.hpp"

namespace lsq::detail {

/// All that a prediction needs.
template <class T>
struct FittedFunction {
  DesignStructure structure;
  Standardization<T> standardization;
  RowMatrix<T> beta;  ///< m×k: Y ≈ Z·β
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

template <class T>
struct FitState : FittedFunction<T> {
  Scratch<T> coefficients;  ///< θ, p×k and column-major
  Scratch<Squares<T>> squares;
  PackedLdlt<T> factor;  ///< of ZᵀZ and the penalty
  BackTransform<T> back;
  Scratch<T> influence;  ///< the `influence_matrix`; empty without a penalty
  T parameters = 0;      ///< the rank, or with a penalty the trace of the hat matrix
  T observations = 0;
  T log_weights = 0;
  T total_weight = 0;  ///< standardized
  struct {
    bool has_intercept = false;
    bool known_variance = false;
    bool skip_missing = false;
  } flags;

  [[nodiscard]] bool penalised() const { return !influence.empty(); }
  /// Whether the user's column j is in the fit.
  [[nodiscard]] bool kept(Index j) const {
    return factor.inverse_pivot[j + this->structure.implicit_intercept] != 0;
  }

  void for_each_field(auto& visit) {
    FittedFunction<T>::for_each_field(visit);
    visit(coefficients, squares, factor, back, influence, parameters, observations, log_weights,
          total_weight, flags);
  }
};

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

/// Rounds the results of the steps to what a fit keeps.
template <class N, class T>
LSQ_NOINLINE FitState<T> fit_state(const Model<T>& model, const NormalEquations<N>& sums,
                                   const Factorization<N>& factor, const Estimate<N>& estimate) {
  const DesignStructure& structure = model.structure;
  const Settings<T>& settings = model.settings;
  const Index m = structure.columns(), k = structure.responses;
  FitState<T> state;
  state.structure = structure;
  state.standardization = sums.standardization;
  state.beta.reset(m, k);
  std::transform(estimate.beta.data(), estimate.beta.row(m), state.beta.data(),
                 [](N x) { return rounded(x); });
  state.rank = factor.rank;
  state.coefficients.resize(structure.coefficients * k);
  write_coefficients(structure, sums, factor, estimate, state.coefficients.data());
  state.flags = {sums.intercept.exists() || structure.spans_ones, settings.known_variance,
                 settings.skip_missing};
  state.parameters = static_cast<T>(factor.rank);
  state.squares = sums_of_squares(sums, estimate.rss, state.flags.has_intercept,
                                  !settings.penalised() && state.parameters == sums.observations);
  if (settings.penalised()) {
    state.influence = influence_matrix(sums.gram, factor.ldlt);
    state.parameters = 0;
    for (Index j = 0, at = 0; j < m; at += m - j++) state.parameters += state.influence[at];
  }
  state.factor = factor.ldlt.packed();
  state.back.exponents = estimate.back.exponents;
  state.back.map.steps.resize(estimate.back.map.steps.size());
  for (Index s = 0; const auto& [to, from, multiple] : estimate.back.map.steps) {
    state.back.map.steps[s++] = {to, from, rounded(multiple)};
  }
  state.observations = sums.observations;
  state.log_weights = sums.log_weights;
  state.total_weight = rounded(sums.gram(0, 0));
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
