// What every local method is given: the problem, some queries, and the place for their answers.
#pragma once

#include <numbers>

#include "lsq/local/problem/weights.hpp"

namespace lsq::detail::local {

/// Every result is rᵀŵ = Σ lᵢyᵢ for some target row r. The lᵢ are the equivalent kernel.
struct Request {
  enum class Target { value, derivative, coefficients };
  Target target = Target::value;
  Index predictor = 0;    ///< of a derivative
  Index order = 1;        ///< of a derivative
  bool leverage = false;  ///< K(0)·rᵀ(XᵀWX)⁻¹r: a row's leverage per unit of its weight
  bool variance = false;  ///< Σ lᵢ²/wᵢ: the variance in units of σ².
};

/// A second try, for queries that failed, spends more to get their error down.
enum class Effort { first, retry };

/// A row for each query: each target's responses, the variances, then the leverage. Values lack the
/// centre of y.
template <class T>
using Outputs = MatrixView<T>;

/// Records, each with the radius of its window.
template <class T>
struct Queries : Columns<T> {
  T fixed_radius = 0;
  const T* radii = nullptr;  ///< one a query, where the radius is not fixed

  [[nodiscard]] T radius(Index q) const { return radii != nullptr ? radii[q] : fixed_radius; }
};

/// What a method did not answer.
struct Rejected {
  List<Index> skipped;  ///< another method is quicker
  List<Index> failed;   ///< it could not bound their error
};

template <class T>
struct LocalProblem {
  const TrainingData<T>& training;
  const Weights<T>& weights;
  const KernelFunction<T>& kernel;
  Request request;
  T fixed_radius;  ///< or 0 where the radius is not fixed
  const WidthProfile* profile = nullptr;

  [[nodiscard]] const LocalPolynomial<T>& model() const { return training.model; }
  [[nodiscard]] Index responses() const { return weights.responses.size(); }

  [[nodiscard]] Index targets() const {
    return request.target == Request::Target::coefficients ? model().columns : 1;
  }
  [[nodiscard]] Index values() const { return targets() * responses(); }
  [[nodiscard]] Index outputs() const {
    return values() + (request.variance ? targets() : 0) + (request.leverage ? 1 : 0);
  }

  /// Sums are taken of K and, for a variance, of K².
  [[nodiscard]] int powers() const { return request.variance ? 2 : 1; }

  /// A summand is the weight times a product of two monomials, for XᵀWX; or, under K alone, times a
  /// response and a monomial, for XᵀWy.
  [[nodiscard]] Index response_summand(Index response) const {
    return model().monomials.products() + response * model().monomials.size();
  }
  [[nodiscard]] Index summands(int power = 1) const {
    return response_summand(power == 1 ? responses() : 0);
  }

  /// Whether the results are entire functions of the query: one Gaussian, over a polynomial.
  [[nodiscard]] bool is_smooth() const {
    constexpr Index highest_degree = 4;  // the polynomials on a cell hold no more
    return std::same_as<T, double> && kernel.family == Family::gaussian && fixed_radius > 0 &&
           training.is_surface() && training.axes.size() <= 2 && model().degree <= highest_degree &&
           request.target != Request::Target::coefficients;
  }

  /// Whether they are analytic between the knots of a width that varies.
  [[nodiscard]] bool is_piecewise_smooth() const {
    constexpr Index most_knots = 1 << 13;  // a place among them keeps 12 digits
    return profile != nullptr && profile->knots.size() <= most_knots &&
           kernel.family == Family::gaussian && training.is_surface() &&
           request.target != Request::Target::coefficients;
  }

  /// How far −log K must rise before all the rows beyond can move no sum: they may be many, and
  /// their monomials large.
  [[nodiscard]] T truncation_exponent(Effort effort = Effort::first) const {
    constexpr T usual = 32;      // e⁻³² is 1e-14
    constexpr T clustered = 80;  // for near rows in a tight cluster, whose own monomials are tiny
    constexpr T unbounded = 8;   // for features that the kernel does not see
    const T log_cutoff = kernel.family == Family::gaussian ? T(2.3) : T(4);  // of u, where it cuts
    const T monomials = 2 * T(model().degree) * log_cutoff;
    return (effort == Effort::retry ? clustered : usual) +
           T(std::bit_width(static_cast<std::size_t>(training.rows()))) * std::numbers::ln2_v<T> +
           monomials + (training.is_surface() ? T(0) : unbounded);
  }
};

/// The same with the rows in spatial order, as all but the first methods need them.
template <class T>
struct SortedProblem : LocalProblem<T> {
  const SortedPoints<T>& points;
  const PointWeights<T>& point_weights;
};

}  // namespace lsq::detail::local
