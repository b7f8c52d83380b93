// Monomials up to a total degree, in any number of predictors.
#pragma once

#include "lsq/basis/concept.hpp"

namespace lsq {
namespace detail {

/// C(d + g, g), or some number above max_columns if that is more.
constexpr Index monomial_count(Index degree, Index d) {
  const Index larger = std::max(degree, d), smaller = std::min(degree, d);
  if (smaller > 0 && larger > max_columns) return max_columns + 1;
  Index count = 1;
  for (Index i = 1; i <= smaller && count <= max_columns; ++i) count = count * (larger + i) / i;
  return count;
}

/// Calls visit(column, parent, v) for each monomial but 1, in order: column = parent × x_v.
/// Those of one degree are, for each v in turn, x_v times the monomials of the degree before that
/// hold no earlier predictor, and these stand last among their degree.
template <class Visit>
void for_each_monomial(Index degree, Index d, const Visit& visit) {
  Index column = 1;
  for (Index g = 1; g <= degree; ++g) {
    const Index end = column;
    for (Index v = 0; v < d; ++v) {
      const Index parents = monomial_count(g - 1, d - v - 1);
      for (Index parent = end - parents; parent < end; ++parent) visit(column++, parent, v);
    }
  }
}

/// Entry (v, j) is the power of predictor v in monomial j.
inline Matrix<int> monomial_powers(Index degree, Index d) {
  Matrix<int> powers(d, monomial_count(degree, d));
  std::fill_n(powers.data(), d, 0);
  for_each_monomial(degree, d, [&](Index j, Index parent, Index v) {
    std::copy_n(&powers(0, parent), d, &powers(0, j));
    ++powers(v, j);
  });
  return powers;
}

}  // namespace detail

/// 1, x₁, x₂, x₁², x₁x₂, x₂², …. A degree given as the template argument fixes the size of a fit.
template <int Degree = Eigen::Dynamic>
class Polynomial {
 public:
  static constexpr bool thread_safe = true;

  constexpr Polynomial() requires(Degree >= 0) = default;
  explicit Polynomial(Index degree) requires(Degree == Eigen::Dynamic) : degree_(degree) {
    if (degree < 0) detail::fail("the degree of a polynomial is ", degree, ", which is negative");
  }

  [[nodiscard]] constexpr Index degree() const { return degree_; }
  [[nodiscard]] constexpr Index size(Index d) const { return detail::monomial_count(degree_, d); }
  [[nodiscard]] static constexpr Index unit_sum(Index /*d*/) { return 1; }
  [[nodiscard]] static constexpr int static_size(int d) {
    if (Degree == Eigen::Dynamic || d == Eigen::Dynamic) return Eigen::Dynamic;
    return static_cast<int>(detail::monomial_count(Degree, d));
  }

  template <class T>
  void evaluate(ConstRows<T> x, Rows<T> out) const {
    out.col(0).setOnes();
    detail::for_each_monomial(degree_, x.cols(), [&](Index j, Index parent, Index v) {
      out.col(j) = out.col(parent).cwiseProduct(x.col(v));
    });
  }

  template <class T>
  void derivative(ConstRows<T> x, Index predictor, Rows<T> out) const {
    derivative<T>(x, predictor, 1, out);
  }

  /// By the product rule: Dᵏ(parent·x_v) = Dᵏparent·x_v + k·Dᵏ⁻¹parent·Dx_v.
  template <class T>
  void derivative(ConstRows<T> x, Index predictor, Index order, Rows<T> out) const {
    detail::require_order(order);
    evaluate<T>(x, out);
    for (Index k = 1; k <= order; ++k) {
      const Matrix<T> lower = out;
      out.col(0).setZero();
      detail::for_each_monomial(degree_, x.cols(), [&](Index j, Index parent, Index v) {
        out.col(j) = out.col(parent).cwiseProduct(x.col(v));
        if (v == predictor) out.col(j) += static_cast<T>(k) * lower.col(parent);
      });
    }
  }

  void terms(Index d, std::span<Term> out) const {
    Term* term = out.data();
    term[0].kind = Term::Kind::constant;
    detail::for_each_monomial(degree_, d, [&](Index j, Index parent, Index v) {
      term[j] = {Term::Kind::product, parent == 0 ? -1 : parent, v};
    });
  }

  [[nodiscard]] std::vector<std::string> names(const std::vector<std::string>& predictors) const {
    const Matrix<int> powers = detail::monomial_powers(degree_, std::ssize(predictors));
    std::vector<std::string> names{detail::intercept_name};
    for (Index j = 1; j < powers.cols(); ++j) {
      std::string& name = names.emplace_back();
      const int* power = &powers(0, j);
      for (const std::string& predictor : predictors) {
        if (*power > 0) name += name.empty() ? predictor : '*' + predictor;
        if (*power > 1) name += '^' + std::to_string(*power);
        ++power;
      }
    }
    return names;
  }

 private:
  std::conditional_t<Degree == Eigen::Dynamic, Index, std::integral_constant<Index, Degree>>
      degree_{};
};

[[nodiscard]] inline Polynomial<> polynomial(Index degree) { return Polynomial<>(degree); }

template <int Degree>
requires(Degree >= 0) [[nodiscard]] constexpr Polynomial<Degree> polynomial() { return {}; }

/// 1, x₁ … x_d.
[[nodiscard]] constexpr Polynomial<1> linear() { return {}; }

namespace detail {

template <class B>
inline constexpr bool is_polynomial = false;
template <int Degree>
inline constexpr bool is_polynomial<Polynomial<Degree>> = true;

}  // namespace detail
}  // namespace lsq
