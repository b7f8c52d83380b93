// Linear constraints on a global fit: `ols(basis, x, y, {.constraints = {through(0, 0)}})`.
// For data in long double, name that type, as in `non_negative<long double>()`.
#pragma once

#include "lsq/detail/push_macros.inc"

#include "lsq/global/solve/constrained.hpp"
#include "lsq/ols.hpp"

namespace lsq {
namespace detail {

template <class Scalar>
Constraint constraint(Statement::Kind kind, const char* name, Table left = {}, Table right = {}) {
  return Constraint({kind, name, &any_method<constrained_method<Working<Scalar>>>, std::move(left),
                     std::move(right)});
}

/// A vector as A is one row, unless b says that the basis has a single column.
template <class Scalar>
Constraint linear_constraint(Statement::Kind kind, const char* name, InputView<long double> a,
                             const InputView<long double>& b) {
  if (a.cols == 1 && b.rows == 1) a = as_row(a);
  if (b.rows != 1 && b.rows != a.rows) {
    fail("A of ", name, " has ", a.rows, " rows but b has ", b.rows);
  }
  return constraint<Scalar>(kind, name, Table(a), Table(b));
}

inline void check_bounds(const Table& low, const Table& high) {
  if (low.cols() != 1 || high.cols() != 1) fail("each limit of bounds is a number or a vector");
  if (low.rows() != high.rows() && low.rows() > 1 && high.rows() > 1) {
    fail("bounds has ", low.rows(), " lower limits but ", high.rows(), " upper ones");
  }
  for (Index j = 0; j < std::max(low.rows(), high.rows()); ++j) {
    if (low(j, 0) < high(j, 0) || (low(j, 0) == high(j, 0) && is_finite(low(j, 0)))) continue;
    fail("bounds leaves no value in row ", j, ": from ", low(j, 0), " to ", high(j, 0));
  }
}

}  // namespace detail

/// The fitted function takes this value at the point. `value` is a number, or one for each
/// response.
template <std::floating_point Scalar = double, Point X, Point Y>
[[nodiscard]] Constraint through(const X& point, const Y& value) {
  using detail::point_view, detail::stored, detail::Table;
  return detail::constraint<Scalar>(
      detail::Statement::Kind::through, "through",
      Table(point_view<long double>("the point of through", stored(point))),
      Table(point_view<long double>("the value of through", stored(value))));
}
template <std::floating_point Scalar = double, Point Y>
[[nodiscard]] Constraint through(std::initializer_list<std::type_identity_t<Scalar>> point,
                                 const Y& value) {
  return through<Scalar>(std::span(point), value);
}

/// A·θ = b. A is c×p, or a vector for one row. b is a number, a vector of c, or c×k.
template <std::floating_point Scalar = double, Data A, Point B>
[[nodiscard]] Constraint equal(const A& a, const B& b) {
  return detail::linear_constraint<Scalar>(
      detail::Statement::Kind::equal, "equal",
      detail::view<long double>("A of equal", detail::stored(a)),
      detail::view<long double>("b of equal", detail::stored(b)));
}

/// A·θ ≥ b, with the shapes of `equal`.
template <std::floating_point Scalar = double, Data A, Point B>
[[nodiscard]] Constraint at_least(const A& a, const B& b) {
  return detail::linear_constraint<Scalar>(
      detail::Statement::Kind::at_least, "at_least",
      detail::view<long double>("A of at_least", detail::stored(a)),
      detail::view<long double>("b of at_least", detail::stored(b)));
}

/// low ≤ θ ≤ high. Each is a number for all coefficients or a vector of p, and may be infinite.
template <std::floating_point Scalar = double, Point Low, Point High>
[[nodiscard]] Constraint bounds(const Low& low, const High& high) {
  const detail::Table lower(detail::view<long double>("low of bounds", detail::stored(low)), true),
      upper(detail::view<long double>("high of bounds", detail::stored(high)), true);
  detail::check_bounds(lower, upper);
  return detail::constraint<Scalar>(detail::Statement::Kind::bounds, "bounds", lower, upper);
}

/// θ ≥ 0, the intercept too: non-negative least squares.
template <std::floating_point Scalar = double>
[[nodiscard]] Constraint non_negative() {
  const auto limit = [](const double& value) {
    return detail::Table(detail::view<long double>("", value), true);
  };
  return detail::constraint<Scalar>(detail::Statement::Kind::bounds, "non_negative", limit(0),
                                    limit(std::bit_cast<double>(detail::infinity_bits)));
}

/// The coefficients of B-splines never fall, and so neither does the curve within its knots.
template <std::floating_point Scalar = double>
[[nodiscard]] Constraint increasing() {
  return detail::constraint<Scalar>(detail::Statement::Kind::increasing, "increasing");
}

template <std::floating_point Scalar = double>
[[nodiscard]] Constraint decreasing() {
  return detail::constraint<Scalar>(detail::Statement::Kind::decreasing, "decreasing");
}

}  // namespace lsq

#include "lsq/detail/pop_macros.inc"
