// Robust fits against MASS::rlm, and the choice of a penalty against mgcv::gam.
#include "lsq/robust.hpp"

#include "lsq/basis.hpp"
#include "lsq/constraints.hpp"
#include "lsq/reml.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

namespace test {

// MASS 7.3-58: rlm(stack.loss ~ ., stackloss, acc = 1e-14, maxit = 999) and its summary.
TEST_CASE("robust fits match rlm on stackloss") {
  const Csv plant = reference("data/stackloss");
  const MatrixXd x = plant.x();
  const VectorXd y = plant.y(), w = VectorXd::LinSpaced(21, 1, 21);
  const auto line = lsq::polynomial(1);

  const auto fit = lsq::ols(line, x, y, {.loss = lsq::huber()});
  CHECK(error(fit.coefficients(),
              vec({-41.0264853733, 0.8293857702539, 0.9260594155486, -0.1278463179654})) < 1e-9);
  CHECK(error(fit.standard_errors(),
              vec({9.806872294353, 0.1111749623199, 0.3033934033496, 0.1288463456868})) < 1e-9);
  CHECK(error(fit.sigma(), 2.440489045993) < 1e-9);
  CHECK(error(lsq::robustness_weights(fit, x, y)[20], 0.3680837817777) < 1e-9);
  CHECK(error(fit.rss(), lsq::residuals(fit, x, y).squaredNorm()) < 1e-9);
  CHECK(lsq::detail::is_nan(fit.r_squared()));

  const auto weighted = lsq::wls(line, x, y, w, {.loss = lsq::huber()});  // weights = 1:21
  CHECK(error(weighted.coefficients()[3], -0.05710562678881) < 1e-9);
  CHECK(error(weighted.standard_errors()[3], 0.09518250472723) < 1e-9);
  CHECK(error(lsq::robustness_weights(weighted, x, y, w)[2], 0.6800957380718) < 1e-9);

  // method = "MM" with lqs.control = list(nsamp = "exact"). Its scale stops at steps of 1e-5.
  const auto mm = lsq::ols(line, x, y, {.loss = lsq::tukey()});
  CHECK(error(mm.coefficients(),
              vec({-41.52345487576, 0.938853183389, 0.5794654309336, -0.1129212278356})) < 1e-4);
  CHECK(error(mm.standard_errors(),
              vec({9.307197770792, 0.1055104349699, 0.2879350645724, 0.1222814354421})) < 1e-4);
  CHECK(error(mm.sigma(), 1.911954808778) < 1e-4);
  CHECK(lsq::robustness_weights(mm, x, y)[20] == 0);
  CHECK(lsq::ols(line, x, y, {.loss = lsq::tukey()}).coefficients() == mm.coefficients());

  MatrixXd both(21, 2);
  both << w, 1e6 * y;
  const auto two = lsq::ols(line, x, both, {.loss = lsq::huber()});
  CHECK(error(two.standard_errors().col(1), 1e6 * fit.standard_errors()) < 1e-9);
}

TEST_CASE("tukey survives a far cluster of a fifth of the rows") {
  Random random(11);
  for (const Index n : {50, 1500}) {
    VectorXd x = random.uniform(n), y = 1 + 2 * x.array() + 0.01 * random.normal(n).array();
    x.head(n / 5).array() += 1000;
    x.array() += 1.7e9;
    y[n - 1] = std::nan("");
    const auto fit =
        lsq::ols(lsq::polynomial(1), x, y, {.skip_missing = true, .loss = lsq::tukey()});
    CHECK(std::abs(fit.coefficients()[1] - 2) < 0.02);
    CHECK(fit.observations() == n - 1);
    // The slope of 0.8·n rows, uniform on [0, 1], errs by σ·√(12/0.8n).
    CHECK(error(fit.standard_errors()[1], 0.01 * std::sqrt(15 / static_cast<double>(n))) < 0.3);
    const VectorXd weights = lsq::robustness_weights(fit, x, y);
    CHECK(weights.head(n / 5).isZero(0));
    CHECK(lsq::detail::is_nan(weights[n - 1]));
  }
}

TEST_CASE("data that are exact but for outliers have a scale of zero") {
  const VectorXd x = VectorXd::LinSpaced(30, 0, 2.9);
  for (const lsq::Loss& loss : {lsq::huber(), lsq::tukey()}) {
    for (const double slope : {0.0, 0.7}) {
      VectorXd y = slope * x, trust = VectorXd::Ones(30);
      CHECK(lsq::ols(lsq::polynomial(1), x, y, {.loss = loss}).sigma() == 0);
      y[4] = 9, y[17] = -1e30, trust[4] = trust[17] = 0;
      const auto fit = lsq::ols(lsq::polynomial(1), x, y, {.loss = loss});
      CHECK(error(fit.coefficients(), vec({0, slope}), 1) < 1e-15);
      CHECK(fit.sigma() == 0);
      CHECK(lsq::robustness_weights(fit, x, y) == trust);
    }
  }
}

TEST_CASE("a robust fit is the weighted fit with its own weights") {
  Random random(12);
  const VectorXd x = random.uniform(80);
  VectorXd y = (3 * x.array()).tanh() + 0.05 * random.normal(80).array();
  y.head(8).array() += 5;
  const auto spline = lsq::bspline(3, lsq::uniform_knots(3, 5, x));
  for (const lsq::Loss& loss : {lsq::huber(), lsq::tukey()}) {
    lsq::Options options{.penalty = lsq::difference_penalty(spline.size(1), 2, 0.1), .loss = loss};
    if (loss.tuning < 2) options.constraints = {lsq::increasing(), lsq::through(0.5, 0.9)};
    const auto fit = lsq::ols(spline, x, y, options);
    options.loss = {};
    const auto same = lsq::wls(spline, x, y, lsq::robustness_weights(fit, x, y), options);
    CHECK(error(fit.coefficients(), same.coefficients(), 1) < 1e-10);
    CHECK(error(fit.predict(x), (3 * x.array()).tanh(), 1) < 0.1);
  }
}

TEST_CASE("a loss works on windows, and is refused where it has no meaning") {
  const VectorXd x = VectorXd::LinSpaced(9, 0, 8), y = x.array().sin();
  const auto line = lsq::polynomial(1);
  const lsq::Options robust{.loss = lsq::huber()};
  CHECK(error(lsq::rolling(line, x, y, 9, robust).row(8).transpose(),
              lsq::ols(line, x, y, robust).coefficients()) < 1e-12);
  CHECK(fails_with("all rows at once", [&] {
    lsq::Accumulator stream(line, 1, robust);
    stream.add(x, y);
    (void)stream.solve();
  }));
  MatrixXd few(4, 2);  // three coefficients from four rows
  few << -1, -1, 1, -1, 0, 0, 1, 1;
  CHECK(fails_with("not converged", [&] {
    (void)lsq::ols(line, few, vec({0, -1, 2, 1}), robust);
  }));
  CHECK(fails_with("tuning", [] { (void)lsq::tukey(1); }));
  CHECK(
      fails_with("with a loss", [&] { (void)lsq::influence(lsq::ols(line, x, y, robust), x, y); }));
  CHECK(fails_with("with a loss",
                   [&] { (void)lsq::robustness_weights(lsq::ols(line, x, y), x, y); }));
}

// mgcv 1.8-41: gam(y ~ X - 1, paraPen = list(X = list(P)), method = "REML") at conv.tol = 1e-12.
TEST_CASE("reml picks the penalty that gam picks") {
  const Csv crash = reference("data/mcycle");
  const VectorXd x = crash.x(), y = crash.y();
  const auto spline = lsq::bspline(3, VectorXd(VectorXd::LinSpaced(27, -9, 69)));
  lsq::Options options{.penalty = lsq::difference_penalty(23), .choose_penalty = lsq::reml()};
  const auto fit = lsq::ols(spline, x, y, options);
  CHECK(error(fit.penalty_factor(), 0.2929216822287) < 1e-9);
  CHECK(error(fit.effective_parameters(), 12.21353683648) < 1e-9);
  CHECK(error(fit.predict(x)[59], -115.0824008944) < 1e-9);

  // A straight line leaves nothing for the penalised part.
  const VectorXd straight = 1e9 + 2 * x.array();
  CHECK(error(lsq::ols(spline, x, straight, options).predict(x), straight) < 1e-15);

  options.known_variance = true;  // scale = 1, weights = 1/400
  const auto known = lsq::wls(spline, x, y, VectorXd(VectorXd::Constant(133, 1.0 / 400)), options);
  CHECK(error(known.penalty_factor(), 0.00057044544185) < 1e-9);

  const Csv plant = reference("data/stackloss");  // P = diag(3), beside an intercept
  lsq::Accumulator stream(lsq::polynomial(1), 3, {.ridge = 1, .choose_penalty = lsq::reml()});
  stream.add(plant.x(), plant.y());
  CHECK(error(stream.solve().penalty_factor(), 16.0799928858) < 1e-9);
  CHECK(fails_with("needs a penalty",
                   [&] { (void)lsq::ols(spline, x, y, {.choose_penalty = lsq::reml()}); }));
}

}  // namespace test
