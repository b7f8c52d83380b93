// Constrained fits against elimination, the optimality conditions and SciPy's nnls.
#include "lsq/constraints.hpp"

#include "lsq/basis.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

namespace test {
namespace {

/// The conditions of Karush, Kuhn and Tucker for θ ≥ 0, relative to the size of Xᵀy.
double nnls_defect(const MatrixXd& x, const VectorXd& y, const VectorXd& theta) {
  const VectorXd residual = x.lazyProduct(theta) - y;
  double worst = 0;
  for (Index j = 0; j < theta.size(); ++j) {
    const double slope = x.col(j).dot(residual) / (x.col(j).norm() * y.norm());
    worst = std::max({worst, theta[j] > 0 ? std::abs(slope) : -slope, theta[j] < 0 ? 1.0 : 0.0});
  }
  return worst;
}

}  // namespace

TEST_CASE("non-negative fits match SciPy and are optimal at any rank") {
  const Csv plant = reference("data/stackloss");
  const auto fit =
      lsq::ols(lsq::polynomial(1), plant.x(), plant.y(), {.constraints = lsq::non_negative()});
  // SciPy 1.18: scipy.optimize.nnls on stackloss with a column of ones.
  CHECK(error(fit.coefficients(), vec({0.0, 0.28580570589418147, 0.05715152105214191, 0.0})) <
        1e-13);
  CHECK(fit.degrees_of_freedom() == 19);
  CHECK(fit.standard_errors()[0] == 0);
  CHECK(fit.summary().find("fixed") != std::string::npos);

  Random random(1);
  for (Index trial = 0; trial < 200; ++trial) {
    MatrixXd x = random.normal(3 + trial % 17, 2 + trial % 11);
    if (trial % 3 == 0) x.col(x.cols() - 1) = -0.3 * x.col(0);
    if (trial % 5 == 0) x.col(1).setConstant(2);
    const VectorXd y = random.normal(x.rows());
    INFO("trial " << trial);
    const VectorXd theta = lsq::ols(x, y, {.constraints = {lsq::non_negative()}}).coefficients();
    CHECK(nnls_defect(x, y, theta) < 1e-11);
  }
}

TEST_CASE("a point at an epoch offset gives the fit and the statistics of elimination") {
  Random random(2);
  const double epoch = 1.7e9;
  const VectorXd t = VectorXd::LinSpaced(41, 0, 40), w = random.uniform(41);
  const VectorXd x = t.array() + epoch, y = t.array().sqrt() + 0.1 * random.normal(41).array();
  MatrixXd powers(41, 3);
  powers << t, t.array().square(), t.array().cube();
  const auto want = lsq::wls(powers, VectorXd(y.array() - 0.5), w);
  const lsq::Options options{.constraints = {lsq::through(epoch, 0.5)}};
  const auto fit = lsq::wls(lsq::polynomial(3), x, y, w, options);
  CHECK(error(fit.predict(x), want.predict(powers).array() + 0.5, 1) < 1e-14);
  CHECK(error(fit.sigma(), want.sigma()) < 1e-12);
  CHECK(error(fit.standard_errors()[3], want.standard_errors()[2]) < 1e-12);
  CHECK(error(fit.confidence_band(x).upper, want.confidence_band(powers).upper.array() + 0.5, 1) <
        1e-13);
  CHECK(error(lsq::influence(fit, x, y, w).leverage,
              lsq::influence(want, powers, VectorXd(y.array() - 0.5), w).leverage, 1) < 1e-13);
  CHECK(lsq::detail::is_nan(fit.f_test().statistic));
}

TEST_CASE("bounds hold exactly, at an epoch offset too") {
  Random random(3);
  const VectorXd t = VectorXd::LinSpaced(50, 0, 980), x = t.array() + 1.7e9;
  const VectorXd falling = 20 - 0.01 * t.array() + 0.1 * random.normal(50).array();
  // Powers with positive coefficients all rise, so the best is the mean.
  const auto flat = lsq::ols(lsq::polynomial(3), x, falling, {.constraints = lsq::non_negative()});
  CHECK(error(flat.coefficients(), vec({falling.mean(), 0, 0, 0})) < 1e-12);
  CHECK(fails_with("limit of the precision", [&] {
    (void)lsq::ols(lsq::polynomial(7), x, falling, {.constraints = lsq::non_negative()});
  }));
  CHECK(lsq::ols(lsq::polynomial(2), t, falling, {.constraints = lsq::through(0, 0)})
            .coefficients()[0] == 0);
  const auto slow = lsq::ols(lsq::polynomial(1), x, falling,
                             {.constraints = lsq::bounds(vec({-HUGE_VAL, -0.003}), HUGE_VAL)});
  CHECK(slow.coefficients()[1] == -0.003);
  CHECK(error(slow.predict_at(x.mean()), falling.mean()) < 1e-14);
  const auto fixed = lsq::ols(lsq::polynomial(1), t, falling, {.constraints = lsq::bounds(1, 1)});
  CHECK(fixed.coefficients() == vec({1, 1}));
  CHECK(fixed.degrees_of_freedom() == 50);
}

TEST_CASE("a monotone spline is optimal, with a penalty and across a gap") {
  Random random(4);
  VectorXd x = random.uniform(200);
  const auto spline = lsq::bspline(3, lsq::uniform_knots(3, 20, vec({0, 1})));
  const Index p = spline.size(1);
  MatrixXd steps = MatrixXd::Zero(p, p);  // θ = steps·(its differences)
  for (Index j = 0; j < p; ++j) steps.col(j).tail(p - j).setOnes();
  for (const double lambda : {0.0, 0.1}) {
    for (const bool gap : {false, true}) {
      const VectorXd at = gap ? VectorXd(0.3 * x.array() + 0.7 * x.array().round()) : x;
      const VectorXd y = (9 * at.array()).sin() + 5 * at.array() + 0.3 * random.normal(200).array();
      const MatrixXd penalty = lsq::difference_penalty(p, 2, lambda);
      const auto fit = lsq::ols(
          spline, at, y,
          {.penalty = lambda > 0 ? penalty : MatrixXd(), .constraints = {lsq::increasing()}});
      const VectorXd theta = fit.coefficients();
      const MatrixXd design = lsq::design_matrix(spline, at);
      const VectorXd gradient = design.transpose() * (design * theta - y) + penalty * theta;
      const VectorXd slopes = steps.transpose() * gradient;
      CHECK(std::abs(slopes[0]) < 1e-10);
      for (Index j = 1; j < p; ++j) {
        CHECK(theta[j] >= theta[j - 1] - 1e-15);
        CHECK(slopes[j] > -1e-10);
        CHECK(std::abs(slopes[j] * (theta[j] - theta[j - 1])) < 1e-10);
      }
      CHECK(error(fit.rss(), (design * theta - y).squaredNorm()) < 1e-12);
    }
  }
  const auto both = lsq::ols(spline, x, x, {.constraints = {lsq::increasing(), lsq::decreasing()}});
  CHECK(error(both.coefficients(), VectorXd::Constant(p, x.mean())) < 1e-14);
  const auto pinned =
      lsq::ols(spline, x, x, {.constraints = {lsq::decreasing(), lsq::through(0.5, 7)}});
  CHECK(error(pinned.predict_at(0.5), 7) < 1e-15);
}

TEST_CASE("constraints can determine dependent columns, or leave them aliased") {
  Random random(5);
  MatrixXd dummies = MatrixXd::Zero(30, 3), contrasts(30, 2);
  for (Index i = 0; i < 30; ++i) dummies(i, i % 3) = 1;
  contrasts << dummies.col(0) - dummies.col(2), dummies.col(1) - dummies.col(2);
  const VectorXd y = random.normal(30);
  const auto want = lsq::ols(lsq::polynomial(1), contrasts, y);
  const auto fit =
      lsq::ols(lsq::polynomial(1), dummies, y, {.constraints = lsq::equal(vec({0, 1, 1, 1}), 0)});
  CHECK(fit.aliased().empty());
  CHECK(error(fit.coefficients().head(3), want.coefficients()) < 1e-13);
  CHECK(error(fit.covariance().topLeftCorner(3, 3), want.covariance(), 1) < 1e-13);
  CHECK(error(fit.confidence_band(dummies).upper, want.confidence_band(contrasts).upper) < 1e-12);
  CHECK(error(fit.f_test().statistic, want.f_test().statistic) < 1e-12);

  MatrixXd twice(30, 2);
  twice << random.normal(30), VectorXd::Zero(30);
  twice.col(1) = 0.1 * twice.col(0);
  const auto aliased =
      lsq::ols(lsq::polynomial(1), twice, y, {.constraints = lsq::through({3, 0.3}, 1)});
  const auto single =
      lsq::ols(lsq::polynomial(1), MatrixXd(twice.col(0)), y, {.constraints = lsq::through(3, 1)});
  CHECK(aliased.aliased() == std::vector<Index>{2});
  CHECK(aliased.coefficients()[2] == 0);
  CHECK(error(aliased.standard_errors().head(2), single.standard_errors()) < 1e-12);
  CHECK(error(aliased.confidence_band(twice).upper,
              single.confidence_band(MatrixXd(twice.col(0))).upper) < 1e-12);
  CHECK(lsq::detail::is_nan(aliased.confidence_band(MatrixXd::Ones(1, 2).eval()).upper[0]));
}

TEST_CASE("an equality under a ridge or under forgetting is the fit without that column") {
  Random random(6);
  const MatrixXd x = random.normal(60, 3), fewer = x.leftCols(2);
  const VectorXd y = random.normal(60);
  const auto line = lsq::polynomial(1);
  const lsq::Constraint no_last = lsq::equal(vec({0, 0, 0, 1}), 0);
  const auto fit = lsq::ols(line, x, y, {.ridge = 20, .constraints = no_last});
  const auto want = lsq::ols(line, fewer, y, {.ridge = 20});
  CHECK(error(fit.effective_parameters(), want.effective_parameters()) < 1e-13);
  CHECK(error(fit.standard_errors().head(3), want.standard_errors()) < 1e-12);
  CHECK(error(fit.prediction_band(x).upper, want.prediction_band(fewer).upper) < 1e-12);

  lsq::Accumulator stream(line, 3, {.constraints = no_last}), reduced(line, 2);
  for (int round = 0; round < 2; ++round) {
    stream.forget(0.5), reduced.forget(0.5);
    stream.add(x, VectorXd(y.array() + round)), reduced.add(fewer, VectorXd(y.array() + round));
  }
  const auto copy = stream;
  CHECK(error(copy.solve().standard_errors().head(3), reduced.solve().standard_errors()) < 1e-12);
  CHECK(error(lsq::rolling(line, x, y, 20, {.constraints = no_last}).leftCols(3),
              lsq::rolling(line, fewer, y, 20), 1) < 1e-12);
}

TEST_CASE("the active-set method in plain precision serves many responses from one factor") {
  using namespace lsq::detail;
  Random random(9);
  const MatrixXd x = random.uniform(40, 8), gram = x.transpose() * x;
  Ldlt<double> ldlt;
  ldlt.lower.reset(8, 0, Padding::whole_packs);
  RowMatrix<double> normals(8, 8);
  for (Index j = 0; j < 8; ++j) {
    normals(j, j) = 1;
    for (Index i = j; i < 8; ++i) ldlt.lower(i, j) = gram(i, j);
  }
  ldlt.factor([](Index, double) { return true; });
  ActiveSet<double> solver(root_of_inverse(ldlt, 0, 0), normals, 0);
  const VectorXd zeros = VectorXd::Zero(8);
  for (int trial = 0; trial < 50; ++trial) {
    const VectorXd y = x * random.normal(8) + random.normal(40);
    VectorXd theta = x.transpose() * y;
    ldlt.solve(theta.data(), 1);
    REQUIRE(solver.solve(theta.data(), zeros.data(), zeros.data()) ==
            ActiveSet<double>::Outcome::solved);
    for (const Index j : solver.active()) theta[j] = 0;
    CHECK(nnls_defect(x, y, theta) < 1e-13);
  }
}

TEST_CASE("each response has its own active constraints") {
  Random random(7);
  const MatrixXd x = random.normal(30, 5), y = random.normal(30, 4);
  const auto fit = lsq::ols(x, y, {.constraints = lsq::non_negative()});
  for (Index r = 0; r < 4; ++r) CHECK(nnls_defect(x, y.col(r), fit.coefficients().col(r)) < 1e-14);
  CHECK(fails_with("fit each alone", [&] { (void)fit.standard_errors(); }));
}

TEST_CASE("constraints that repeat each other are met, and those that contradict are named") {
  Random random(8);
  const VectorXd x = random.uniform(20), y = random.normal(20);
  const auto solve = [&](const lsq::Constraints& constraints, Index degree = 1) {
    return lsq::ols(lsq::polynomial(degree), x, y, {.constraints = constraints});
  };
  CHECK(solve({lsq::through(0.1, 0.3), lsq::through(0.2, 0.6), lsq::through(0.7, 2.1)})
            .degrees_of_freedom() == 20);
  const VectorXd a = random.normal(4), b = random.normal(4), mixed = 0.1 * a + 0.7 * b;
  CHECK(
      solve({lsq::equal(a, 1), lsq::equal(b, 1), lsq::equal(mixed, 0.8)}, 3).degrees_of_freedom() ==
      18);
  CHECK(fails_with("contradict", [&] {
    solve({lsq::equal(a, 1), lsq::equal(b, 1), lsq::equal(mixed, 0.9)}, 3);
  }));
  CHECK(fails_with("constraint 0 (through) and constraint 1 (non_negative, row 0) contradict", [&] {
    solve({lsq::through(0, -1), lsq::non_negative()});
  }));
  CHECK(fails_with("cannot hold", [&] { solve(lsq::at_least(vec({0, 0}), 1)); }));
  CHECK(fails_with("B-splines", [&] { solve(lsq::increasing()); }));
  CHECK(fails_with("has 4 columns", [&] { solve(lsq::equal(a, 1)); }));
  CHECK(fails_with("2 values a point", [&] { solve(lsq::through({1, 2}, 1)); }));
  CHECK(fails_with("no value in row 0", [] { (void)lsq::bounds(1, 0); }));
  CHECK(fails_with("value of through", [] { (void)lsq::through(1, HUGE_VAL); }));
}

}  // namespace test
