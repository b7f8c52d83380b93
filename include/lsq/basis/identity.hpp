// The basis for input that already is a design matrix.
#pragma once

#include "lsq/basis/concept.hpp"

namespace lsq {

/// x₁ … x_d.
struct Identity {
  static constexpr bool thread_safe = true;

  [[nodiscard]] static constexpr Index size(Index d) { return d; }
  [[nodiscard]] static constexpr int static_size(int d) { return d; }

  template <class T>
  static void evaluate(ConstRows<T> x, Rows<T> out) {
    for (Index j = 0; j < x.cols(); ++j) {
      std::copy_n(x.data() + j * x.outerStride(), x.rows(), out.data() + j * out.outerStride());
    }
  }

  template <class T>
  static void derivative(ConstRows<T> /*x*/, Index predictor, Rows<T> out) {
    for (Index j = 0; j < out.cols(); ++j) {
      std::fill_n(out.data() + j * out.outerStride(), out.rows(), T(j == predictor ? 1 : 0));
    }
  }

  template <class T>
  static void derivative(ConstRows<T> x, Index predictor, Index order, Rows<T> out) {
    detail::require_order(order);
    if (order == 0) evaluate<T>(x, out);
    if (order == 1) derivative<T>(x, predictor, out);
    if (order > 1) out.setZero();
  }

  static void terms(Index /*d*/, std::span<Term> out) {
    for (Index v = 0; Term & term : out) term = {Term::Kind::product, -1, v++};
  }

  [[nodiscard]] static std::vector<std::string> names(const std::vector<std::string>& predictors) {
    return predictors;
  }
};

[[nodiscard]] constexpr Identity identity() { return {}; }

}  // namespace lsq
