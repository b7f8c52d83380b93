// The working columns in which a fit is computed, and how they stand for the user's columns.
//
// Column 0 is ones, whether or not the basis has it. Then come the other columns of the basis, and
// then the responses. Each is a product of powers of *variables*, which a Frame centres and scales.
// A monomial whose divisors all stand before it is made from the predictors, so that centring
// changes no span. Any other column, and each response, is a variable of its own.
#pragma once

#include "lsq/basis/concept.hpp"
#include "lsq/detail/buffer.hpp"

namespace lsq {

/// The highest power in a polynomial fit. Not far above it, the coefficients overflow.
inline constexpr Index max_fit_degree = 256;

namespace detail {

/// Says that a column holds a power of a variable.
struct MonomialFactor {
  Index column;
  Index variable;
  Index power;
  Index lower;      ///< the column with one power less
  Index next = -1;  ///< the variable's next factor
};

struct Variable {
  Index source = -1;  ///< the column of the basis that it is, if any
  Index degree = 0;   ///< its highest power; 0 for a predictor in no monomial
  Index first = -1;   ///< its factors, by rising column
  Index last = -1;
};

/// Variables are numbered: predictors, columns that are no monomials, responses.
template <int Size>
struct DesignStructure {
  Index predictors = 0;
  Index coefficients = 0;        ///< p
  Index responses = 0;           ///< k
  Index implicit_intercept = 0;  ///< 1 if the ones are not the user's first column, else 0
  Index unit_sum = 0;            ///< so many of the user's first columns sum to 1
  bool spans_ones = false;  ///< whether some combination of the columns is 1, as the basis says
  Index band = 0;           ///< of a banded basis, whose columns have no variables; else 0
  Index degree = 1;         ///< the highest total degree of a column
  Buffer<Variable, 2 * Size> variables;
  Buffer<MonomialFactor, 3 * Size> factors;
  Buffer<Index, Size + 1> start;  ///< column j has the factors start[j] … start[j + 1] − 1

  /// Fills in a new layout, for d predictors and k responses.
  template <class B>
  void describe(const B& basis, Index d, Index k, Index band_width) {
    predictors = d, coefficients = checked_size(basis, d), responses = k;
    unit_sum = std::min(detail::unit_sum(basis, d), coefficients);
    spans_ones = has_constant<B>();
    band = unit_sum == coefficients ? band_width : 0;
    Buffer<Term, Size> terms(coefficients);
    describe_terms(basis, d, terms);
    arrange(terms.data());
  }

  /// m: the working columns before the responses.
  [[nodiscard]] Index columns() const { return coefficients + implicit_intercept; }
  [[nodiscard]] Index response_variable(Index r) const { return variables.size() - responses + r; }

  /// Whether the basis itself has to be called.
  [[nodiscard]] bool evaluates() const {
    return band > 0 || variables.size() > predictors + responses;
  }

  /// Whether a NaN in any predictor is sure to show in a working column.
  [[nodiscard]] bool shows_all_predictors() const {
    return predictors_used_ == predictors && !evaluates();
  }

  /// Whether the columns are 1, x, x², … of the only predictor.
  [[nodiscard]] bool is_series() const {
    return predictors == 1 && implicit_intercept == 0 && variables[0].degree == coefficients - 1 &&
           !evaluates();
  }

  /// The factor of a variable in a column, or null.
  [[nodiscard]] const MonomialFactor* find(Index column, Index variable) const {
    for (Index f = start[column]; f < start[column + 1]; ++f) {
      if (factors[f].variable == variable) return &factors[f];
    }
    return nullptr;
  }

 private:
  LSQ_NOINLINE void arrange(const Term* terms) {
    implicit_intercept = terms[0].kind == Term::Kind::constant && band == 0 ? 0 : 1;
    variables.resize(predictors);
    for (Variable& variable : variables) variable = {};
    start.assign_zeros(columns() + responses + 1);
    for (Index j = 1; j < columns() + responses; ++j) {
      const bool response = j >= columns();
      if (response || (band == 0 && !add_monomial(j, terms[j - implicit_intercept]))) {
        variables.push_back({response ? -1 : j - implicit_intercept});
        add({j, variables.size() - 1, 1, 0});
      }
      start[j + 1] = factors.size();
    }
    if (degree > max_fit_degree) {
      fail("a polynomial fit has degree ", degree, ", but the limit is ", max_fit_degree,
           ". Use chebyshev() or bspline().");
    }
  }

  /// Adds the factors of column j = parent × x_v, if all its divisors stand before it.
  bool add_monomial(Index j, const Term& term) {
    if (term.kind != Term::Kind::product) return false;
    const Index v = term.predictor, parent = term.parent < 0 ? 0 : term.parent + implicit_intercept;
    if (v < 0 || v >= predictors || parent >= j) {
      fail("term ", j - implicit_intercept,
           " of the basis names a parent or a predictor that is not there");
    }
    for (Index f = start[parent]; f < start[parent + 1]; ++f) {
      if (factors[f].variable >= predictors || product(factors[f].lower, v) < 0) return false;
    }
    const MonomialFactor* held = find(parent, v);
    Index total = held != nullptr ? held->power + 1 : 1;
    add({j, v, total, parent});
    for (Index f = start[parent]; f < start[parent + 1]; ++f) {
      const MonomialFactor other = factors[f];
      if (other.variable == v) continue;
      add({j, other.variable, other.power, product(other.lower, v)});
      total += other.power;
    }
    degree = std::max(degree, total);
    return true;
  }

  /// The column that is `column` × variable v, or −1.
  [[nodiscard]] Index product(Index column, Index v) const {
    Index f = variables[v].first;
    while (f >= 0 && factors[f].lower != column) f = factors[f].next;
    return f < 0 ? -1 : factors[f].column;
  }

  void add(const MonomialFactor& factor) {
    Variable& variable = variables[factor.variable];
    if (variable.last < 0 && factor.variable < predictors) ++predictors_used_;
    (variable.last < 0 ? variable.first : factors[variable.last].next) = factors.size();
    variable.last = factors.size();
    variable.degree = std::max(variable.degree, factor.power);
    factors.push_back(factor);
  }

  Index predictors_used_ = 0;
};

}  // namespace detail
}  // namespace lsq
