// The row r that turns ŵ into a result rᵀŵ, in the monomials about an expansion centre.
#pragma once

#include "lsq/local/problem/problem.hpp"

namespace lsq::detail::local {

template <class T>
struct TargetRows {
  using Target = Request::Target;

  const LocalPolynomial<T>& model;
  const Request& request;
  const Columns<T>& queries;

  /// Writes r for a group of queries: a row of `out` for each, and a column for each monomial.
  template <class N>
  void write(const ExpansionCentre<T>& centre, Group group, Index target, MatrixView<N> out) const {
    const bool of_query = request.target != Target::coefficients;
    for (Index j = 0; j < model.monomials.size(); ++j) {
      N* to = out.col(j);
      const auto [parent, f, degree] = model.monomials[j];
      if (model.polynomial && request.target == Target::value && j > 0) {
        const T* z = queries.col(model.features[f].column);
        const N* factor = out.col(parent);
        for (const Index q : group) *to++ = *factor++ * centre.template offset<N>(f, z[q]);
      } else if (of_query && (j > 0 || !model.polynomial)) {
        for (const Index q : group) *to++ = entry<N>(centre, q, target, j);
      } else {
        std::fill_n(to, group.size(), entry<N>(centre, group.front(), target, j));
      }
    }
  }

  /// The entry for the constant: how often the centre of y is to be added to the result.
  [[nodiscard]] T constant_share(Index q, Index target) const {
    if (model.constant < 0) return 0;
    if (model.polynomial) return request.target != Target::derivative && target == 0 ? 1 : 0;
    return design_entry(q, target, model.predictors + model.constant) / model.constant_value;
  }

  /// The size of a result, per spread of y, that its error is measured against. For a slope that is
  /// 1/√(radius·range), and each further order divides it by the radius. Where it is 0, the size of
  /// r serves.
  [[nodiscard]] T unit(const ExpansionCentre<T>& centre) const {
    if (request.target == Target::value) return 1;
    for (Index f = 0; f < model.features.size() && request.target == Target::derivative; ++f) {
      const Feature<T>& feature = model.features[f];
      if (feature.column == request.predictor) {
        return std::pow(centre[f].scale, T(request.order) - T(0.5)) / std::sqrt(feature.range);
      }
    }
    return 0;
  }

 private:
  /// A query's record holds its target row, unless the target is a coefficient.
  [[nodiscard]] T design_entry(Index q, Index target, Index column) const {
    if (request.target != Target::coefficients) return queries(q, column);
    return model.centring.share(target, column - model.predictors);
  }

  template <class N>
  [[nodiscard]] N entry(const ExpansionCentre<T>& centre, Index q, Index target, Index j) const {
    const Monomials& monomials = model.monomials;
    if (j == 0) return N(constant_share(q, target));
    if (!model.polynomial) {
      const Index f = monomials[j].feature;
      const N z = design_entry(q, target, model.features[f].column);
      return (z - N(centre[f].origin) * N(constant_share(q, target))) * N(centre[f].scale);
    }
    // The derivative of monomial j at the query, or its Taylor coefficient about 0.
    const bool slope = request.target == Target::derivative;
    N holds(slope ? 0 : 1), product(1);
    for (Index f = 0; f < model.features.size(); ++f) {
      const Index column = model.features[f].column, power = monomials.power(j, f);
      const Index order =
          slope ? Index{column == request.predictor} * request.order : monomials.power(target, f);
      if (order > power) return N(0);
      if (order > 0) holds = N(1);
      for (Index i = 0; i < order; ++i) {
        product = product * N(T(power - i)) * N(centre[f].scale) / N(T(slope ? 1 : i + 1));
      }
      for (Index i = order; i < power; ++i) {
        product = product * centre.template offset<N>(f, slope ? queries(q, column) : T(0));
      }
    }
    return holds * product;
  }
};

/// For a target that its window does not determine. A value stays: that of the columns in use.
template <class T>
void mark_undetermined(const LocalProblem<T>& problem, Outputs<T> out, Index q, Index target) {
  const Index k = problem.responses();
  if (problem.request.target != Request::Target::value) {
    fill(out.middle_rows(q, 1).middle_cols(target * k, k), not_a_number<T>);
  }
  if (problem.request.variance) out(q, problem.values() + target) = not_a_number<T>;
}

}  // namespace lsq::detail::local
