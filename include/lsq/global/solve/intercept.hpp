// Between steps 1 and 2: the sums are centred, and only an intercept can carry the ones that this
// brings in. So the intercept is found, and centring that it cannot carry is undone.
#pragma once

#include "lsq/global/solve/factorization.hpp"

namespace lsq::detail {

/// Whether a variable is equal to its centre in every row.
template <class N>
bool is_constant(const DesignStructure& structure, const NormalEquations<N>& sums, Index v) {
  const Index f = structure.variables[v].first;
  return f >= 0 &&
         rounded(sums.gram(structure.factors[f].column, structure.factors[f].column)) == 0;
}

/// The basis may declare it; else it is the first constant column that is not zero.
template <class N>
Intercept<Plain<N>> find_intercept(const DesignStructure& structure,
                                   const NormalEquations<N>& sums) {
  if (structure.implicit_intercept == 0) return {0, 1};
  if (structure.unit_sum > 0) return {1, 1 + structure.unit_sum};
  for (Index j = 1; j < structure.columns(); ++j) {
    const MonomialFactor& factor = structure.factors[structure.start[j]];
    const Plain<N> centre = sums.standardization.maps[factor.variable].centre;
    if (factor.lower == 0 && centre != 0 && rounded(sums.gram(j, j)) == 0) {
      return {j, j + 1, centre};
    }
  }
  return {};
}

/// Takes the centre out of the columns that make the intercept and of constant variables, or out of
/// `everything`.
template <class N, class T = Plain<N>>
LSQ_NOINLINE void undo_centring(const DesignStructure& structure, bool everything,
                                NormalEquations<N>& sums) {
  Standardization<T> target = sums.standardization;
  ChangeOfBasis<N> back;
  bool moves = false;
  for (Index v = 0; v < structure.response_variable(0); ++v) {
    if (!structure.needs_intercept(v)) continue;
    const AffineMap<T> map = target.maps[v];
    const bool constant = is_constant(structure, sums, v);
    const Index column = structure.factors[structure.variables[v].first].column;
    if (!everything && !constant && !sums.intercept.holds(column)) continue;
    target.maps[v] =
        constant && map.chebyshev && map.centre == 0 ? AffineMap<T>{} : map.uncentred();
    moves = moves || target.maps[v] != map;
    if (!sums.trial.empty()) back.add_variable(structure, v, target.maps[v], map);
  }
  if (moves) sums.move_to(structure, target);
  back.on_coefficients(sums.trial.data(), structure.responses);
  for (Index r = 0; r < structure.responses && everything; ++r) {
    AffineMap<T>& map = sums.standardization.maps[structure.response_variable(r)];
    const N ones = sums.trial.empty() ? N(0) : std::exchange(sums.trial(0, r), N(0));
    sums.change_response(r, N(1), ones + N(std::exchange(map.centre, 0) * map.scale));
  }
}

/// Centred columns span the ones. If the intercept comes late, that may decide the rank of a column
/// before it.
template <class N, class T>
bool centring_decides_rank(const Model<T>& model, const NormalEquations<N>& sums) {
  if (!is_double_double<N> || sums.intercept.first <= 1) return false;
  const Factorization<N> factor = factorize(model, sums);
  for (Index j = 1; j < sums.intercept.end; ++j) {
    if (!factor.ldlt.kept(j)) return true;
  }
  return false;
}

/// A ridge on high powers is vast and nearly singular in centred columns, but diagonal in the
/// user's. So those take over where it drowns the data, if they can all be resolved.
template <class N, class T>
LSQ_COLD void suit_penalty(const Model<T>& model, NormalEquations<N>& sums) {
  if (!factorize(model, sums).drowned) return;
  undo_centring(model.structure, true, sums);
  if (factorize(model, sums).rank < model.structure.coefficients) refuse_penalty();
}

template <class N, class T>
LSQ_NOINLINE NormalEquations<N> with_intercept(const Model<T>& model, NormalEquations<N> sums) {
  if (sums.observations == 0) fail("there is no row to fit: none is complete and has a weight");
  sums.intercept = find_intercept(model.structure, sums);
  undo_centring(model.structure, !sums.intercept.exists(), sums);
  if (centring_decides_rank(model, sums)) undo_centring(model.structure, true, sums);
  if constexpr (is_double_double<N>) {
    if (model.settings.penalised() && model.structure.degree > 1) suit_penalty(model, sums);
  }
  return sums;
}

}  // namespace lsq::detail
