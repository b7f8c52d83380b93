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

template <class B>
bool spans_constant(const B& basis) {
  return traits_of<double>(basis).has_constant;
}

/// Of a basis that is made from two others.
template <class T, class A, class B>
BasisTraits joint_traits(const A& a, const B& b, bool has_constant) {
  const BasisTraits first = traits_of<T>(a), second = traits_of<T>(b);
  return {has_constant, first.differentiable && second.differentiable,
          first.thread_safe && second.thread_safe};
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
