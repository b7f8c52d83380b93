// Every basis and combinator, each with its number of predictors, for the laws that all must obey.
#pragma once

#include "lsq/basis.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

namespace test {

inline auto own_functions() {
  return lsq::functions([](auto x) { return std::exp(x); }, [](auto x) { return 1 / (1 + x); })
      .with_derivatives([](auto x) { return std::exp(x); },
                        [](auto x) { return -1 / ((1 + x) * (1 + x)); });
}

inline auto own_row_functions() {
  return lsq::row_functions([](const auto& x) { return x.squaredNorm(); })
      .with_derivatives([](const auto& x, Index v) { return 2 * x[v]; });
}

inline lsq::BSpline<> cubic() { return lsq::bspline(3, lsq::uniform_knots(3, 4, 0, 1)); }

template <class B>
MatrixXd slopes_of(const B& basis, const MatrixXd& x, Index predictor) {
  MatrixXd slopes(x.rows(), basis.size(x.cols()));
  basis.derivative(lsq::ConstRows<>(x), predictor, lsq::Rows<>(slopes));
  return slopes;
}

/// Calls law(basis, d). Each basis has full rank on the unit cube.
template <class Law>
void for_each_basis(const Law& law) {
  using namespace lsq;
  const auto check = [&](const char* name, const auto& basis, Index d) {
    INFO(name);
    law(basis, d);
  };
  const auto first = [](const auto& basis) { return on_columns({0}, basis); };
  const auto second = [](const auto& basis) { return on_columns({1}, basis); };
  check("identity", identity(), 3);
  check("linear", linear(), 3);
  check("polynomial", polynomial(3), 2);
  check("functions", own_functions(), 1);
  check("row_functions", own_row_functions(), 3);
  check("chebyshev", chebyshev(5, 0, 1), 1);
  check("fourier", fourier(3, 1.1), 1);
  check("bspline", cubic(), 1);
  check("uneven bspline", bspline(2, {0, 0, 0, 0.2, 0.7, 0.7, 1, 1, 1}), 1);
  check("rbf", rbf(Random(1).uniform(4, 2), 0.3), 2);
  check("no_intercept", no_intercept(polynomial<2>()), 2);
  check("on_columns", on_columns({2, 0}, polynomial<2>()), 3);
  check("banded on_columns", second(cubic()), 2);
  check("sum of splines", first(cubic()) + second(cubic()), 2);
  check("sum with a late constant", first(identity()) + second(linear()) + first(fourier(1, 1)), 2);
  check("tensor of monomials", tensor(first(polynomial<2>()), second(linear())), 2);
  check("tensor with splines", tensor(first(cubic()), second(linear())), 2);
}

}  // namespace test
