// Step 4: whether an estimate in plain precision has the digits that are promised.
#pragma once

#include "lsq/global/solve/estimate.hpp"
#include "lsq/global/solve/implied_intercept.hpp"

namespace lsq::detail {

enum class NextStep {
  accept,
  refine,  ///< summing the residuals of this estimate may make it good
  extend,  ///< it takes extended precision
};

/// How errors in β reach θ, for response r. Row j holds the rounding of θⱼ, and what an error of 1
/// in units of the columns' norms does to it.
template <class T>
RowMatrix<T> propagated_errors(const DesignStructure& structure, const Factorization<T>& factor,
                               const Estimate<T>& estimate, Index r, T centre) {
  RowMatrix<T> errors(structure.columns(), 2);
  for (Index j = 0; j < structure.columns(); ++j) {
    errors(j, 0) = epsilon<T> * (std::abs(estimate.beta(j, r)) + (j == 0 ? centre : 0));
    errors(j, 1) = j < structure.implicit_intercept ? 0 : 1 / factor.norms[j];
  }
  for (const auto& [to, from, multiple] : estimate.back.map.steps) {
    for (Index c = 0; c < 2; ++c) {
      errors(to, c) = std::abs(multiple) * errors(from, c) + (to == from ? 0 : errors(to, c));
    }
  }
  return errors;
}

/// With all in units of the columns' norms and κ the condition estimate, β errs by
/// ε·κ·(‖step‖ + ‖Y − Z·trial‖) from the sums, and by ε·√κ·‖β‖ from the rounding of Z and Y, which
/// averages out over many rows.
template <class T>
NextStep assess(const Model<T>& model, const NormalEquations<T>& sums,
                const Factorization<T>& factor, const Estimate<T>& estimate) {
  constexpr T roundings = 8;  // by which each of the sums errs whose difference is rss
  const DesignStructure& structure = model.structure;
  const Tolerances<T>& tolerances = model.settings.tolerances;
  const Index m = structure.columns(), first = structure.implicit_intercept;
  const T condition = factor.condition,
          averaging = std::min(T(1), 4 / std::sqrt(sums.observations));
  if (condition == 0) return NextStep::extend;
  const bool implied = tolerances.needs_rss && !sums.intercept.exists() && !structure.spans_ones &&
                       has_intercept(model, sums, factor);
  if (implied && !adds_up_to_ones(sums, factor)) return NextStep::extend;
  T noise = sums.observations > tolerances.few_rows ? tolerances.noise : 0;
  for (Index j = first; j < m && model.settings.penalised();
       ++j) {  // it shrinks standard errors too
    noise = std::min(noise, tolerances.noise * std::sqrt(sums.gram(j, j)) / factor.norms[j]);
  }

  NextStep next = NextStep::accept;
  for (Index r = 0; r < structure.responses; ++r) {
    const AffineMap<T>& map = sums.standardization.maps[structure.response_variable(r)];
    const T centre = std::abs(map.centre * map.scale), rss = std::max(T(0), estimate.rss[r]);
    const auto squared_size = [&](const RowMatrix<T>& a) {
      T total = 0;
      for (Index j = 0; j < m; ++j) {
        total += (a(j, r) * factor.norms[j]) * (a(j, r) * factor.norms[j]);
      }
      return total;
    };
    const T size = squared_size(estimate.beta),
            squares = sums.squares[r] + squared_size(estimate.step);
    // An implied intercept leaves the mean in y, and the squares about it cancel.
    if (implied && roundings * epsilon<T> * size > tolerances.variance * rss) {
      return NextStep::extend;
    }
    // A penalty acts on the whole of β, centre and all, so its rounding is not cured by a trial.
    const T penalised =
        model.settings.has_matrix() ? std::sqrt(size) + centre * factor.norms[0] : 0;
    const T lasting =
        epsilon<T> * (std::sqrt(condition * size) * averaging + condition * penalised);
    const T now = lasting + epsilon<T> * condition * std::sqrt(squares);
    const T refined = lasting + epsilon<T> * condition * std::sqrt(rss);
    const T allowed = noise * std::sqrt(rss / sums.observations);

    const RowMatrix<T> errors = propagated_errors(structure, factor, estimate, r, centre);
    for (Index j = first; j < m; ++j) {
      const T rounding = errors(j, 0), gain = errors(j, 1);
      const T room =
          std::max(tolerances.coefficient * std::abs(estimate.theta(j, r)), allowed * gain) -
          rounding;
      if (!is_finite(room) || refined * gain > room) return NextStep::extend;
      if (now * gain > room) next = NextStep::refine;
    }
    // An exact fit may keep an error in rss as small as the rounding of Y.
    const T rss_room = 2 * tolerances.variance * rss + epsilon<T> * epsilon<T> * size;
    if (tolerances.needs_rss && roundings * epsilon<T> * squares > rss_room) {
      next = NextStep::refine;
    }
  }
  return next;
}

}  // namespace lsq::detail
