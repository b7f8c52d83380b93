// Every basis in both solvers.
#include "basis/catalogue.hpp"
#include "lsq/lsq.hpp"

TEST_CASE("R² is centred wherever the columns that sum to 1 stand") {
  const test::Csv cars = test::reference("data/cars");
  const Eigen::VectorXd x = cars.x(), y = cars.y();
  const auto spline = lsq::bspline(1, lsq::uniform_knots(1, 3, x));
  const auto check = [&](const auto& basis) {
    const auto fit = lsq::ols(basis, x, y);
    const double total = (y.array() - y.mean()).square().sum();
    CHECK(test::error(fit.r_squared(), 1 - (y - fit.predict(x)).squaredNorm() / total) < 1e-12);
  };
  check(lsq::tensor(spline, lsq::linear()));
  check(lsq::no_intercept(lsq::polynomial(2)) + spline);
}

TEST_CASE("A second-difference penalty of any strength leaves a line free") {
  const Eigen::VectorXd x = Eigen::VectorXd::LinSpaced(50, 0, 1), y = 1 + 2 * x.array();
  const auto spline = lsq::bspline(3, lsq::uniform_knots(3, 20, x));
  for (const double power : {10.5, 14.5, 16.5, 19.3}) {
    const auto fit =
        lsq::ols(spline, x, y, {.penalty = lsq::difference_penalty(23, 2, std::pow(10, power))});
    CHECK(test::error(fit.predict_at(1.0), 3) < 1e-9);
    CHECK(test::error(fit.effective_parameters(), 2) < 1e-6);
  }
  CHECK(test::fails_with("semidefinite", [&] {
    return lsq::ols(lsq::linear(), x, y, {.penalty = Eigen::Matrix2d{{1, 2}, {2, 1}}});
  }));
}

TEST_CASE("Both solvers recover a function in the span of a basis, and its slope") {
  test::for_each_basis([](const auto& basis, lsq::Index d) {
    test::Random random(7);
    const test::MatrixXd x = random.uniform(400, d), at = random.uniform(9, d);
    const test::VectorXd theta = random.normal(basis.size(d));
    const test::VectorXd y = lsq::design_matrix(basis, x) * theta;
    const test::VectorXd value = lsq::design_matrix(basis, at) * theta;
    const test::VectorXd slope = test::slopes_of(basis, at, d - 1) * theta;

    const auto global = lsq::ols(basis, x, y);
    CHECK(test::error(global.coefficients(), theta, 1) < 1e-10);
    CHECK(test::error(global.predict(at), value, 1) < 1e-12);
    CHECK(test::error(global.derivative(at, d - 1), slope, 1) < 1e-10);

    const auto local = lsq::lwr(basis, x, y, lsq::gaussian(0.4));
    CHECK(test::error(local.predict(at), value, 1) < 1e-10);
    CHECK(test::error(local.derivative(at, d - 1), slope, 1) < 1e-8);
  });
}
