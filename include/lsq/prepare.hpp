// Least squares for one x and responses that come one at a time.
#pragma once

#include "lsq/detail/push_macros.inc"

#include "lsq/global/prepared/prepared_problem.hpp"

namespace lsq {

/// The result of `prepare`. It owns all that it needs, copies of it share that, and any number of
/// threads may call `fit` at once.
template <class B, std::floating_point ScalarType = double, int Predictors = Eigen::Dynamic>
class Prepared {
  using T = detail::Working<ScalarType>;

 public:
  using Scalar = ScalarType;

  /// An empty one, to assign to. Any other use of it is an Error.
  Prepared() = default;

  /// `prepare` calls this.
  Prepared(const B& basis, const detail::Dataset<T>& data, const Options& options)
      : shared_(std::make_shared<const Shared>(basis, data, options)) {}

  /// What `ols` or `wls` gives for this y.
  template <Data Y>
  [[nodiscard]] Fit<B, Scalar, detail::static_cols<Y>, Predictors> fit(const Y& y) const {
    static_assert(detail::have_scalar<Scalar, Y>,
                  "lsq: y must hold integers, or the floating-point type of the prepared x. "
                  "Convert one with .cast<double>().");
    using Access = detail::FitAccess;
    if (!shared_) detail::fail_as_empty();
    auto result =
        Access::with_basis<Fit<B, Scalar, detail::static_cols<Y>, Predictors>>(shared_->basis);
    detail::fit_prepared<T>(*shared_->problem, detail::BasisRef<T>(result.basis()),
                            detail::view<T>("y", detail::stored(y)), Access::bytes(result));
    Access::finish(result);
    return result;
  }

 private:
  struct Shared {
    B basis;
    Options options;
    std::shared_ptr<const detail::PreparedProblem<T>> problem;  ///< refers to the other two

    Shared(B its_basis, const detail::Dataset<T>& data, Options its_options)
        : basis(std::move(its_basis)),
          options(std::move(its_options)),
          problem(detail::prepare_problem<T>(detail::BasisRef<T>(basis), data,
                                             detail::settings_of<Scalar>(options))) {}
  };

  std::shared_ptr<const Shared> shared_;
};

/// The type that `prepare` gives for basis B and data of these types.
template <class B, class X, class... W>
using PreparedOf =
    Prepared<B, detail::ScalarOf<X, W...>, detail::fixed_predictors<B>(detail::static_cols<X>)>;

/// Factors XᵀX once, so that `.fit(y)` is `ols(basis, x, y, options)` in O(np).
template <class B, Data X>
requires BasisFor<B, X>
[[nodiscard]] PreparedOf<B, X> prepare(const B& basis, const X& x, const Options& options = {}) {
  using T = detail::Working<detail::ScalarOf<X>>;
  return {basis, {detail::view<T>("x", detail::stored(x)), {}, {}, options.skip_missing}, options};
}

/// The same for `wls(basis, x, y, w, options)`.
template <class B, Data X, Data W>
requires BasisFor<B, X, W>
[[nodiscard]] PreparedOf<B, X, W> prepare(const B& basis, const X& x, const W& w,
                                          const Options& options = {}) {
  using T = detail::Working<detail::ScalarOf<X, W>>;
  detail::require_one_scalar<X, W>();
  const auto checked = [&](const detail::Dataset<T>& data) {
    detail::require_matching(data.x, data.x, &data.w);
    return PreparedOf<B, X, W>(basis, data, options);
  };
  return checked({detail::view<T>("x", detail::stored(x)),
                  {},
                  detail::view<T>("w", detail::stored(w)),
                  options.skip_missing});
}

/// The same for an x that is the design matrix.
template <Data X>
[[nodiscard]] PreparedOf<Identity, X> prepare(const X& x, const Options& options = {}) {
  detail::require_design_matrix<X>();
  return prepare(identity(), x, options);
}

template <Data X, Data W>
[[nodiscard]] PreparedOf<Identity, X, W> prepare(const X& x, const W& w,
                                                 const Options& options = {}) {
  detail::require_design_matrix<X>();
  return prepare(identity(), x, w, options);
}

}  // namespace lsq

#include "lsq/detail/pop_macros.inc"
