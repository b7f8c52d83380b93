// Locally weighted regression: at each query, ŵ = (XᵀWX)⁻¹XᵀWy with W from a kernel.
#pragma once

#include "lsq/detail/push_macros.inc"

#include "lsq/local/fit.hpp"

namespace lsq {
namespace detail::local {

template <class B, class X, class Y, class... W>
using FitOf = LocalFit<B, ScalarOf<X, Y, W...>, static_cols<Y> == 1 ? 1 : Eigen::Dynamic>;

template <class B, class K, class X, class Y, class... W>
auto fit(B basis, const Weighting<K>& kernel, const LocalOptions& options, X&& x, Y&& y, W&&... w) {
  using Scalar = ScalarOf<X, Y, W...>;
  using T = Working<Scalar>;
  require_one_scalar<X, Y, W...>();
  require_basis<B, T>();
  if constexpr (Basis<B, T>) {
    const Columns<T> data[] = {take_or_copy<T>("x", std::forward<X>(x)),
                               take_or_copy<T>("y", std::forward<Y>(y)),
                               take_or_copy<T>("w", std::forward<W>(w))...};
    auto state = std::make_shared<const LocalFitState<T>>(
        inputs<Scalar>(basis, data[0], data[1], sizeof...(w) == 1 ? data + 2 : nullptr),
        kernel_function<T>(kernel.shape),
        kernel.bandwidth.spec().settled(!options.distance_columns.empty()), options);
    return FitOf<B, X, Y, W...>(std::move(basis), std::move(state));
  }
}

}  // namespace detail::local

/// X comes from the basis, and W holds the kernel's weight for each row's distance to the query.
/// The fit keeps the data: a copy, or the memory of a matrix or vector that is moved in.
template <class B, Data X, Data Y, Kernel K>
requires(!Data<B>) [[nodiscard]] auto lwr(B basis, X&& x, Y&& y, const Weighting<K>& kernel,
                                          const LocalOptions& options = {}) {
  return detail::local::fit(std::move(basis), kernel, options, std::forward<X>(x),
                            std::forward<Y>(y));
}

/// With prior weights w, which multiply the kernel's.
template <class B, Data X, Data Y, Data W, Kernel K>
[[nodiscard]] auto lwr(B basis, X&& x, Y&& y, W&& w, const Weighting<K>& kernel,
                       const LocalOptions& options = {}) {
  return detail::local::fit(std::move(basis), kernel, options, std::forward<X>(x),
                            std::forward<Y>(y), std::forward<W>(w));
}

/// Without a basis the fit is local linear.
template <Data X, Data Y, Kernel K>
[[nodiscard]] detail::local::FitOf<Polynomial<1>, X, Y> lwr(X&& x, Y&& y,
                                                            const Weighting<K>& kernel,
                                                            const LocalOptions& options = {}) {
  return lwr(linear(), std::forward<X>(x), std::forward<Y>(y), kernel, options);
}

template <Data X, Data Y, Data W, Kernel K>
[[nodiscard]] detail::local::FitOf<Polynomial<1>, X, Y, W> lwr(X&& x, Y&& y, W&& w,
                                                               const Weighting<K>& kernel,
                                                               const LocalOptions& options = {}) {
  return lwr(linear(), std::forward<X>(x), std::forward<Y>(y), std::forward<W>(w), kernel, options);
}

/// Without a kernel it is Gaussian, with a cross-validated bandwidth.
template <Data X, Data Y>
[[nodiscard]] detail::local::FitOf<Polynomial<1>, X, Y> lwr(X&& x, Y&& y,
                                                            const LocalOptions& options = {}) {
  return lwr(std::forward<X>(x), std::forward<Y>(y), gaussian(automatic()), options);
}

template <class B, Data X, Data Y>
requires(!Data<B>) [[nodiscard]] auto lwr(B basis, X&& x, Y&& y, const LocalOptions& options = {}) {
  return lwr(std::move(basis), std::forward<X>(x), std::forward<Y>(y), gaussian(automatic()),
             options);
}

}  // namespace lsq

#include "lsq/detail/pop_macros.inc"
