// Higher derivatives of local fits.
#include "lsq/basis.hpp"
#include "lsq/lwr.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

using namespace test;

TEST_CASE("local derivatives of each order are those of the local cubic") {
  Random random(11);
  for (const Index n : {40, 5000}) {
    const VectorXd x = random.uniform(n), y = random.normal(n);
    const VectorXd queries = VectorXd::LinSpaced(n, 0, 1);
    const auto check = [&](const auto& kernel) {
      const auto fit = lsq::lwr(lsq::polynomial(3), x, y, kernel);
      const MatrixXd w = fit.coefficients(queries);  // of 1, x, x², x³.
      const VectorXd second = 2 * w.col(2) + 6 * w.col(3).cwiseProduct(queries);
      CHECK(error(fit.derivative(queries, {.order = 0}), fit.predict(queries), 1) < 1e-10);
      CHECK(error(fit.derivative(queries, {.order = 2}), second, 100) < 1e-9);
      CHECK(error(fit.derivative(queries, {.order = 3}), 6 * w.col(3), 1000) < 1e-9);
      CHECK(error(fit.derivative(queries[7], {.order = 2}), second[7], 100) < 1e-9);
    };
    check(lsq::gaussian(0.1));
    check(lsq::tricube(lsq::fraction(0.4)));
  }
}

TEST_CASE("local derivatives of functions in the span of the basis are exact") {
  Random random(12);
  const MatrixXd x = random.uniform(200, 2);
  const Eigen::ArrayXd a = x.col(0), b = x.col(1);
  const VectorXd bowl = 3 * a * a + a * b - 2 * b * b;
  const auto surface = lsq::lwr(lsq::polynomial(2), x, bowl, lsq::gaussian(0.3));
  CHECK(error(surface.derivative(x, {.order = 2, .predictor = 1}), VectorXd::Constant(200, -4)) <
        1e-9);

  // a²·sin(a) has the second derivative (2 − a²)·sin(a) + 4a·cos(a).
  const VectorXd t = 6 * a;
  const Eigen::ArrayXd u = t, sine = u.sin();
  const auto wave = lsq::lwr(lsq::tensor(lsq::fourier(1, 2 * std::numbers::pi), lsq::polynomial(2)),
                             t, VectorXd(u * u * sine), lsq::gaussian(3));
  CHECK(error(wave.derivative(t), VectorXd(2 * u * sine + u * u * u.cos()), 1) < 1e-8);
  CHECK(error(wave.derivative(t, {.order = 2}), VectorXd((2 - u * u) * sine + 4 * u * u.cos()), 1) <
        1e-8);
}

TEST_CASE("a local derivative that the degree or the window cannot give is not 0") {
  const VectorXd x = vec({0, 1, 10, 11, 12, 13}), y = x.cwiseAbs2();
  const auto fit = lsq::lwr(lsq::polynomial(2), x, y, lsq::tricube(3));
  CHECK(error(fit.derivative(11.5, {.order = 2}), 2) < 1e-10);
  CHECK(std::isnan(fit.derivative(0.5, {.order = 2})));  // two rows in reach
  CHECK(fails_with("raise the degree", [&] { return fit.derivative(x, {.order = 3}); }));
  CHECK(fails_with("order", [&] { return fit.derivative(x, {.order = -1}); }));
}
