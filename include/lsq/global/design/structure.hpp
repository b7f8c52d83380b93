// The working columns in which a fit is computed, and how they stand for the user's columns.
//
// Column 0 is ones, whether or not the basis has it. Then come the other columns of the basis, and
// then the responses. Each is a product of powers of *variables*, which a Standardization centres
// and scales. A monomial whose divisors all stand before it is made from the predictors, so that
// centring changes no span. Any other column, and each response, is a variable of its own. Such a
// column may be the *root* of monomials, as sin t is of t·sin t and t²·sin t.
#pragma once

#include "lsq/basis/erased.hpp"

namespace lsq {

/// The highest power in a polynomial fit. Not far above it, the coefficients overflow.
inline constexpr Index max_fit_degree = 256;

namespace detail {

/// An Index in a table that each fit keeps.
using ShortIndex = std::int32_t;

constexpr ShortIndex shortened(Index index) { return static_cast<ShortIndex>(index); }

/// Says that a column holds a power of a variable.
struct MonomialFactor {
  ShortIndex column;
  ShortIndex variable;
  ShortIndex power;
  ShortIndex lower;      ///< the column with one power less
  ShortIndex next = -1;  ///< the variable's next factor
};

struct Variable {
  ShortIndex source = -1;   ///< the column of the basis that it is, if any
  std::int16_t degree = 0;  ///< its highest power; 0 for a predictor in no monomial
  bool pinned = false;      ///< a root that keeps its origin: the basis lacks its monomials alone
  ShortIndex first = -1;    ///< its factors, by rising column
  ShortIndex last = -1;
};

/// Room for the tables of a structure of degree 1.
template <std::size_t Predictors>
struct LinearStructureRoom {
  alignas(Variable) std::byte variables[(Predictors + 1) * sizeof(Variable)];
  alignas(MonomialFactor) std::byte factors[(Predictors + 1) * sizeof(MonomialFactor)];
  ShortIndex start[Predictors + 3];
};

/// Variables are numbered: predictors, columns that are no monomials, responses.
struct DesignStructure {
  Index predictors = 0;
  Index coefficients = 0;        ///< p
  Index responses = 0;           ///< k
  Index implicit_intercept = 0;  ///< 1 if the ones are not the user's first column, else 0
  Index unit_sum = 0;            ///< so many of the user's first columns sum to 1
  Index band = 0;                ///< of a banded basis, whose columns have no variables; else 0
  Index degree = 1;              ///< the highest total degree of a column
  bool spans_ones = false;  ///< whether some combination of the columns is 1, as the basis says
  Scratch<Variable> variables;
  Scratch<MonomialFactor> factors;
  Scratch<ShortIndex> start;  ///< column j has the factors start[j] … start[j + 1] − 1

  DesignStructure() = default;

  /// For k responses.
  LSQ_NOINLINE DesignStructure(const BasisStructure& basis, Index k)
      : predictors(basis.predictors),
        coefficients(basis.size()),
        responses(k),
        unit_sum(basis.unit_sum),
        band(unit_sum == coefficients ? basis.band : 0),
        spans_ones(basis.has_constant) {
    implicit_intercept = basis.terms[0].kind == Term::Kind::constant && band == 0 ? 0 : 1;
    start.assign_zeros(columns() + k + 1);
    variables.reserve(predictors + k);  // what most bases need
    factors.reserve(columns() + k);
    variables.assign(predictors, {});
    for (Index j = 1; j < columns() + k; ++j) {
      const Index source = j < columns() ? j - implicit_intercept : -1;
      if (source < 0 || (band == 0 && !add_monomial(j, basis.terms[source]))) {
        variables.push_back({shortened(source)});
        add(j, variables.size() - 1, 1, 0);
      }
      start[j + 1] = shortened(factors.size());
    }
    if (degree > max_fit_degree) {
      fail("a polynomial fit has degree ", degree, ", but the limit is ", max_fit_degree,
           ". Use chebyshev() or bspline().");
    }
  }

  /// Makes an empty structure that of `linear()` if it `has_ones`, or else of `identity()`, for one
  /// response. It refers to the room.
  template <std::size_t Most>
  void make_linear(Index d, bool has_ones, LinearStructureRoom<Most>& room) {
    unit_sum = has_ones ? 1 : 0, implicit_intercept = 1 - unit_sum, spans_ones = has_ones;
    predictors = predictors_used_ = d, coefficients = d + unit_sum, responses = 1;
    variables.borrow(reinterpret_cast<Variable*>(room.variables), d + 1);
    factors.borrow(reinterpret_cast<MonomialFactor*>(room.factors), d + 1);
    start.borrow(room.start, d + 3);
    start[0] = start[1] = 0;
    for (ShortIndex v = 0; v <= d; ++v) {
      variables[v] = {-1, 1, false, v, v};
      factors[v] = {v + 1, v, 1, 0};
      start[v + 2] = v + 1;
    }
  }

  /// m: the working columns before the responses.
  [[nodiscard]] Index columns() const { return coefficients + implicit_intercept; }
  [[nodiscard]] Index response_variable(Index r) const { return variables.size() - responses + r; }

  /// Whether the basis itself has to be called, and the columns that such a call fills.
  [[nodiscard]] bool evaluates() const {
    return band > 0 || variables.size() > predictors + responses;
  }
  [[nodiscard]] Index basis_outputs() const {
    return band > 0 ? band : evaluates() ? coefficients : 0;
  }

  /// Whether a NaN in any predictor is sure to show in a working column.
  [[nodiscard]] bool shows_all_predictors() const {
    return predictors_used_ == predictors && !evaluates();
  }

  /// Whether the columns are 1 and monomials, and whether they are 1, x, x², … of one predictor.
  [[nodiscard]] bool is_polynomial() const { return implicit_intercept == 0 && !evaluates(); }
  [[nodiscard]] bool is_series() const {
    return predictors == 1 && is_polynomial() && variables[0].degree == coefficients - 1;
  }

  /// The factor of a variable in a column, or null.
  [[nodiscard]] const MonomialFactor* find(Index column, Index variable) const {
    for (Index f = start[column]; f < start[column + 1]; ++f) {
      if (factors[f].variable == variable) return &factors[f];
    }
    return nullptr;
  }

  /// Whether column j is a root, or a root times a monomial.
  [[nodiscard]] bool has_root(Index j) const {
    return start[j + 1] > start[j] && factors[start[j + 1] - 1].variable >= predictors;
  }

  /// Whether centring the variable brings in the ones, which takes an intercept.
  [[nodiscard]] bool needs_intercept(Index v) const { return product(0, v) >= 0; }

  /// Whether the variable times each column before `factor.lower` stands before `factor.column`.
  /// If so, a relation that gives the lower column from earlier ones also gives the higher.
  [[nodiscard]] bool inherits_dependence(const MonomialFactor& factor) const {
    if (factor.variable >= predictors) return false;
    Index multiples = 0;
    for (Index f = variables[factor.variable].first; factors[f].column < factor.column;
         f = factors[f].next) {
      multiples += factors[f].lower < factor.lower ? 1 : 0;
    }
    return multiples == factor.lower;
  }

  /// A hash, below 2⁶², that tells structures apart.
  [[nodiscard]] std::int64_t signature() const {
    std::uint64_t hash = 0;
    const auto mix = [&hash](std::initializer_list<Index> numbers) {
      constexpr std::uint64_t fnv_prime = 0x100000001b3;
      for (const Index n : numbers) hash = (hash ^ static_cast<std::uint64_t>(n)) * fnv_prime;
    };
    mix({predictors, coefficients, responses, implicit_intercept, unit_sum, band});
    for (const MonomialFactor& f : factors) mix({f.column, f.variable, f.power, f.lower});
    return static_cast<std::int64_t>(hash & (~std::uint64_t{0} >> 2U));
  }

  void for_each_field(auto& visit) {
    visit(predictors, coefficients, responses, implicit_intercept, unit_sum, band, degree,
          spans_ones, variables, factors, start, predictors_used_);
  }

 private:
  /// Adds the factors of column j = parent × x_v, if all its divisors stand before it. A root
  /// comes last among them.
  bool add_monomial(Index j, const Term& term) {
    if (term.kind != Term::Kind::product) return false;
    const Index v = term.predictor, parent = term.parent < 0 ? 0 : term.parent + implicit_intercept;
    for (Index f = start[parent]; f < start[parent + 1]; ++f) {
      if (factors[f].variable < predictors && product(factors[f].lower, v) < 0) return false;
    }
    const MonomialFactor* held = find(parent, v);
    Index total = held != nullptr ? held->power + 1 : 1;
    add(j, v, total, parent);
    for (Index f = start[parent]; f < start[parent + 1]; ++f) {
      const MonomialFactor other = factors[f];
      if (other.variable == v) continue;
      const bool pinned = other.variable >= predictors && variables[other.variable].pinned;
      const Index lower = pinned ? -1 : product(other.lower, v);
      if (lower < 0) variables[other.variable].pinned = true;
      add(j, other.variable, other.power, std::max<Index>(lower, 0));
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

  void add(Index column, Index v, Index power, Index lower) {
    Variable& variable = variables[v];
    if (variable.last < 0 && v < predictors) ++predictors_used_;
    (variable.last < 0 ? variable.first : factors[variable.last].next) = shortened(factors.size());
    variable.last = shortened(factors.size());
    variable.degree = std::max(variable.degree, static_cast<std::int16_t>(power));
    factors.push_back({shortened(column), shortened(v), shortened(power), shortened(lower)});
  }

  Index predictors_used_ = 0;
};

}  // namespace detail
}  // namespace lsq
