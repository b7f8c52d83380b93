// Data that are common, and whose windows are of low rank or ill conditioned. Their queries get the
// formula's value, and few of them reach the last resort.
#include "local/census.hpp"
#include "local/formula.hpp"
#include "support/catch.hpp"

using namespace test;

namespace {

/// Values and standard errors at all rows. At most a tenth of them may take a slow method.
template <class Fit>
void check_without_cliff(const Fit& fit, const LocalFormula& formula, int degree) {
  const Index n = formula.x.rows();
  const RunningCensus counts;
  const VectorXd values = fit.fitted();
  CHECK(counts.slow() <= n / 10);
  const VectorXd deviations = fit.standard_errors(formula.x) / fit.sigma();
  CHECK(counts.slow() <= 3 * n / 10);
  for (Index i = 0; i < n; i += n / 6) {
    const LocalFormula::Answer answer = formula.polynomial(degree, formula.x.row(i));
    CHECK(error(values[i], answer.value, spread(formula.y)) < 1e-10);
    CHECK(error(deviations[i], std::sqrt(answer.variance)) < 1e-9);
  }
}

}  // namespace

TEST_CASE("a dummy or a far row is no cliff for a Gaussian") {
  Random random(11);
  const MatrixXd plain = random.uniform(400, 2);
  const VectorXd y = random.normal(400);
  MatrixXd dummy = plain, far = plain;
  dummy.col(1) = plain.col(1).array().round();
  far.row(7).setConstant(9999);
  for (const double k : {0.02, 0.05, 0.1}) {
    check_without_cliff(lsq::lwr(lsq::polynomial(1), dummy, y, lsq::gaussian(k)),
                        {dummy, y, log_gaussian, k}, 1);
  }
  check_without_cliff(lsq::lwr(lsq::polynomial(1), far, y, lsq::gaussian(5000)),
                      {far, y, log_gaussian, 5000}, 1);
}

TEST_CASE("ratings and tracks are no cliff for loess") {
  Random random(12);
  const MatrixXd plain = random.uniform(1024, 2);
  const VectorXd y = random.normal(1024), u = (1024 * plain.col(0)).array().floor() / 1024;
  MatrixXd grid = (8 * plain).array().floor(), rating = plain, bent = plain, curved = plain;
  rating.col(1) = (5 * plain.col(1)).array().floor() / 4;
  bent << u, (u.array() - 0.5).abs() / 2;
  curved << u, (3 * u).array().sin();
  for (const MatrixXd& x : {grid, rating, bent, curved}) {
    check_without_cliff(lsq::loess(x, y, {.span = 0.25, .normalize = false}),
                        {x, y, log_compact<3, 3>, 0, 256}, 2);
  }

  const RunningCensus counts;
  CHECK(lsq::loess(grid, y, {.span = 0.1}).fitted().allFinite());
  CHECK(counts[Method::direct] + counts[Method::shared_basis] + counts.slow() == 64);
}

TEST_CASE("the rounding of a straight stretch of track does not move its leverages") {
  Random random(4);
  MatrixXd x = random.uniform(300, 2);
  x.col(0) = (4096 * x.col(0)).array().floor() / 4096;
  x.col(1) = (x.col(0).array() - 0.5).abs() * 0.75;  // exact
  const VectorXd y = random.normal(300);
  const LocalFormula formula{x, y, log_gaussian, 0.04};
  const MatrixXd rounded = 0.7 * x;
  const VectorXd found = lsq::lwr(lsq::polynomial(1), rounded, y, lsq::gaussian(0.028)).leverage();
  for (Index i = 0; i < 300; ++i) {
    if (x(i, 1) > 0.33) CHECK(error(found[i], formula.polynomial(1, x.row(i)).kernel[i]) < 1e-9);
  }
}

TEST_CASE("one heavy row is no cliff") {
  Random random(13);
  const MatrixXd x = random.uniform(1200, 1);
  const VectorXd y = random.normal(1200);
  VectorXd w = VectorXd::Ones(1200);
  w[0] = 1e8;
  const RunningCensus counts;
  const VectorXd values = lsq::lwr(lsq::polynomial(1), x, y, w, lsq::gaussian(0.02)).fitted();
  CHECK(counts.slow() < 12);
  const LocalFormula formula{x, y, log_gaussian, 0.02, 0, w};
  for (Index i = 0; i < 300; ++i) {
    if (std::abs(x(i, 0) - x(0, 0)) > 0.02) continue;
    CHECK(error(values[i], formula.polynomial(1, x.row(i)).value, spread(y)) < 1e-10);
  }
}

TEST_CASE("windows that reweighting empties are no cliff") {
  Random random(14);
  const MatrixXd x = VectorXd::LinSpaced(4000, 0, 1);
  const VectorXd y = (20 * x + random.normal(4000)).array().exp();
  const auto fit = lsq::lowess(x, y, {.span = 0.05});
  const RunningCensus counts;
  const VectorXd values = fit.fitted();
  CHECK(counts.slow() < 200);
  CHECK(counts[Method::plain_window] > 0);
  const LocalFormula plain{x, y, log_compact<3, 3>, 0, 200};
  Index emptied = 0;
  for (Index i = 3000; i < 3900; i += 50) {
    if (fit.robustness_weights().segment(i - 100, 201).any()) continue;
    CHECK(error(values[i], plain.polynomial(1, x.row(i)).value, spread(y)) < 1e-10);
    ++emptied;
  }
  CHECK(emptied > 0);
}

TEST_CASE("a regional dummy is no cliff for the coefficients of a map") {
  Random random(15);
  MatrixXd x = random.uniform(600, 4), design(600, 3);
  x.col(2) = (x.col(0).array() > 0.5).cast<double>();
  design << VectorXd::Ones(600), x.rightCols(2);
  const VectorXd y = random.normal(600);
  const auto fit = lsq::lwr(lsq::on_columns({2, 3}, lsq::linear()), x, y, lsq::gaussian(0.05),
                            {.distance_columns = {0, 1}});
  const RunningCensus counts;
  const MatrixXd effects = fit.coefficients(x);
  CHECK(counts.slow() < 60);
  const LocalFormula formula{x, y, log_gaussian, 0.05, 0, {}, {0, 1}};
  for (Index i = 0; i < 600; i += 40) {
    const Index j = i % 3;
    CHECK(error(effects(i, j), formula.general(design, x.row(i), VectorXd::Unit(3, j)).value,
                spread(y)) < 1e-10);
  }
}

TEST_CASE("a search for the neighbours of many rows skips the widest windows") {
  Random random(16);
  const MatrixXd x = random.uniform(4000, 2);
  const VectorXd y = (12 * x.col(0)).array().sin() + 0.1 * random.normal(4000).array();
  const auto fit_with = [&](const lsq::Bandwidth& bandwidth) {
    return lsq::lwr(lsq::polynomial(1), x, y, lsq::tricube(bandwidth));
  };
  const RunningCensus counts;
  const auto fit =
      fit_with(lsq::cross_validated({lsq::Criterion::aicc, /*neighbours=*/true, false}));
  CHECK(counts[Method::direct] < 25 * 4000);
  for (const Index count : {30, 50, 65, 80, 100, 130, 200, 1000}) {
    CHECK(fit.aicc() < fit_with(lsq::neighbours(count)).aicc() + 1e-3);
  }
}
