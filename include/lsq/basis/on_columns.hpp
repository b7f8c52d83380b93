// A basis on some of the predictors.
#pragma once

#include "lsq/basis/no_intercept.hpp"

namespace lsq {

/// B, which sees the chosen columns of x as its predictors 0, 1, …. Count may be Eigen::Dynamic.
template <class B, int Count = Eigen::Dynamic>
class OnColumns {
 public:
  static constexpr bool has_constant = detail::has_constant<B>();

  OnColumns(std::span<const Index> columns, B basis)
      : columns_(Eigen::Map<const Columns>(columns.data(), std::ssize(columns))),
        basis_(std::move(basis)) {
    if (columns.empty()) detail::fail("on_columns needs at least one column");
    for (Index v = 0; v < count(); ++v) {
      if (columns_[v] < 0) detail::fail("on_columns names column ", columns_[v], ": count from 0");
      if (inner(columns_[v]) < v) detail::fail("on_columns names column ", columns_[v], " twice");
    }
  }

  [[nodiscard]] const B& basis() const { return basis_; }
  [[nodiscard]] std::span<const Index> columns() const {
    return {columns_.data(), static_cast<std::size_t>(count())};
  }

  [[nodiscard]] Index size(Index d) const {
    for (const Index column : columns_) {
      if (column < d) continue;
      detail::fail("on_columns names column ", column, ", but x has only columns 0 to ", d - 1);
    }
    return detail::checked_size(basis_, count());
  }
  [[nodiscard]] static constexpr int static_size(int /*d*/) {
    return detail::static_size<B>(Count);
  }

  [[nodiscard]] Index unit_sum(Index /*d*/) const { return detail::unit_sum(basis_, count()); }
  [[nodiscard]] Index constant_column(Index /*d*/) const {
    return detail::constant_column(basis_, count());
  }

  template <class T>
  requires Basis<B, T>
  void evaluate(ConstRows<T> x, Rows<T> out) const { fill<T>(detail::ValuesOf<T>{}, x, out); }

  template <class T>
  requires DifferentiableBasis<B, T>
  void derivative(ConstRows<T> x, Index predictor, Rows<T> out) const {
    differentiate<T>(detail::SlopesOf<T>{inner(predictor)}, x, out);
  }

  template <class T>
  requires Basis<B, T>
  void derivative(ConstRows<T> x, Index predictor, Index order, Rows<T> out) const {
    detail::require_order(order);
    if (order == 0) return evaluate<T>(x, out);
    differentiate<T>(detail::DerivativesOf<T>{inner(predictor), order}, x, out);
  }

  [[nodiscard]] detail::SplineColumns spline_columns(Index /*d*/) const {
    return detail::spline_columns(basis_, count());
  }

  [[nodiscard]] Index band() const requires BandedBasis<B> { return basis_.band(); }

  template <class T>
  requires BandedBasis<B, T>
  void evaluate_band(ConstRows<T> x, std::span<Index> first, Rows<T> out) const {
    for_each_choice<T>(x, out, [&](Index start, ConstRows<T> chosen, Rows<T> part) {
      const std::span<Index> firsts(first.data() + start, static_cast<std::size_t>(part.rows()));
      basis_.evaluate_band(chosen, firsts, part);
    });
  }

  void terms(Index /*d*/, std::span<Term> out) const {
    detail::describe_terms(basis_, count(), out);
    for (Term& term : out) {
      if (term.kind == Term::Kind::product) term.predictor = columns_[term.predictor];
    }
  }

  [[nodiscard]] std::vector<std::string> names(const std::vector<std::string>& predictors) const {
    std::vector<std::string> chosen;
    for (const Index column : columns_) chosen.push_back(predictors.begin()[column]);
    return detail::term_names(basis_, chosen);
  }

  template <class T>
  [[nodiscard]] detail::BasisTraits traits() const {
    return detail::traits_of<T>(basis_);
  }

 private:
  using Columns = Eigen::Matrix<Index, Count, 1>;

  [[nodiscard]] Index count() const { return columns_.size(); }

  /// Where a column of x stands among the chosen ones, or count().
  [[nodiscard]] Index inner(Index column) const {
    return std::find(columns_.data(), columns_.data() + count(), column) - columns_.data();
  }

  template <class T, class Ask>
  void fill(const Ask& ask, const ConstRows<T>& x, Rows<T>& out) const {
    for_each_choice<T>(x, out, [&](Index /*first*/, ConstRows<T> chosen, Rows<T> part) {
      ask(basis_, chosen, part);
    });
  }

  /// Along a predictor that B does not see, its derivatives are 0.
  template <class T, class Ask>
  void differentiate(const Ask& ask, const ConstRows<T>& x, Rows<T>& out) const {
    if (ask.predictor < count()) return fill<T>(ask, x, out);
    out.setZero();
  }

  template <class T, class Visit>
  void for_each_choice(const ConstRows<T>& x, Rows<T>& out, const Visit& visit) const {
    detail::for_each_chunk<T>(x.rows(), count(), [&](Index first, Rows<T> chosen) {
      for (Index v = 0; v < count(); ++v) {
        std::copy_n(x.col(columns_[v]).data() + first, chosen.rows(), chosen.col(v).data());
      }
      visit(first, chosen, out.middleRows(first, chosen.rows()));
    });
  }

  Columns columns_;
  B basis_;
};

/// A list in braces, `on_columns({0, 2}, linear())`, keeps a size that is fixed at compile time.
template <std::size_t Count, detail::SomeBasis B>
[[nodiscard]] OnColumns<B, int{Count}> on_columns(const Index (&columns)[Count], B basis) {
  return {columns, std::move(basis)};
}

template <detail::SomeBasis B>
[[nodiscard]] OnColumns<B> on_columns(std::span<const Index> columns, B basis) {
  return {columns, std::move(basis)};
}

}  // namespace lsq
