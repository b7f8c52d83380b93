// A basis without its constant.
#pragma once

#include "lsq/basis/combinator_support.hpp"

namespace lsq {
namespace detail {

/// The first of the columns that sum to 1. Without it, the constant is no longer in the span.
template <class B>
Index constant_column(const B& basis, Index d) {
  if constexpr (requires { basis.constant_column(d); }) {
    return basis.constant_column(d);
  } else {
    if (unit_sum(basis, d) < 1) fail("unit_sum of a basis must be at least 1, or be left out");
    return 0;
  }
}

}  // namespace detail

/// B without its column of ones. B-splines lose their first, as in R's `bs`.
template <class B>
class NoIntercept {
 public:
  explicit NoIntercept(B basis) : basis_(std::move(basis)) {
    static_assert(detail::has_constant<B>(),
                  "lsq: no_intercept() needs a basis that has a constant. If the first column of "
                  "your own basis is 1, give it `Index unit_sum(Index d) const { return 1; }`.");
    if (!detail::spans_constant(basis_)) {
      detail::fail("no_intercept() needs a basis that has a constant");
    }
  }

  [[nodiscard]] const B& basis() const { return basis_; }
  [[nodiscard]] Index dropped_column(Index d) const { return detail::constant_column(basis_, d); }

  [[nodiscard]] Index size(Index d) const { return detail::checked_size(basis_, d) - 1; }
  [[nodiscard]] static constexpr int static_size(int d) {
    const int size = detail::static_size<B>(d);
    return size == Eigen::Dynamic ? size : size - 1;
  }

  template <class T>
  requires Basis<B, T>
  void evaluate(ConstRows<T> x, Rows<T> out) const { fill<T>(detail::ValuesOf<T>{}, x, out); }

  template <class T>
  requires DifferentiableBasis<B, T>
  void derivative(ConstRows<T> x, Index predictor, Rows<T> out) const {
    fill<T>(detail::SlopesOf<T>{predictor}, x, out);
  }

  template <class T>
  requires Basis<B, T>
  void derivative(ConstRows<T> x, Index predictor, Index order, Rows<T> out) const {
    fill<T>(detail::DerivativesOf<T>{predictor, order}, x, out);
  }

  [[nodiscard]] detail::SplineColumns spline_columns(Index d) const {
    const Index dropped = dropped_column(d);
    detail::SplineColumns splines;
    detail::append_splines(splines, detail::spline_columns(basis_, d), [=](Index j) {
      if (j == dropped) return detail::dropped_spline;
      return j < dropped ? j : j - 1;
    });
    return splines;
  }

  void terms(Index d, std::span<Term> out) const {
    const Index dropped = dropped_column(d);
    detail::Terms all(std::ssize(out) + 1);
    detail::describe_terms(basis_, d, all);
    for (Index j = 0; Term & term : out) {
      term = all.data()[j < dropped ? j : j + 1];
      if (term.parent == dropped) term = {};
      if (term.parent > dropped) --term.parent;
      ++j;
    }
  }

  [[nodiscard]] std::vector<std::string> names(const std::vector<std::string>& predictors) const {
    std::vector<std::string> names = detail::term_names(basis_, predictors);
    names.erase(names.begin() + dropped_column(std::ssize(predictors)));
    return names;
  }

  template <class T>
  [[nodiscard]] detail::BasisTraits traits() const {
    detail::BasisTraits traits = detail::traits_of<T>(basis_);
    traits.has_constant = false;
    return traits;
  }

 private:
  template <class T, class Ask>
  void fill(const Ask& ask, const ConstRows<T>& x, Rows<T>& out) const {
    const Index before = dropped_column(x.cols()), after = out.cols() - before;
    detail::for_each_chunk<T>(x.rows(), out.cols() + 1, [&](Index first, Rows<T> all) {
      ask(basis_, x.middleRows(first, all.rows()), all);
      out.block(first, 0, all.rows(), before) = all.leftCols(before);
      out.block(first, before, all.rows(), after) = all.rightCols(after);
    });
  }

  B basis_;
};

template <detail::SomeBasis B>
[[nodiscard]] NoIntercept<B> no_intercept(B basis) {
  return NoIntercept<B>(std::move(basis));
}

}  // namespace lsq
