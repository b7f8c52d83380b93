// The steps after the sums in extended precision, where no estimate needs to be assessed.
#pragma once

#include "lsq/global/fit_state.hpp"
#include "lsq/global/solve/intercept.hpp"
#include "lsq/global/solve/running_sums.hpp"

namespace lsq::detail {

template <class T>
LSQ_NOINLINE FitState<T> solve_extended(const Model<T>& model,
                                        NormalEquations<DoubleDouble<T>> centred) {
  if (const Method<T>* method = model.settings.method) {
    model.settings.require_sums_suffice();
    return method->from_sums(model, centred);
  }
  auto sums = with_intercept(model, std::move(centred));
  const auto factor = factorize(model, sums);
  const auto estimate = solve(model, factor, sums);
  return fit_state(model, std::move(sums), factor, estimate);
}

template <class T>
FitState<T> solve_extended(const Model<T>& model, const Dataset<T>& data) {
  return solve_extended(model, accumulate_extended<T>(model, data, 0, data.rows()));
}

/// `Method::from_rows` of a method that works from the extended sums.
template <class T>
std::optional<FitState<T>> no_plain_pass(const Model<T>& /*model*/, const Dataset<T>& /*data*/) {
  return {};
}

/// Whether the positive weights differ enough to hide a column from the rank rule.
template <class T>
bool has_uneven_weights(const Dataset<T>& data) {
  constexpr T uneven = T(1e4);
  T lightest = std::numeric_limits<T>::max(), heaviest = 0, block[max_lanes];
  for (Index first = 0; first < data.rows() && data.weighted(); first += max_lanes) {
    const Index count = std::min(max_lanes, data.rows() - first);
    data.w.read(first, count, block, max_lanes);
    for (Index i = 0; i < count; ++i) {
      if (is_nan(block[i]) || block[i] == 0) continue;
      lightest = std::min(lightest, block[i]), heaviest = std::max(heaviest, block[i]);
    }
  }
  return heaviest / uneven > lightest;
}

/// Positive weights do not change the rank, but the rounding of a heavy row can seem to account for
/// all that the light ones show. So this keeps each column that is independent without weights, or
/// fails; unless there are no more of those than `rank`.
template <class T>
LSQ_COLD FitState<T> solve_at_unweighted_rank(Model<T> model, const Dataset<T>& data, Index rank) {
  Scratch<T> independent(model.structure.columns());
  {
    const Settings<T> plain = model.settings.with_method(nullptr);
    Model<T> unweighted = model.with(plain);
    unweighted.equal_weights = true;
    const FitState<T> fit = solve_extended(unweighted, data);
    std::copy_n(fit.factor.inverse_pivot.data(), independent.size(), independent.data());
    if (fit.rank > rank) model.independent = independent.data();
  }
  if (model.settings.solver != nullptr) {
    if (auto state = model.settings.solver(model, data)) return std::move(*state);
  }
  return solve_extended(model, data);
}

}  // namespace lsq::detail
