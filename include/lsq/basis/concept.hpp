// What a basis is, and the extras that one may offer.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "lsq/detail/checks.hpp"
#include "lsq/detail/input.hpp"

namespace lsq {

/// A block of rows to read, and one to fill. Both are column-major.
template <class T = double>
using ConstRows = Eigen::Ref<const Matrix<T>>;
template <class T = double>
using Rows = Eigen::Ref<Matrix<T>>;

/// The most columns that a basis may have. A fit keeps a few p×p matrices, 1 GiB each at this p.
inline constexpr Index max_columns = 8192;

/// `size(d)` is the number of columns for d predictors; `evaluate(x, out)` fills them for a block
/// of rows. T is double for float and double data.
template <class B, class T = double>
concept Basis = std::copy_constructible<B> &&
    requires(const B& basis, Index d, ConstRows<T> x, Rows<T> out) {
  { basis.size(d) } -> std::convertible_to<Index>;
  basis.evaluate(x, out);
};

/// `derivative(x, v, out)` fills the columns' derivatives with respect to predictor v.
template <class B, class T = double>
concept DifferentiableBasis = Basis<B, T> &&
    requires(const B& basis, ConstRows<T> x, Index predictor, Rows<T> out) {
  basis.derivative(x, predictor, out);
};

/// The highest order of a derivative. It bounds the recurrences and keeps their factors finite.
inline constexpr Index max_derivative_order = 64;

/// `derivative(x, v, order, out)` fills the derivatives of any order. A combinator or an AnyBasis
/// always has it, and tells at run time if a part does not.
template <class B, class T = double>
concept SmoothBasis = Basis<B, T> &&
    requires(const B& basis, ConstRows<T> x, Index predictor, Index order, Rows<T> out) {
  basis.derivative(x, predictor, order, out);
};

/// In each row only `band()` adjacent columns are not zero. `evaluate_band(x, first, out)` gives
/// the first of them for each row, and their values.
template <class B, class T = double>
concept BandedBasis = Basis<B, T> &&
    requires(const B& basis, ConstRows<T> x, std::span<Index> first, Rows<T> out) {
  { basis.band() } -> std::convertible_to<Index>;
  basis.evaluate_band(x, first, out);
};

/// A basis for data of these types.
template <class B, class... X>
concept BasisFor = Basis<B, detail::Working<detail::ScalarOf<X...>>>;

/// What a column is made of. Knowing the monomials, a fit can centre them without loss.
///
/// The parent of a product may be of any kind. So following the parents writes each column as
/// root × monomial, where the root is 1 or an `other` column, as in sin(t)·t². Centring the
/// monomial keeps the span if the basis also has the same root times each divisor: sin(t)·t and
/// sin(t).
struct Term {
  enum class Kind { other, constant, product };
  Kind kind = Kind::other;
  Index parent = -1;     ///< of a product: an earlier column, or −1 for the number 1
  Index predictor = -1;  ///< of a product: the column is parent × this predictor
};

namespace detail {

/// A macro, as static_assert takes only a literal.
#define LSQ_NO_BASIS                                                                \
  "lsq: this type is not a basis. Pass one such as lsq::polynomial(2), or give it " \
  "`Index size(Index d) const` and `void evaluate(lsq::ConstRows<T> x, "            \
  "lsq::Rows<T> out) const`, where T is double or, for such data, long double."

template <class B, class T>
constexpr void require_basis() {
  static_assert(Basis<B, T>, LSQ_NO_BASIS);
}

/// The number of columns, checked against the limits.
template <class B>
Index checked_size(const B& basis, Index d) {
  const auto size = static_cast<Index>(basis.size(d));
  if (size < 1) fail("the basis has no columns");
  if (size > max_columns) {
    fail("the basis has more than ", max_columns, " columns, which is the limit");
  }
  return size;
}

/// Extra `static constexpr int static_size(int d)`: the size where the type fixes it. Both d and
/// the result may be Eigen::Dynamic.
template <class B>
constexpr int static_size(int d) {
  if constexpr (requires { B::static_size(d); }) {
    return B::static_size(d);
  } else {
    return Eigen::Dynamic;
  }
}

/// Extra `terms(d, out)`: describes the columns. `out` has one default Term for each.
template <class B>
void describe_terms(const B& basis, Index d, std::span<Term> out) {
  std::fill(out.begin(), out.end(), Term{});
  if constexpr (requires { basis.terms(d, out); }) {
    basis.terms(d, out);
    for (Index j = 0; const Term& term : out) {
      if (term.kind == Term::Kind::product &&
          (term.predictor < 0 || term.predictor >= d || term.parent >= j)) {
        fail("term ", j, " of the basis names a parent or a predictor that is not there");
      }
      ++j;
    }
  }
}

/// Extra `unit_sum(d)`: the first so many columns sum to 1 in every row, as B-splines do.
/// It is 1 for a leading column of ones, and 0 where nothing is known.
template <class B>
Index unit_sum(const B& basis, Index d) {
  if constexpr (requires { basis.unit_sum(d); }) {
    return basis.unit_sum(d);
  } else {
    return 0;
  }
}

/// Whether the constant is in the span of B. A basis says so by having `unit_sum`; one made from
/// others, where the columns that sum to 1 need not stand first, by `has_constant`.
template <class B>
constexpr bool has_constant() {
  if constexpr (requires { B::has_constant; }) {
    return B::has_constant;
  } else {
    return requires(const B& basis) { basis.unit_sum(Index{}); };
  }
}

inline void require_order(Index order) {
  require_within("the order of a derivative", order, 0, max_derivative_order);
}

/// The columns' derivatives of some order with respect to a predictor. Order 0 gives the values.
template <class T = double, Basis<T> B>
void derivative_of(const B& basis, std::type_identity_t<ConstRows<T>> x, Index predictor,
                   Index order, std::type_identity_t<Rows<T>> out) {
  require_order(order);
  require_within("predictor", predictor, 0, x.cols() - 1);
  if (order == 0) {
    basis.evaluate(x, out);
    return;
  }
  if constexpr (DifferentiableBasis<B, T>) {
    if (order == 1) {
      basis.derivative(x, predictor, out);
      return;
    }
  }
  if constexpr (SmoothBasis<B, T>) {
    basis.derivative(x, predictor, order, out);
  } else {
    fail("the basis, or a part of it, has no derivative of order ", order,
         ". A type of your own needs `derivative(x, predictor, order, out)`; "
         "functions(...).with_derivatives(...) has only the first.");
  }
}

/// For each spline in a basis, the columns of its B-splines in their order.
using SplineColumns = std::vector<std::vector<Index>>;
/// In the place of a B-spline that `+` or `no_intercept` has dropped: its coefficient is 0.
inline constexpr Index dropped_spline = -1;

/// Extra `spline_columns(d)`: which columns are neighbours in a spline.
template <class B>
SplineColumns spline_columns(const B& basis, Index d) {
  if constexpr (requires { basis.spline_columns(d); }) {
    return basis.spline_columns(d);
  } else {
    return {};
  }
}

/// Extra `static constexpr bool thread_safe`: several threads may evaluate the basis at once.
template <class B>
inline constexpr bool is_thread_safe = requires {
  requires B::thread_safe;
};

/// Extra `names(predictors)`: a name for each column, made from those of the predictors.
template <class B>
std::vector<std::string> term_names(const B& basis, const std::vector<std::string>& predictors) {
  if constexpr (requires { basis.names(predictors); }) {
    return basis.names(predictors);
  } else {
    std::vector<std::string> names;
    const Index size = checked_size(basis, std::ssize(predictors));
    for (Index j = 0; j < size; ++j) names.push_back('h' + std::to_string(j));
    return names;
  }
}

/// The name of a column of ones.
inline constexpr const char* intercept_name = "(Intercept)";

}  // namespace detail

/// X: row i holds the basis functions at row i of x.
template <class B, Data X>
Matrix<detail::ScalarOf<X>> design_matrix(const B& basis, const X& x) {
  using Scalar = detail::ScalarOf<X>;
  using T = detail::Working<Scalar>;
  detail::require_basis<B, T>();
  const Matrix<T> points = detail::view<T>("x", detail::stored(x)).matrix();
  Matrix<T> design(points.rows(), detail::checked_size(basis, points.cols()));
  if constexpr (Basis<B, T>) {
    ConstRows<T> in(points);
    Rows<T> out(design);
    basis.evaluate(in, out);
  }
  if constexpr (std::same_as<Scalar, T>) {
    return design;
  } else {
    return design.template cast<Scalar>();
  }
}

}  // namespace lsq
