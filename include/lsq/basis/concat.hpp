// Two bases side by side.
#pragma once

#include "lsq/basis/any_basis.hpp"

namespace lsq {

/// All columns of A, then all of B.
template <class A, class B>
class Concat {
 public:
  static constexpr bool has_constant = detail::has_constant<A>() || detail::has_constant<B>();

  Concat(A a, B b) : a_(std::move(a)), b_(std::move(b)) {}

  [[nodiscard]] const A& first() const { return a_; }
  [[nodiscard]] const B& second() const { return b_; }

  /// B may be empty: a constant that has lost its intercept.
  [[nodiscard]] Index size(Index d) const {
    return split(d) + std::min(static_cast<Index>(b_.size(d)), max_columns);
  }
  [[nodiscard]] static constexpr int static_size(int d) {
    const int a = detail::static_size<A>(d), b = detail::static_size<B>(d);
    return a == Eigen::Dynamic || b == Eigen::Dynamic ? Eigen::Dynamic : a + b;
  }

  [[nodiscard]] Index unit_sum(Index d) const { return detail::unit_sum(a_, d); }
  [[nodiscard]] Index constant_column(Index d) const {
    return detail::spans_constant(a_) ? detail::constant_column(a_, d)
                                      : split(d) + detail::constant_column(b_, d);
  }

  template <class T>
  requires Basis<A, T> && Basis<B, T>
  void evaluate(ConstRows<T> x, Rows<T> out) const { fill<T>(detail::ValuesOf<T>{}, x, out); }

  template <class T>
  requires DifferentiableBasis<A, T> && DifferentiableBasis<B, T>
  void derivative(ConstRows<T> x, Index predictor, Rows<T> out) const {
    fill<T>(detail::SlopesOf<T>{predictor}, x, out);
  }

  template <class T>
  requires Basis<A, T> && Basis<B, T>
  void derivative(ConstRows<T> x, Index predictor, Index order, Rows<T> out) const {
    fill<T>(detail::DerivativesOf<T>{predictor, order}, x, out);
  }

  [[nodiscard]] detail::SplineColumns spline_columns(Index d) const {
    detail::SplineColumns splines = detail::spline_columns(a_, d);
    const Index offset = split(d);
    detail::append_splines(splines, detail::spline_columns(b_, d),
                           [=](Index j) { return offset + j; });
    return splines;
  }

  void terms(Index d, std::span<Term> out) const {
    const Index offset = split(d);
    const std::span<Term> second = out.subspan(static_cast<std::size_t>(offset));
    detail::describe_terms(a_, d, out.first(static_cast<std::size_t>(offset)));
    detail::describe_terms(b_, d, second);
    for (Term& term : second) {
      if (term.parent >= 0) term.parent += offset;
    }
  }

  [[nodiscard]] std::vector<std::string> names(const std::vector<std::string>& predictors) const {
    std::vector<std::string> names = detail::term_names(a_, predictors);
    for (std::string& name : detail::term_names(b_, predictors)) names.push_back(std::move(name));
    return names;
  }

  template <class T>
  [[nodiscard]] detail::BasisTraits traits() const {
    return detail::joint_traits<T>(a_, b_,
                                   detail::spans_constant(a_) || detail::spans_constant(b_));
  }

 private:
  [[nodiscard]] Index split(Index d) const { return detail::checked_size(a_, d); }

  template <class T, class Ask>
  void fill(const Ask& ask, const ConstRows<T>& x, Rows<T>& out) const {
    const Index offset = split(x.cols());
    ask(a_, x, out.leftCols(offset));
    ask(b_, x, out.rightCols(out.cols() - offset));
  }

  A a_;
  B b_;
};

namespace detail {

/// B as it stands beside A: where both have the constant, B loses it.
template <class A, class B>
using Beside = std::conditional_t<
    !has_constant<A>() || !has_constant<B>(), B,
    std::conditional_t<holds_any_basis<A> || holds_any_basis<B>, AnyBasis, NoIntercept<B>>>;

}  // namespace detail

/// The columns of a and then those of b, with the constant once.
template <detail::SomeBasis A, detail::SomeBasis B>
[[nodiscard]] Concat<A, detail::Beside<A, B>> concat(A a, B b) {
  using Second = detail::Beside<A, B>;
  if constexpr (std::same_as<Second, AnyBasis> && detail::has_constant<B>()) {
    if (detail::spans_constant(a) && detail::spans_constant(b)) {
      return {std::move(a), no_intercept(std::move(b))};
    }
  }
  return {std::move(a), Second(std::move(b))};
}

template <detail::SomeBasis A, detail::SomeBasis B>
[[nodiscard]] Concat<A, detail::Beside<A, B>> operator+(const A& a, const B& b) {
  return concat(a, b);
}

}  // namespace lsq
