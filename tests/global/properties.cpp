// What must not change a fit, on seeded data of sizes that take each path.
#include <numeric>

#include "global/formula.hpp"
#include "support/catch.hpp"

namespace test {

TEST_CASE("Row order, units, offsets and repeated rows do not change a fit") {
  const Index n = GENERATE(25, 700, 12'000), d = GENERATE(1, 2), degree = GENERATE(1, 2);
  const auto seed = static_cast<std::uint64_t>(GENERATE(1, 2));
  CAPTURE(n, d, degree, seed);
  Random random(seed);
  const MatrixXd x =
      (1024 * random.normal(n, d)).array().round() / 1024;  // exact at any offset below
  const VectorXd y =
      (1024 * (x.rowwise().squaredNorm() + x.col(0) + random.normal(n))).array().round() / 1024;
  const auto basis = lsq::polynomial(degree);
  const auto fit = lsq::ols(basis, x, y);
  const VectorXd fitted = fit.predict(x);
  const auto check_same = [&](const auto& other, const VectorXd& its_fitted, double sigma,
                              double tolerance = 1e-12) {
    CHECK(other.rank() == fit.rank());
    CHECK(overall_error(its_fitted, fitted) < tolerance);
    CHECK(error(sigma, fit.sigma()) < 1e-12);
    CHECK(error(other.r_squared(), fit.r_squared(), 1) < 1e-12);
  };

  std::vector<Index> order(static_cast<std::size_t>(n));
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return x(a, 0) < x(b, 0); });
  const auto sorted = lsq::ols(basis, MatrixXd(x(order, Eigen::seqN(0, d))), VectorXd(y(order)));
  check_same(sorted, sorted.predict(x), sorted.sigma());
  CHECK(overall_error(sorted.coefficients(), fit.coefficients()) < 1e-13);

  for (const double x_unit : {1e-150, 1.0, 1e150}) {
    for (const double y_unit : {1e-150, 1e150}) {
      const auto other = lsq::ols(basis, x_unit * x, y_unit * y);
      check_same(other, other.predict(x_unit * x) / y_unit, other.sigma() / y_unit);
      CHECK(error(other.coefficients()[1] / (y_unit / x_unit), fit.coefficients()[1]) < 1e-12);
      CHECK(error(other.t_values()[1], fit.t_values()[1]) < 1e-11);
    }
  }

  const MatrixXd far = x.array() + 1.7e9;
  const VectorXd high = y.array() - 1e12;
  const auto moved = lsq::ols(basis, far, high);
  check_same(moved, y - lsq::residuals(moved, far, high), moved.sigma());

  const VectorXd w = (3 * random.uniform(n)).array().floor();
  std::vector<Index> repeated;
  for (Index i = 0; i < n; ++i) repeated.insert(repeated.end(), static_cast<std::size_t>(w[i]), i);
  CHECK(
      overall_error(lsq::wls(basis, x, y, w).coefficients(),
                    lsq::ols(basis, MatrixXd(x(repeated, Eigen::seqN(0, d))), VectorXd(y(repeated)))
                        .coefficients()) < 1e-13);
}

TEST_CASE("Data that a sample misjudges still meet the standard") {
  const int kind = GENERATE(0, 1, 2, 3, 4, 5, 6);
  const Index n = GENERATE(200, 9000);
  CAPTURE(kind, n);
  Random random(static_cast<std::uint64_t>(kind));
  VectorXd x = random.uniform(n), w = VectorXd::Ones(n);
  if (kind == 0) x = (2 * random.normal(n)).array().exp();
  if (kind == 1) x[n / 2 + 11] = 20;
  if (kind == 2) x = (5 * x).array().floor();
  if (kind == 3) x = sequence(n).unaryExpr([](double i) { return i > 100 && i < 109 ? i : 0.0; });
  if (kind == 4) x = 1e-3 * x + (4 * random.uniform(n)).array().floor().matrix();
  if (kind == 5) w[n / 2 + 11] = 1e16;
  if (kind == 6) w = (8 * random.normal(n)).array().exp();
  const VectorXd y = x.array().sin() + 0.1 * random.normal(n).array();
  for (const Index degree : {1, 4}) {
    const Formula want = Formula::polynomial(degree, x, y, w);
    const auto fit = lsq::wls(lsq::polynomial(degree), x, y, w);
    const Eigen::ArrayXd room = (1e-13 * want.coefficients.array().abs())
                                    .max((n > 256 ? 1e-10 : 0) * want.standard_errors(n).array());
    CHECK(((fit.coefficients() - want.coefficients).array().abs() < room).all());
    CHECK(error(fit.standard_errors(), want.standard_errors(n)) < 1e-11);
    // A tight cluster far from a tie is ill conditioned, and predictions err by up to 1e-16·κ.
    const double lost = kind == 3 ? 1e-16 * want.condition : 0;
    CHECK(overall_error(fit.predict(x), want.fitted) < 1e-12 + lost);
    CHECK(error(fit.predict_at(x[n / 2 + 11]), want.fitted(n / 2 + 11), 1) < 1e-12);
  }
}

TEST_CASE("σ keeps 12 digits at every level of noise, where its sum of squares cancels") {
  Random random(22);
  for (const Index p : {2, 12}) {
    for (int trial = 0; trial < 150; ++trial) {
      const MatrixXd x = 2 * random.uniform(300, p).array() - 1;
      const VectorXd signal = x * random.normal(p);
      const double noise = spread(signal) * 0.012 * std::pow(1.01, trial);
      const VectorXd y = signal + noise * random.normal(300);
      CHECK(error(lsq::ols(x, y).rss(), Formula(x, y).rss(0)) < 2e-12);
    }
  }
}

TEST_CASE("Errors grow no faster than the square of the condition number, from 1e-29") {
  Random random(20);
  VectorXd x = random.uniform(200);
  const VectorXd y = random.normal(200);
  for (const double outlier : {1e3, 1e4, 1e5}) {
    x[7] = outlier;
    const auto fit = lsq::ols(lsq::polynomial(3), x, y);
    const Formula want = Formula::polynomial(3, x, y);
    CHECK(error(fit.coefficients(), want.coefficients) <
          1e-13 + 1e-29 * want.condition * want.condition);
  }
}

TEST_CASE("A column that is constant in the sample only is no intercept") {
  Random random(16);
  MatrixXd x = side_by_side({VectorXd::Ones(9000), 10 + random.normal(9000).array()});
  x(4511, 0) = 0;
  const VectorXd y = 100 + random.normal(9000).array();
  const auto fit = lsq::ols(x, y);
  const Formula want(x, y);
  CHECK(error(fit.coefficients(), want.coefficients) < 1e-12);
  CHECK(error(fit.r_squared(), 1 - want.rss(0) / y.squaredNorm()) < 1e-12);
}

}  // namespace test
