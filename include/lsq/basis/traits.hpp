// What a basis can do. Its type mostly says so, but an AnyBasis knows only at run time.
#pragma once

#include "lsq/basis/concept.hpp"

namespace lsq::detail {

struct BasisTraits {
  bool has_constant;
  bool differentiable;
  bool thread_safe;
};

template <class T, class B>
BasisTraits traits_of(const B& basis) {
  if constexpr (requires { basis.template traits<T>(); }) {
    return basis.template traits<T>();
  } else {
    return {has_constant<B>(), DifferentiableBasis<B, T>, is_thread_safe<B>};
  }
}

template <class B, class T>
void require_derivative(const BasisTraits& traits) {
  static_assert(DifferentiableBasis<B, T>,
                "lsq: this basis has no derivative. Give it `void derivative(lsq::ConstRows<T> x, "
                "Index predictor, lsq::Rows<T> out) const`, or give functions(...) its "
                ".with_derivatives(...).");
  if (!traits.differentiable) fail("the basis of this fit has no derivative");
}

}  // namespace lsq::detail
