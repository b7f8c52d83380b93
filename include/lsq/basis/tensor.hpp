// The products of two bases.
#pragma once

#include "lsq/basis/no_intercept.hpp"

namespace lsq {

/// a₀b₀, a₀b₁, …, a₁b₀, a₁b₁, …. Both see the whole row; `on_columns` gives each its predictors.
template <class A, class B>
class Tensor {
 public:
  static constexpr bool has_constant = detail::has_constant<A>() && detail::has_constant<B>();

  Tensor(A a, B b) : a_(std::move(a)), b_(std::move(b)) {}

  [[nodiscard]] const A& first() const { return a_; }
  [[nodiscard]] const B& second() const { return b_; }

  [[nodiscard]] Index size(Index d) const { return size_a(d) * size_b(d); }
  [[nodiscard]] static constexpr int static_size(int d) {
    const int a = detail::static_size<A>(d), b = detail::static_size<B>(d);
    return a == Eigen::Dynamic || b == Eigen::Dynamic ? Eigen::Dynamic : a * b;
  }

  /// The products of the two unit sums sum to 1, but do not always stand together.
  [[nodiscard]] Index unit_sum(Index d) const {
    const Index a = detail::unit_sum(a_, d), b = detail::unit_sum(b_, d);
    return a == 1 || b == size_b(d) ? a * b : 0;
  }
  [[nodiscard]] Index constant_column(Index d) const {
    return detail::constant_column(a_, d) * size_b(d) + detail::constant_column(b_, d);
  }

  template <class T>
  requires Basis<A, T> && Basis<B, T>
  void evaluate(ConstRows<T> x, Rows<T> out) const {
    products<T>(detail::ValuesOf<T>{}, detail::ValuesOf<T>{}, overwrite, x, out);
  }

  /// (ab)′ = a′b + ab′.
  template <class T>
  requires DifferentiableBasis<A, T> && DifferentiableBasis<B, T>
  void derivative(ConstRows<T> x, Index predictor, Rows<T> out) const {
    products<T>(detail::SlopesOf<T>{predictor}, detail::ValuesOf<T>{}, overwrite, x, out);
    products<T>(detail::ValuesOf<T>{}, detail::SlopesOf<T>{predictor}, 1, x, out);
  }

  /// Leibniz's rule: Dⁿ(ab) = Σ C(n, k)·Dᵏa·Dⁿ⁻ᵏb.
  template <class T>
  requires Basis<A, T> && Basis<B, T>
  void derivative(ConstRows<T> x, Index predictor, Index order, Rows<T> out) const {
    detail::require_order(order);
    using Ask = detail::DerivativesOf<T>;
    out.setZero();
    T binomial = 1;
    for (Index k = 0; k <= order; ++k) {
      products<T>(Ask{predictor, k}, Ask{predictor, order - k}, binomial, x, out);
      binomial = binomial * static_cast<T>(order - k) / static_cast<T>(k + 1);
    }
  }

  /// A spline of one factor stands once for each column of the other.
  [[nodiscard]] detail::SplineColumns spline_columns(Index d) const {
    const Index na = size_a(d), nb = size_b(d);
    const detail::SplineColumns in_a = detail::spline_columns(a_, d),
                                in_b = detail::spline_columns(b_, d);
    detail::SplineColumns splines;
    for (Index j = 0; j < nb; ++j) {
      detail::append_splines(splines, in_a, [=](Index i) { return i * nb + j; });
    }
    for (Index i = 0; i < na; ++i) {
      detail::append_splines(splines, in_b, [=](Index j) { return i * nb + j; });
    }
    return splines;
  }

  /// Where a factor is parent × predictor, so is the column, if its parent stands before it.
  void terms(Index d, std::span<Term> out) const {
    const Index na = size_a(d), nb = size_b(d);
    detail::Terms terms_a(na), terms_b(nb);
    detail::describe_terms(a_, d, terms_a);
    detail::describe_terms(b_, d, terms_b);
    const Index one_a = ones(terms_a), one_b = ones(terms_b);
    const auto product = [&](Index i, Index j, Index predictor) -> Term {
      if (i == one_a && j == one_b) return {Term::Kind::product, -1, predictor};
      if (i < 0 || j < 0) return {};
      return {Term::Kind::product, i * nb + j, predictor};
    };
    for (Index column = 0; Term & term : out) {
      const Index i = column / nb, j = column % nb;
      const Term a = terms_a.data()[i], b = terms_b.data()[j];
      if (a.kind == Term::Kind::constant && b.kind == Term::Kind::constant) term = a;
      if (b.kind == Term::Kind::product) {
        term = product(i, b.parent < 0 ? one_b : b.parent, b.predictor);
      }
      if (a.kind == Term::Kind::product && term.kind == Term::Kind::other) {
        term = product(a.parent < 0 ? one_a : a.parent, j, a.predictor);
      }
      if (term.parent >= column) term = {};
      ++column;
    }
  }

  [[nodiscard]] std::vector<std::string> names(const std::vector<std::string>& predictors) const {
    const std::vector<std::string> names_b = detail::term_names(b_, predictors);
    std::vector<std::string> names;
    for (const std::string& a : detail::term_names(a_, predictors)) {
      for (const std::string& b : names_b) {
        std::string& name = names.emplace_back(a == detail::intercept_name ? b : a);
        if (a != detail::intercept_name && b != detail::intercept_name) name += '*' + b;
      }
    }
    return names;
  }

  template <class T>
  [[nodiscard]] detail::BasisTraits traits() const {
    return detail::joint_traits<T>(a_, b_,
                                   detail::spans_constant(a_) && detail::spans_constant(b_));
  }

 private:
  static constexpr int overwrite = 0;

  [[nodiscard]] Index size_a(Index d) const { return detail::checked_size(a_, d); }
  [[nodiscard]] Index size_b(Index d) const { return detail::checked_size(b_, d); }

  /// The column of ones, or −1.
  static Index ones(std::span<const Term> terms) {
    const auto found = std::find_if(terms.begin(), terms.end(),
                                    [](const Term& t) { return t.kind == Term::Kind::constant; });
    return found == terms.end() ? -1 : found - terms.begin();
  }

  /// Adds `times` each product to `out`, or for `overwrite` stores it there.
  template <class T, class AskA, class AskB>
  void products(const AskA& ask_a, const AskB& ask_b, T times, const ConstRows<T>& x,
                Rows<T>& out) const {
    const Index na = size_a(x.cols()), nb = size_b(x.cols());
    detail::for_each_chunk<T>(x.rows(), na + nb, [&](Index start, Rows<T> both) {
      const Index rows = both.rows();
      ask_a(a_, x.middleRows(start, rows), both.leftCols(na));
      ask_b(b_, x.middleRows(start, rows), both.rightCols(nb));
      for (Index column = 0; column < out.cols(); ++column) {
        const auto product = both.col(column / nb).cwiseProduct(both.col(na + column % nb));
        auto target = out.col(column).segment(start, rows);
        if (times == overwrite) {
          target = product;
        } else {
          target += times * product;
        }
      }
    });
  }

  A a_;
  B b_;
};

template <detail::SomeBasis A, detail::SomeBasis B>
[[nodiscard]] Tensor<A, B> tensor(A a, B b) {
  return {std::move(a), std::move(b)};
}

}  // namespace lsq
