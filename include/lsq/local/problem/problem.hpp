// A question put to the local solver, and the place for its answers.
#pragma once

#include "lsq/local/problem/weights.hpp"

namespace lsq::detail::local {

/// Every result is rᵀŵ = Σ lᵢyᵢ for some target row r. The lᵢ are the equivalent kernel.
struct Request {
  enum class Target { value, derivative, coefficients };
  Target target = Target::value;
  Index predictor = 0;    ///< of a derivative
  bool leverage = false;  ///< K(0)·rᵀ(XᵀWX)⁻¹r: a row's leverage per unit of its weight
  bool variance = false;  ///< Σ lᵢ²/wᵢ: the variance in units of σ²
};

/// The answers have a row a query: each target's responses, the variances, then the leverage.
template <class T>
struct Job {
  const TrainingData<T>& training;
  const Weights<T>& weights;
  const KernelFunction<T>& shape;
  Request request;
  Columns<T> queries;
  T fixed_radius = 0;
  const T* radii = nullptr;  ///< one a query, where neighbours set the bandwidth
  const SortedPoints<T>* points =
      nullptr;  ///< with their weights, for the paths that need sorted data
  const PointWeights<T>* point_weights = nullptr;
  Answers<T>* answers = nullptr;

  [[nodiscard]] T& answer(Index q, Index output) const { return (*answers)(q, output); }
  [[nodiscard]] const LocalPolynomial<T>& model() const { return training.model; }
  [[nodiscard]] T radius(Index q) const { return radii != nullptr ? radii[q] : fixed_radius; }
  [[nodiscard]] Index responses() const { return weights.responses.size(); }

  /// How many cells one fixed radius wide cover the data.
  [[nodiscard]] T cells() const {
    T count = 1;
    for (const auto& [column, scale] : training.axes) {
      count *= training.extents[column].length() * scale / fixed_radius + 2;
    }
    return count;
  }

  [[nodiscard]] Index targets() const {
    return request.target == Request::Target::coefficients ? model().columns : 1;
  }
  [[nodiscard]] Index values() const { return targets() * responses(); }
  [[nodiscard]] Index outputs() const {
    return values() + (request.variance ? targets() : 0) + (request.leverage ? 1 : 0);
  }

  /// Sums are taken of K and, for a variance, of K².
  [[nodiscard]] int powers() const { return request.variance ? 2 : 1; }

  /// A summand is the weight times a product of two monomials or, under K alone, times a response
  /// and a monomial.
  [[nodiscard]] Index response_summand(Index response) const {
    return model().monomials.products() + response * model().monomials.size();
  }
  [[nodiscard]] Index summands(int power = 1) const {
    return response_summand(power == 1 ? responses() : 0);
  }

  /// How far −log K must rise before all the rows beyond can move no sum by 1e-14: they may be
  /// many, and their monomials large. A `retry` try allows for near rows in a tight cluster,
  /// whose own monomials are tiny.
  [[nodiscard]] T truncation_exponent(bool retry = false) const {
    const T monomials = 2 * T(model().degree) * (shape.family == Family::gaussian ? T(2.3) : T(4));
    return (retry ? 80 : 32) +
           T(std::bit_width(static_cast<std::size_t>(training.rows()))) * std::numbers::ln2_v<T> +
           monomials + (training.is_surface() ? T(0) : T(8));
  }

  /// The size of a result, per spread of y, that its error is measured against. For a slope that is
  /// 1/√(radius·range). Where it is 0, the size of the target row serves.
  [[nodiscard]] T unit(const ExpansionCentre<T>& centre) const {
    if (request.target == Request::Target::value) return 1;
    for (Index f = 0; f < model().features.size() && request.target == Request::Target::derivative;
         ++f) {
      const Feature<T>& feature = model().features[f];
      if (feature.column == request.predictor) {
        return std::sqrt(centre[f].scale) / std::sqrt(feature.range);
      }
    }
    return 0;
  }

  /// Writes r in the centre's monomials for a group of queries, with monomial j at out + j·stride.
  template <class N>
  void target_rows(const ExpansionCentre<T>& centre, Group group, Index target, N* out,
                   Index stride) const {
    const bool of_query = request.target != Request::Target::coefficients;
    for (Index j = 0; j < model().monomials.size(); ++j) {
      N* row = out + j * stride;
      const auto [parent, f, degree] = model().monomials[j];
      if (model().polynomial && request.target == Request::Target::value && j > 0) {
        const T* z = queries.col(model().features[f].column);
        const N* factor = out + parent * stride;
        for (const Index q : group) *row++ = *factor++ * centre.template offset<N>(f, z[q]);
      } else if (of_query && (j > 0 || !model().polynomial)) {
        for (const Index q : group) *row++ = target_entry<N>(centre, q, target, j);
      } else {
        std::fill_n(row, group.size(), target_entry<N>(centre, group.front(), target, j));
      }
    }
  }

  /// The target's entry for the constant: how often the centre of y is to be added to its value.
  [[nodiscard]] T constant_share(Index q, Index target) const {
    if (model().constant < 0) return 0;
    if (model().polynomial) {
      return request.target != Request::Target::derivative && target == 0 ? 1 : 0;
    }
    return design_entry(q, target, model().predictors + model().constant) / model().constant_value;
  }

 private:
  /// A query's record holds its target row, unless the target is a coefficient.
  [[nodiscard]] T design_entry(Index q, Index target, Index column) const {
    if (request.target != Request::Target::coefficients) return queries(q, column);
    return model().centring.share(target, column - model().predictors);
  }

  template <class N>
  [[nodiscard]] N target_entry(const ExpansionCentre<T>& centre, Index q, Index target,
                               Index j) const {
    const Monomials& monomials = model().monomials;
    if (j == 0) return N(constant_share(q, target));
    if (!model().polynomial) {
      const Index f = monomials[j].feature;
      const N z = design_entry(q, target, model().features[f].column);
      return (z - N(centre[f].origin) * N(constant_share(q, target))) * N(centre[f].scale);
    }
    // A Taylor coefficient of monomial j: about the query for a slope, about 0 for a coefficient.
    const bool slope = request.target == Request::Target::derivative;
    N entry(slope ? 0 : 1), product(1);
    for (Index f = 0; f < model().features.size(); ++f) {
      const Index column = model().features[f].column, power = monomials.power(j, f);
      const Index order = slope ? Index{column == request.predictor} : monomials.power(target, f);
      if (order > power) return N(0);
      if (order > 0) entry = N(1);
      for (Index i = 0; i < order; ++i) {
        product = product * N(T(power - i)) * N(centre[f].scale) / N(T(i + 1));
      }
      for (Index i = order; i < power; ++i) {
        product = product * centre.template offset<N>(f, slope ? queries(q, column) : T(0));
      }
    }
    return entry * product;
  }
};

}  // namespace lsq::detail::local
