// Least squares over a basis: θ = (XᵀWX)⁻¹XᵀWY, where row i of X holds the basis functions at xᵢ.
#pragma once

#include "lsq/detail/push_macros.inc"

#include "lsq/detail/mistakes.hpp"
#include "lsq/global/accumulator.hpp"
#include "lsq/global/fit.hpp"
#include "lsq/global/inference.hpp"
#include "lsq/global/influence.hpp"
#include "lsq/global/rolling.hpp"
#include "lsq/global/small/rows.hpp"
#include "lsq/global/solve/error_estimate.hpp"
#include "lsq/global/solve/extended.hpp"
#include "lsq/global/solve/trial_fit.hpp"

namespace lsq {
namespace detail {

/// The formula in plain precision, or nothing where that would miss the promised digits. X is never
/// stored: the rows are summed a block at a time, in centred columns of the same span.
template <class T>
std::optional<FitState<T>> solve_plain(const Model<T>& model, const Dataset<T>& data) {
  auto trial = trial_fit(model, data);  // centres, scales and a rough θ, from a sample
  if (!trial) return {};

  auto sums = accumulate(model, data, std::move(*trial));  // XᵀWX and XᵀWY
  if (!sums.finite()) return {};
  sums = with_intercept(model, std::move(sums));
  const auto factor = factorize(model, sums);  // XᵀWX + P = L·D·Lᵀ, by Cholesky
  auto estimate = solve(model, factor, sums);  // θ = (XᵀWX + P)⁻¹XᵀWY

  NextStep next = assess(model, sums, factor, estimate);
  if (next == NextStep::refine) {  // θ += (XᵀWX + P)⁻¹(XᵀW(Y − Xθ) − Pθ)
    sums = accumulate_residuals(model, data, std::move(sums), estimate.beta);
    estimate = solve(model, factor, sums);
    next = assess(model, sums, factor, estimate);
  }
  if (next != NextStep::accept) return {};
  return fit_state(model, std::move(sums), factor, estimate);
}

/// Where the error is too large, the rank is in doubt or a value is bad, the same steps run again
/// with twice the digits.
template <class T>
void least_squares(const BasisRef<T>& basis, const Dataset<T>& data, const Settings<T>& settings,
                   Bytes& fit) {
  if (fit_small(basis, data, settings, fit)) return;  // the same formula, with less to set up

  const DesignStructure structure(basis.structure(data.x.cols), data.y.cols);
  if (data.rows() == 0) fail("x has no rows");
  settings.check(structure.coefficients);
  const Model<T> model{{basis, structure}, settings};

  std::optional<FitState<T>> state =
      settings.solver ? settings.solver(model, data) : solve_plain(model, data);
  if (!state) state = solve_extended(model, data);
  if (const Index rank = state->rank;
      state->has_aliased() && !settings.penalised() && has_uneven_weights(data)) {
    state.reset();  // frees the workspace
    state = solve_at_unweighted_rank(model, data, rank);
  }
  state->skipped = skipped_rows(data, state->observations);
  Packing::pack(*state, fit);
}
LSQ_ENTRY_POINT(least_squares<double>);

/// Checks the types of the arguments, and hides them from the solver.
template <class B, class X, class Y, class... W>
FitOf<B, X, Y, W...> fit(const B& basis, const Options& options, const X& x, const Y& y,
                         const W&... w) {
  using Scalar = ScalarOf<X, Y, W...>;
  using T = Working<Scalar>;
  require_one_scalar<X, Y, W...>();
  constexpr Footprint footprint = footprint_of<B>(static_cols<X>, static_cols<Y>);
  auto fit = FitAccess::with_basis<FitOf<B, X, Y, W...>>(basis);
  const auto solve = [&](const Dataset<T>& data) {
    with_workspace<footprint.workspace_bytes<T>()>(footprint.heap(), [&] {
      least_squares<T>(BasisRef<T>(basis), data, settings_of<Scalar>(options),
                       FitAccess::bytes(fit));
    });
  };
  with_dataset<T>(options.skip_missing, solve, x, y, w...);
  FitAccess::finish(fit);
  return fit;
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
requires BasisFor<B, X, Y>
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
requires BasisFor<B, X, Y, W>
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

/// Any other arguments get a message that says what to do.
template <class... Arguments>
auto ols(const Arguments&... /*arguments*/) {
  return detail::explain<detail::Call::ols, Arguments...>();
}
template <class... Arguments>
auto wls(const Arguments&... /*arguments*/) {
  return detail::explain<detail::Call::wls, Arguments...>();
}

}  // namespace lsq

#include "lsq/detail/pop_macros.inc"
