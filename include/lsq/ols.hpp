// Least squares over a basis: θ = (XᵀWX)⁻¹XᵀWY, where row i of X holds the basis functions at xᵢ.
#pragma once

#include "lsq/detail/push_macros.inc"

#include "lsq/global/accumulator.hpp"
#include "lsq/global/fit.hpp"
#include "lsq/global/rolling.hpp"
#include "lsq/global/solve/trial_fit.hpp"
#include "lsq/global/stats/influence.hpp"

namespace lsq {
namespace detail {

/// X is never stored: the rows are summed a block at a time, in centred columns of the same span.
template <class T, int Size>
void least_squares(const Design<T, Size>& design, const Dataset<T>& rows, const Options& options,
                   const Tolerances<T>& tolerances, FitState<T, Size>& state) {
  if (rows.rows() == 0) fail("x has no rows");
  check_options(options, design.structure.coefficients);

  // XᵀWX and XᵀWY in one pass, θ by Cholesky, and an estimate of its error.
  if (solve_plain(design, rows, options, tolerances, state)) return;

  // That error is too large, the rank is in doubt or a value is bad: the same to twice the digits.
  RunningSums<T, Size> stream;
  stream_rows(design, rows, 0, rows.rows(), stream);
  solve_extended(stream.sums, options, tolerances.rank_tolerance, state);
}

/// Checks the types of the arguments, and hides them from the solver.
template <class B, class X, class Y, class... W>
FitOf<B, X, Y, W...> fit(const B& basis, const Options& options, const X& x, const Y& y,
                         const W&... w) {
  using Scalar = ScalarOf<X, Y, W...>;
  using T = Working<Scalar>;
  require_basis<B, T>();
  require_one_scalar<X, Y, W...>();
  return {basis, [&]<int Size>(const B& kept, FitState<T, Size>& state) {
            const auto solve = [&](const Dataset<T>& rows) {
              if constexpr (Basis<B, T>) {
                state.structure.describe(kept, rows.x.cols, rows.y.cols, band_of<T>(kept));
                least_squares<T, Size>({kept, state.structure}, rows, options,
                                       Tolerances<T>::template of<Scalar>(), state);
              }
            };
            with_dataset<T>(options.skip_missing, solve, x, y, w...);
          }};
}

template <class X>
constexpr void require_design_matrix() {
  static_assert(static_cols<X> != 1,
                "lsq: a vector as X would fit a line through the origin. For a line with an "
                "intercept pass lsq::linear() as the first argument, or lsq::identity() for none.");
}

}  // namespace detail

/// Minimises Σrᵢ² over a basis. x is n×d, and y a vector or n×k.
template <class B, Data X, Data Y>
[[nodiscard]] FitOf<B, X, Y> ols(const B& basis, const X& x, const Y& y,
                                 const Options& options = {}) {
  return detail::fit(basis, options, x, y);
}

/// The same for an x that is the design matrix. A constant column counts as the intercept.
template <Data X, Data Y>
[[nodiscard]] FitOf<Identity, X, Y> ols(const X& x, const Y& y, const Options& options = {}) {
  detail::require_design_matrix<X>();
  return detail::fit(identity(), options, x, y);
}

/// Minimises Σwᵢrᵢ². A zero weight removes its row.
template <class B, Data X, Data Y, Data W>
[[nodiscard]] FitOf<B, X, Y, W> wls(const B& basis, const X& x, const Y& y, const W& w,
                                    const Options& options = {}) {
  return detail::fit(basis, options, x, y, w);
}

template <Data X, Data Y, Data W>
[[nodiscard]] FitOf<Identity, X, Y, W> wls(const X& x, const Y& y, const W& w,
                                           const Options& options = {}) {
  detail::require_design_matrix<X>();
  return detail::fit(identity(), options, x, y, w);
}

}  // namespace lsq

#include "lsq/detail/pop_macros.inc"
