// The short ways to the statistics of a penalised fit, against the long ones.
#include "lsq/basis.hpp"
#include "lsq/ols.hpp"
#include "lsq/reml.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

namespace test {

TEST_CASE("many penalised B-splines give the statistics of their dense design") {
  Random random(11);
  const VectorXd x = random.uniform(900), y = (9 * x).array().sin() + random.normal(900).array();
  const auto spline = lsq::bspline(3, lsq::uniform_knots(3, 520, x));
  const MatrixXd design = lsq::design_matrix(spline, x);
  const lsq::Options options{.penalty = lsq::difference_penalty(spline.size(1), 4, 3)};
  const auto fit = lsq::ols(spline, x, y, options);
  const auto want = lsq::ols(design, y, options);
  CHECK(error(fit.predict(x), want.predict(design), 1) < 1e-11);
  CHECK(error(fit.effective_parameters(), want.effective_parameters()) < 1e-12);
  CHECK(error(fit.standard_errors(), want.standard_errors()) < 1e-11);
}

TEST_CASE("a ridge on more columns than rows has the closed form of orthogonal rows") {
  // Three rows of disjoint ones, each of squared norm 30: θ = y/(30 + λ) on each row's columns.
  MatrixXd x = MatrixXd::Zero(3, 90);
  for (Index j = 0; j < 90; ++j) x(j % 3, j) = 1;
  const VectorXd y = vec({1.0, -2.0, 4.0});
  const auto fit = lsq::ols(x, y, {.ridge = 10, .known_variance = true});
  CHECK(error(fit.coefficients(), y.replicate(30, 1) / 40) < 1e-13);
  CHECK(error(fit.effective_parameters(), 3 * 30.0 / 40) < 1e-13);
  CHECK(error(fit.standard_errors(), VectorXd::Constant(90, 1.0 / 40)) < 1e-12);
}

TEST_CASE("a vast factor from REML leaves a line straight") {
  // What alternates is no smooth curve, so the factor rises to its limit.
  const VectorXd x = VectorXd::LinSpaced(2001, 0, 1);
  VectorXd y = 1e6 * x.array() + 3;
  for (Index i = 0; i < y.size(); ++i) y[i] += i % 2 == 0 ? 1 : -1;
  const auto spline = lsq::bspline(3, lsq::uniform_knots(3, 40, x));
  const VectorXd line = lsq::ols(lsq::polynomial(1), x, y).predict(x);
  for (const MatrixXd& penalty :
       {lsq::difference_penalty(spline.size(1), 2, 0.1), lsq::smoothness_penalty(spline, 1, 0.7)}) {
    const auto fit = lsq::ols(spline, x, y, {.penalty = penalty, .choose_penalty = lsq::reml()});
    CHECK(fit.penalty_factor() > 1e9);
    CHECK(error(fit.effective_parameters(), 2.0) < 1e-6);
    CHECK((fit.predict(x) - line).cwiseAbs().maxCoeff() < 1e-7);
  }
}

}  // namespace test
