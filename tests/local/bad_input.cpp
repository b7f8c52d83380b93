// What a local fit does with bad input. These tests run under -Ofast too.
#include "lsq/basis.hpp"
#include "lsq/loess.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

using namespace test;

TEST_CASE("a query that is not finite gives NaN, on every path", "[fast-math]") {
  Random random(4);
  for (const Index n : {50, 20000}) {
    const VectorXd x = random.uniform(n);
    VectorXd queries = x, expected = 2 * x;
    queries[3] = expected[3] = expected[9] = std::numeric_limits<double>::quiet_NaN();
    queries[9] = HUGE_VAL;
    CHECK(error(lsq::lwr(x, 2 * x, lsq::gaussian(0.1)).predict(queries), expected, 1) < 1e-11);
    CHECK(error(lsq::lowess(x, 2 * x).predict(queries), expected, 1) < 1e-11);
  }
}

TEST_CASE("misuse of a local fit is named", "[fast-math]") {
  const VectorXd x = vec({0, 1, 2, 3, 4, 5}), y = vec({1, 3, 2, 5, 4, 6});
  const auto k = lsq::gaussian(1);
  const auto fit = lsq::lwr(x, y, k);
  const double nan = std::numeric_limits<double>::quiet_NaN();
  CHECK(
      fails_with("x has 6 rows but y has 5", [&] { return lsq::lwr(x, VectorXd(y.head(5)), k); }));
  CHECK(fails_with("no rows", [&] { return lsq::lwr(VectorXd(), VectorXd(), k); }));
  CHECK(fails_with("x is infinite in row 1", [&] {
    return lsq::lwr(vec({0, HUGE_VAL}), vec({0, 1}), k);
  }));
  CHECK(fails_with("every row has a NaN",
                   [&] { return lsq::lwr(vec({nan}), vec({0}), k, {.skip_missing = true}); }));
  CHECK(fails_with("w is negative in row 2", [&] {
    return lsq::lwr(x, y, vec({1, 1, -1, 1, 1, 1}), k);
  }));
  CHECK(fails_with("w is zero in every row", [&] { return lsq::lwr(x, y, VectorXd(0 * x), k); }));
  for (const double bad : {0.0, -1.0, nan}) {
    CHECK(fails_with("must be positive", [&] { return lsq::gaussian(bad); }));
  }
  CHECK(fails_with("2 widths", [&] { return lsq::lwr(x, y, lsq::gaussian({1, 2})); }));
  CHECK(fails_with("7 neighbours but there are 6 rows",
                   [&] { return lsq::lwr(x, y, lsq::tricube(lsq::neighbours(7))); }));
  CHECK(fails_with("span", [&] { return lsq::lowess(x, y, {.span = 0}); }));
  CHECK(fails_with("names column 1", [&] { return lsq::lwr(x, y, k, {.distance_columns = {1}}); }));
  CHECK(fails_with("negative", [&] { return lsq::lwr(x, y, k, {.robust_iterations = -1}); }));
  CHECK(fails_with("256 columns", [&] {
    return lsq::lwr(lsq::polynomial(50), MatrixXd(MatrixXd::Zero(6, 50)), y, k);
  }));
  CHECK(fails_with("in row 0", [&] {
    return lsq::lwr(lsq::functions([](double t) { return 1 / t; }), x, y, k);
  }));
  CHECK(fails_with("1 predictors", [&] { return fit.predict(MatrixXd(MatrixXd::Zero(3, 2))); }));
  CHECK(fails_with("predictor is 1", [&] { return fit.derivative(x, 1); }));
  CHECK(fails_with("level", [&] { return fit.confidence_band(x, 95); }));
}
