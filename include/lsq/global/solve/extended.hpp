// The steps after the sums in extended precision, where no estimate needs to be assessed.
#pragma once

#include "lsq/global/fit_state.hpp"
#include "lsq/global/solve/intercept.hpp"

namespace lsq::detail {

template <class T>
LSQ_NOINLINE FitState<T> solve_extended(const Model<T>& model,
                                        NormalEquations<DoubleDouble<T>> centred) {
  const auto sums = with_intercept(model, std::move(centred));
  const auto factor = factorize(model, sums);
  return fit_state(model, sums, factor, solve(model, factor, sums));
}

}  // namespace lsq::detail
