// Locally weighted regression: at each query, ŵ = (XᵀWX)⁻¹XᵀWy with W from a kernel.
//
// A fit only keeps its data. Each query is then answered by the formula itself, in
// local/methods/direct.hpp, or by one of the faster methods that local/cascade.hpp lists.
#pragma once

#include "lsq/detail/push_macros.inc"

#include "lsq/local/automatic.hpp"
#include "lsq/local/cascade.hpp"
#include "lsq/local/fit.hpp"
#include "lsq/local/methods/direct.hpp"

namespace lsq {
namespace detail::local {

/// Checks the types of the arguments, and hides them from the solver.
template <class B, class K, class X, class Y, class... W>
LocalFitOf<B, X, Y, W...> fit(B basis, const Weighting<K>& kernel, const LocalOptions& options,
                              X&& x, Y&& y, W&&... w) {
  using Scalar = ScalarOf<X, Y, W...>;
  using T = Working<Scalar>;
  require_one_scalar<X, Y, W...>();
  const Columns<T> data[3] = {take_or_copy<T>("x", std::forward<X>(x)),
                              take_or_copy<T>("y", std::forward<Y>(y)),
                              take_or_copy<T>("w", std::forward<W>(w))...};
  require_matching(data[0], data[1], sizeof...(w) > 0 ? &data[2] : nullptr);
  if (static_cast<Index>(basis.size(data[0].cols)) > max_local_columns) {
    fail("the basis has more than ", max_local_columns,
         " columns, which is the limit of a local fit");
  }
  const bool has_coordinates = !options.distance_columns.empty() || options.metric.calls != nullptr;
  const auto kept = std::make_shared<const B>(std::move(basis));
  return LocalFitAccess::from<LocalFitOf<B, X, Y, W...>>(
      local_fit<T>(kept, {BasisRef<T>(*kept), data[0], data[1], data[2], epsilon<Scalar>,
                          kernel_function<T>(kernel.shape),
                          kernel.bandwidth.spec().settled(has_coordinates), options}));
}

/// For a call that names no basis: the bandwidth then brings the degree.
template <class K>
Weighting<K> with_default_basis(const Weighting<K>& kernel) {
  BandwidthSpec spec = kernel.bandwidth.spec();
  if (!spec.choose && spec.degree == 1) return kernel;
  spec.default_basis = true;
  return {kernel.shape, Bandwidth(std::move(spec))};
}

}  // namespace detail::local

/// X comes from the basis, and W holds the kernel's weight for each row's distance to the query.
/// The fit keeps the data: a copy, or the memory of a matrix or vector that is moved in.
template <class B, Data X, Data Y, Kernel K>
requires BasisFor<B, X, Y>
[[nodiscard]] LocalFitOf<B, X, Y> lwr(const B& basis, X&& x, Y&& y, const Weighting<K>& kernel,
                                      const LocalOptions& options = {}) {
  return detail::local::fit(basis, kernel, options, std::forward<X>(x), std::forward<Y>(y));
}

/// With prior weights w, which multiply the kernel's.
template <class B, Data X, Data Y, Data W, Kernel K>
requires BasisFor<B, X, Y, W>
[[nodiscard]] LocalFitOf<B, X, Y, W> lwr(const B& basis, X&& x, Y&& y, W&& w,
                                         const Weighting<K>& kernel,
                                         const LocalOptions& options = {}) {
  return detail::local::fit(basis, kernel, options, std::forward<X>(x), std::forward<Y>(y),
                            std::forward<W>(w));
}

/// Without a basis the fit is local linear, or of the degree that `automatic()` picks.
template <Data X, Data Y, Kernel K>
[[nodiscard]] LocalFitOf<Polynomial<1>, X, Y> lwr(X&& x, Y&& y, const Weighting<K>& kernel,
                                                  const LocalOptions& options = {}) {
  return lwr(linear(), std::forward<X>(x), std::forward<Y>(y),
             detail::local::with_default_basis(kernel), options);
}

template <Data X, Data Y, Data W, Kernel K>
[[nodiscard]] LocalFitOf<Polynomial<1>, X, Y, W> lwr(X&& x, Y&& y, W&& w,
                                                     const Weighting<K>& kernel,
                                                     const LocalOptions& options = {}) {
  return lwr(linear(), std::forward<X>(x), std::forward<Y>(y), std::forward<W>(w),
             detail::local::with_default_basis(kernel), options);
}

/// A number in the place of the kernel is the width of a Gaussian.
template <Data X, Data Y, Number N>
[[nodiscard]] LocalFitOf<Polynomial<1>, X, Y> lwr(X&& x, Y&& y, N width,
                                                  const LocalOptions& options = {}) {
  return lwr(std::forward<X>(x), std::forward<Y>(y), gaussian(static_cast<double>(width)), options);
}

template <class B, Data X, Data Y, Number N>
requires BasisFor<B, X, Y>
[[nodiscard]] LocalFitOf<B, X, Y> lwr(const B& basis, X&& x, Y&& y, N width,
                                      const LocalOptions& options = {}) {
  return lwr(basis, std::forward<X>(x), std::forward<Y>(y), gaussian(static_cast<double>(width)),
             options);
}

/// Without a kernel it is Gaussian, with the automatic bandwidth.
template <Data X, Data Y>
[[nodiscard]] LocalFitOf<Polynomial<1>, X, Y> lwr(X&& x, Y&& y, const LocalOptions& options = {}) {
  return lwr(std::forward<X>(x), std::forward<Y>(y), gaussian(automatic()), options);
}

template <class B, Data X, Data Y>
requires BasisFor<B, X, Y>
[[nodiscard]] LocalFitOf<B, X, Y> lwr(const B& basis, X&& x, Y&& y,
                                      const LocalOptions& options = {}) {
  return lwr(basis, std::forward<X>(x), std::forward<Y>(y), gaussian(automatic()), options);
}

template <Data X, Data Y, Data W>
[[nodiscard]] LocalFitOf<Polynomial<1>, X, Y, W> lwr(X&& x, Y&& y, W&& w,
                                                     const LocalOptions& options = {}) {
  return lwr(std::forward<X>(x), std::forward<Y>(y), std::forward<W>(w), gaussian(automatic()),
             options);
}

template <class B, Data X, Data Y, Data W>
requires BasisFor<B, X, Y, W>
[[nodiscard]] LocalFitOf<B, X, Y, W> lwr(const B& basis, X&& x, Y&& y, W&& w,
                                         const LocalOptions& options = {}) {
  return lwr(basis, std::forward<X>(x), std::forward<Y>(y), std::forward<W>(w),
             gaussian(automatic()), options);
}

/// Any other arguments get a message that says what to do.
template <class... Arguments>
auto lwr(const Arguments&... /*arguments*/) {
  return detail::explain<detail::Call::lwr, Arguments...>();
}

}  // namespace lsq

#include "lsq/detail/pop_macros.inc"
