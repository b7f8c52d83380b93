// B-splines of one predictor.
#pragma once

#include "lsq/basis/combinator_support.hpp"
#include "lsq/basis/knot_locator.hpp"
#include "lsq/basis/support.hpp"

namespace lsq {

/// The highest degree of a spline: its recurrence works in arrays of this length.
inline constexpr Index max_spline_degree = 31;

namespace detail {

/// The degree + 1 splines that are not zero at x, or their derivatives of some order.
template <class T, class Knot>
struct BSplineEvaluator {
  const Knot* knots;
  Index degree;
  Index order;
  Index first_piece;  ///< the knot at which the first piece starts
  const KnotLocator* locator;
  Index* first_columns;

  /// The Cox–de Boor recurrence raises the degree a step at a time. Its last `order` steps are
  /// those of the derivative instead.
  template <class P>
  LSQ_INLINE void fill(const RowPack<P>& rows) const {
    const P x = rows.load(0);
    const Knot* edges = knots + first_piece;
    Index piece[std::size_t{P::size}];
    locator->find(edges, x, piece);
    for (Index i = 0; i < rows.count; ++i) {
      first_columns[rows.first + i] = first_piece + piece[i] - degree;
    }

    P below[max_spline_degree], above[max_spline_degree], b[max_spline_degree + 1];
    b[0] = mul_add(x, T(0), order > degree ? T(0) : T(1));  // a NaN stays one
    for (Index g = 0; g < degree; ++g) {
      below[g] = gather<P>(edges - g, piece);
      above[g] = gather<P>(edges + g + 1, piece);
      const bool slope = g + order >= degree;
      const P rise = static_cast<T>(g + 1);
      P carried = T(0);
      for (Index r = 0; r <= g; ++r) {
        const P share = b[r] / (above[r] - below[g - r]);
        b[r] = mul_add(slope ? -rise : fp_barrier(above[r] - x), share, carried);
        carried = (slope ? rise : fp_barrier(x - below[g - r])) * share;
      }
      b[g + 1] = carried;
    }
    for (Index r = 0; r <= degree; ++r) rows.store(r, b[r]);
  }

  template <class P>
  LSQ_INLINE static P gather(const Knot* from, const Index* piece) {
    P p = T(0);
    if constexpr (P::size == 1) {
      p.v = static_cast<T>(from[piece[0]]);
    } else {
      LSQ_UNROLL
      for (int i = 0; i < P::size; ++i) p.v[i] = static_cast<T>(from[piece[i]]);
    }
    return p;
  }
};

LSQ_ENTRY_POINT(fill_rows<double, BSplineEvaluator<double, double>>);

}  // namespace detail

/// The m − g − 1 B-splines of degree g on the knots t₀ … tₘ₋₁. They sum to 1. Below t_g and above
/// tₘ₋g₋₁ the first and the last polynomial piece go on, and the last piece holds its right end.
template <std::floating_point Knot = double>
class BSpline {
 public:
  static constexpr bool thread_safe = true;

  template <Data Knots>
  BSpline(Index degree, const Knots& knots)
      : knots_(detail::finite_copy<Knot>("knots", knots)), degree_(degree) {
    detail::require_within("the degree of bspline", degree, 0, max_spline_degree);
    check_knots();
    const Knot* t = knots_.data();
    first_piece_ = std::upper_bound(t, t + count(), t[degree]) - t - 1;
    const Index end = std::lower_bound(t, t + count(), t[count()]) - t;
    locator_ = detail::KnotLocator(t + first_piece_, end - first_piece_);
  }

  [[nodiscard]] Index degree() const { return degree_; }
  [[nodiscard]] std::span<const Knot> knots() const {
    return {knots_.data(), static_cast<std::size_t>(knots_.size())};
  }

  [[nodiscard]] Index size(Index d) const {
    detail::require_one_predictor("bspline", d);
    return count();
  }
  [[nodiscard]] Index unit_sum(Index /*d*/) const { return count(); }
  [[nodiscard]] Index band() const { return degree_ + 1; }

  template <class T>
  void evaluate_band(ConstRows<T> x, std::span<Index> first, Rows<T> out, Index order = 0) const {
    const detail::BSplineEvaluator<T, Knot> evaluator{knots_.data(), degree_,   order,
                                                      first_piece_,  &locator_, first.data()};
    detail::fill_by_packs<T>(evaluator, x, out);
  }

  template <class T>
  void evaluate(ConstRows<T> x, Rows<T> out) const {
    derivative<T>(x, 0, 0, out);
  }

  template <class T>
  void derivative(ConstRows<T> x, Index predictor, Rows<T> out) const {
    derivative<T>(x, predictor, 1, out);
  }

  template <class T>
  void derivative(ConstRows<T> x, Index /*predictor*/, Index order, Rows<T> out) const {
    detail::require_order(order);
    out.setZero();
    detail::for_each_chunk<T>(x.rows(), band(), [&](Index start, Rows<T> values) {
      detail::Scratch<Index> first(values.rows());
      evaluate_band<T>(x.middleRows(start, values.rows()), first, values, order);
      for (Index i = 0; i < values.rows(); ++i) {
        for (Index r = 0; r < band(); ++r) out(start + i, first.data()[i] + r) = values(i, r);
      }
    });
  }

  [[nodiscard]] detail::SplineColumns spline_columns(Index /*d*/) const {
    detail::SplineColumns splines(1);
    for (Index j = 0; j < count(); ++j) splines[0].push_back(j);
    return splines;
  }

  [[nodiscard]] std::vector<std::string> names(const std::vector<std::string>& predictors) const {
    std::vector<std::string> names;
    detail::append_numbered(names, "B", 0, count(), predictors);
    return names;
  }

 private:
  [[nodiscard]] Index count() const { return knots_.size() - band(); }

  void check_knots() const {
    if (knots_.cols() != 1) detail::fail("knots must be one column, but has ", knots_.cols());
    if (count() < band()) {
      detail::fail("a spline of degree ", degree_, " needs at least ", 2 * band(), " knots, not ",
                   knots_.size(), ". Pass the full vector, as uniform_knots makes it.");
    }
    detail::require_within("the number of splines", count(), 1, max_columns);
    const Knot* t = knots_.data();
    for (Index i = 1; i < knots_.size(); ++i) {
      if (t[i] < t[i - 1]) detail::fail("knots must not decrease, but do in row ", i);
      if (i >= band() && t[i] == t[i - band()]) {
        detail::fail("the knot ", t[i], " stands more than degree + 1 = ", band(), " times");
      }
    }
    if (t[degree_] == t[count()]) {
      detail::fail("knots ", degree_, " to ", count(), " are equal, so the splines have no range");
    }
  }

  Matrix<Knot> knots_;
  Index degree_;
  Index first_piece_ = 0;
  detail::KnotLocator locator_;
};

template <Data Knots>
[[nodiscard]] BSpline<detail::Working<detail::ScalarOf<Knots>>> bspline(Index degree,
                                                                        const Knots& knots) {
  return {degree, knots};
}

template <class Knot = double>
[[nodiscard]] BSpline<Knot> bspline(Index degree,
                                    std::initializer_list<std::type_identity_t<Knot>> knots) {
  return {degree, knots};
}

}  // namespace lsq
