// Tests between models, errors that are not independent, and calibration. The numbers are from R
// 4.2 with sandwich 3.0 and lmtest, for f = lm(mpg ~ wt + hp + disp, mtcars).
#include "lsq/lsq.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

using namespace test;

namespace {

struct Motors {
  MatrixXd x = reference("data/mtcars").x();
  VectorXd y = reference("data/mtcars").y();
  VectorXd w = reference("data/mtcars_weights").y().array() + 0.5;
  VectorXd ids = VectorXd::NullaryExpr(32, [](Index i) { return static_cast<double>(i % 7); });
  lsq::Fit<lsq::Polynomial<>> fit = lsq::ols(lsq::polynomial(1), x, y);
};

bool agree(const MatrixXd& got, const VectorXd& want, double relative = 1e-10) {
  UNSCOPED_INFO(got.transpose() << "\nbut R gives\n" << want.transpose());
  return ((got - want).array().abs() <= relative * want.array().abs()).all();
}

VectorXd numbers_of(const lsq::FTest& test) { return vec({test.statistic, test.p_value}); }

}  // namespace

TEST_CASE("Clustered and Newey-West errors are those of R's sandwich") {
  const auto [x, y, w, ids, fit] = Motors();
  const auto weighted = lsq::wls(lsq::polynomial(1), x, y, w);
  const auto errors = [](const MatrixXd& v) -> MatrixXd { return v.diagonal().cwiseSqrt(); };
  // vcovCL(f, cluster = (0:31) %% 7) and NeweyWest(f, lag = 3, prewhite = FALSE).
  CHECK(agree(errors(robust_covariance(fit, x, y, lsq::clustered(ids))),
              vec({3.16718880400696, 1.229605526607222, 0.008606434475948, 0.009706052912173})));
  CHECK(agree(errors(robust_covariance(weighted, x, y, w, lsq::clustered(ids))),
              vec({3.074662431903136, 1.41033525516384, 0.008685114779239, 0.012941917779274})));
  CHECK(agree(errors(robust_covariance(fit, x, y, lsq::newey_west(3))),
              vec({1.787782324398729, 0.79502608570345, 0.006843521112232, 0.006300097175450})));
  CHECK(agree(errors(robust_covariance(weighted, x, y, w, lsq::newey_west(3))),
              vec({2.14797034964304, 0.997005202420668, 0.007449730073201, 0.008824458694889})));
}

TEST_CASE("Clusters and lags that cannot serve are refused") {
  const Motors m;
  const auto refuses = [&](const char* words, const auto& kind) {
    return fails_with(words, [&] { return robust_covariance(m.fit, m.x, m.y, kind); });
  };
  CHECK(refuses("ids has 3", lsq::clustered(std::vector{1, 2, 3})));
  CHECK(refuses("two clusters", lsq::clustered(std::vector(32, 1))));
  CHECK(refuses("lags is 32", lsq::newey_west(32)));
  CHECK(refuses("lags is -1", lsq::newey_west(-1)));
  CHECK(fails_with("no integer", [&] { return lsq::clustered(m.y); }));
}

TEST_CASE("with_covariance reaches the tests, the bands and the summary") {
  const Motors m;
  const auto carried = robust_covariance(m.fit, m.x, m.y, lsq::clustered(m.ids));
  const MatrixXd point{{3, 150, 200}};
  for (const auto& fit :
       {m.fit.with_covariance(carried), m.fit.with_covariance(MatrixXd(carried))}) {
    // coeftest(f, V), waldtest(f, vcov = V), and x'b + qt(0.975, 28) * sqrt(x'Vx [+ sigma^2]).
    CHECK(agree(fit.p_values(), vec({2.617761475828e-12, 4.477843603832e-03, 1.151791621332e-03,
                                     0.9237804738071})));
    CHECK(agree(numbers_of(fit.f_test()), vec({34.87915847867, 1.355510663749e-09})));
    CHECK(agree(fit.confidence_band(point).upper, vec({21.55506868731})));
    CHECK(agree(fit.prediction_band(point).upper, vec({26.29438786651})));
    CHECK(fit.covariance() == carried);
    CHECK(fit.summary().find("F-statistic: 34.88") != std::string::npos);
  }
  auto changed = carried;
  changed *= 4;
  CHECK(agree(numbers_of(m.fit.with_covariance(changed).f_test()).head(1),
              vec({34.87915847867 / 4})));
  CHECK(fails_with("V is 3 by 3", [&] { return m.fit.with_covariance(MatrixXd::Identity(3, 3)); }));
  CHECK(fails_with("negative variance",
                   [&] { return m.fit.with_covariance(-MatrixXd::Identity(4, 4)); }));
}

TEST_CASE("Tests and given covariances do not depend on the origin of x") {
  const VectorXd t = VectorXd::LinSpaced(65, 0, 64), epoch = t.array() + 1.7e9;
  const VectorXd y = 100 + (t / 20).array().sin() + 0.3 * Random(4).normal(65).array();
  const auto at_zero = lsq::ols(lsq::polynomial(3), t, y),
             far_off = lsq::ols(lsq::polynomial(3), epoch, y);
  const auto v = robust_covariance(far_off, epoch, y, lsq::newey_west(2));
  const auto want = at_zero.with_covariance(robust_covariance(at_zero, t, y, lsq::newey_west(2)));
  CHECK(agree(far_off.with_covariance(v).confidence_band(epoch).upper,
              want.confidence_band(t).upper));
  CHECK(agree(numbers_of(far_off.with_covariance(v).f_test()), numbers_of(want.f_test())));
  CHECK(fails_with("too few digits",
                   [&] { return far_off.with_covariance(MatrixXd(v)).confidence_band(epoch); }));
  CHECK(agree(numbers_of(far_off.wald_test(MatrixXd{{0, 0, 1, 1}, {0, 0, 1, 0}}, vec({0, 0}))),
              numbers_of(anova(lsq::ols(lsq::polynomial(1), t, y), at_zero))));

  const auto spline = lsq::ols(lsq::bspline(3, lsq::uniform_knots(3, 3, t)), t, y);
  CHECK(agree(numbers_of(spline.with_covariance(spline.covariance()).f_test()),
              numbers_of(spline.f_test())));
}

TEST_CASE("anova and wald_test agree with R, and refuse what has no meaning") {
  const Motors m;
  const auto line = lsq::polynomial(1);
  const VectorXd weight = m.x.col(0);
  const auto by_weight = lsq::ols(line, weight, m.y);
  // anova(lm(mpg ~ wt, mtcars), f); then Wald's formula on coef(f) and vcov(f).
  CHECK(agree(numbers_of(anova(by_weight, m.fit)), vec({5.983043451646813, 0.006863247197947})));
  CHECK(agree(numbers_of(m.fit.wald_test(MatrixXd{{1, 1, 0, 0}, {0, 0, 1, -1}}, vec({30, 0}))),
              vec({3.15972490806808, 0.05789592560198})));
  CHECK(error(anova(lsq::ols(m.x, m.y), m.fit).p_value, m.fit.p_values()[0]) < 1e-10);

  const VectorXd other = m.y.array().square();
  CHECK(fails_with("fewer parameters first", [&] { return anova(m.fit, by_weight); }));
  CHECK(fails_with("their y differ", [&] { return anova(lsq::ols(line, weight, other), m.fit); }));
  CHECK(fails_with("their y differ", [&] { return anova(lsq::ols(m.x, other), m.fit); }));
  CHECK(
      fails_with("weights differ", [&] { return anova(lsq::wls(line, weight, m.y, m.w), m.fit); }));
  CHECK(fails_with("different rows", [&] {
    return anova(lsq::ols(line, VectorXd(weight.head(9)), VectorXd(m.y.head(9))), m.fit);
  }));
  CHECK(fails_with("dependent", [&] {
    return m.fit.wald_test(MatrixXd::Ones(2, 4), vec({0, 0}));
  }));
  CHECK(fails_with("A is 2 by 3", [&] {
    return m.fit.wald_test(MatrixXd::Ones(2, 3), vec({0, 0}));
  }));
}

TEST_CASE("invert finds the one x of a value, and its calibration interval") {
  const Csv cars = reference("data/cars");
  const auto line = lsq::ols(lsq::polynomial(1), cars.x(), cars.y());
  const auto [value, lower, upper] = line.invert(45, -20, 50);
  // uniroot on each column of predict(lm(dist ~ speed, cars), interval = "prediction").
  CHECK(agree(vec({value, lower, upper}), vec({15.913680068308, 7.809818176678, 24.066104206511})));
  CHECK(line.invert(45, 10, 50).lower == 10);
  CHECK(line.invert(line.predict_at(4), 4, 25).value == 4);
  CHECK(fails_with("does not reach 500", [&] { return line.invert(500, 4, 25); }));
  CHECK(fails_with("range of invert", [&] { return line.invert(45, 25, 4); }));

  const VectorXd t = VectorXd::LinSpaced(9, -4, 4), epoch = t.array() + 1.7e9,
                 y = t.array().square();
  const auto parabola = lsq::ols(lsq::polynomial(2), epoch, y);
  CHECK(parabola.invert(2.25, 1.7e9, 1.7e9 + 4).value == 1.7e9 + 1.5);
  for (const double level : {2.25, 1e-6}) {  // the second has both roots in one cell of the grid
    CHECK(fails_with("several times",
                     [&] { return parabola.invert(level, 1.7e9 - 3.99, 1.7e9 + 4); }));
  }
}

TEST_CASE("Global derivatives of any order are those of the function") {
  const Eigen::ArrayXd t = Eigen::ArrayXd::LinSpaced(257, -2, 2);
  const VectorXd x = t + 1.7e9;
  const auto cubic = lsq::ols(lsq::polynomial(3), x, (t.cube() - t).matrix().eval());
  CHECK(error(cubic.derivative(x, {.order = 0}), cubic.predict(x), 1) < 1e-15);
  CHECK(error(cubic.derivative(x, {.order = 2}), (6 * t).matrix(), 1) < 1e-13);
  CHECK(error(cubic.derivative(1.7e9, {.order = 3}), 6) < 1e-13);
  CHECK(cubic.derivative(1.7e9, {.order = 4}) == 0);
  CHECK(fails_with("order", [&] { return cubic.derivative(x, {.order = -1}); }));

  const auto spline =
      lsq::ols(lsq::bspline(3, lsq::uniform_knots(3, 4, x)), x, t.cube().matrix().eval());
  CHECK(error(spline.derivative(x, {.order = 2}), (6 * t).matrix(), 1) < 1e-11);

  // (t² sin ωt)″ = (2 − ω²t²)·sin ωt + 4ωt·cos ωt.
  const double omega = std::numbers::pi;
  const Eigen::ArrayXd sine = (omega * t).sin(), cosine = (omega * t).cos();
  const auto wave = lsq::ols(lsq::AnyBasis(tensor(lsq::polynomial(2), lsq::fourier(1, 2))), x,
                             (t.square() * sine).matrix().eval());
  CHECK(error(wave.derivative(x, {.order = 2}),
              ((2 - (omega * t).square()) * sine + 4 * omega * t * cosine).matrix(), 1) < 1e-11);
}
