// Statistics against R's lm and sandwich, and penalties against their formulas.
#include <Eigen/Eigenvalues>

#include "global/formula.hpp"
#include "support/catch.hpp"

namespace test {
namespace {

struct Lm {
  MatrixXd x;
  VectorXd y;
  VectorXd w;
  lsq::Fit<lsq::Polynomial<>> fit;
};

Lm lm(const std::string& model) {
  const Csv data = reference("data/" + model.substr(0, model.find('_')));
  const VectorXd w = model == "mtcars_weighted" ? reference("data/mtcars_weights").y()
                                                : VectorXd::Ones(data.rows());
  const auto basis = lsq::polynomial(model == "cars_degree2" ? 2 : 1);
  return {
      data.x(), data.y(), w,
      w.isOnes() ? lsq::ols(basis, data.x(), data.y()) : lsq::wls(basis, data.x(), data.y(), w)};
}

constexpr double as_r = 1e-10;

}  // namespace

TEST_CASE("Coefficient tables are R's") {
  for (const auto& [model, want] : reference("expected/lm_coefficients").grouped({"model"})) {
    INFO(model);
    const auto [x, y, w, fit] = lm(model);
    CHECK(error(fit.coefficients(), want.column("estimate")) < as_r);
    CHECK(error(fit.standard_errors(), want.column("std_error")) < as_r);
    CHECK(error(fit.covariance().diagonal().cwiseSqrt(), want.column("std_error")) < as_r);
    CHECK(error(fit.t_values(), want.column("t")) < as_r);
    CHECK(error(fit.p_values(), want.column("p")) < as_r);
    CHECK(error(fit.coefficient_intervals().lower, want.column("lower95")) < as_r);
    CHECK(error(fit.coefficient_intervals().upper, want.column("upper95")) < as_r);
    for (int kind = 0; kind < 4; ++kind) {
      const MatrixXd robust = lsq::robust_covariance(fit, x, y, w, static_cast<lsq::Robust>(kind));
      CHECK(error(robust.diagonal().cwiseSqrt(), want.column("hc" + std::to_string(kind))) < as_r);
    }
  }
}

TEST_CASE("Summary statistics are R's") {
  for (const auto& [model, want] : reference("expected/lm_summary").grouped({"model"})) {
    const auto fit = lm(model).fit;
    const lsq::FTest f = fit.f_test();
    const std::map<std::string, double> got{{"n", fit.observations()},
                                            {"df_model", f.numerator_dof},
                                            {"df_residual", fit.degrees_of_freedom()},
                                            {"rss", fit.rss()},
                                            {"sigma", fit.sigma()},
                                            {"r_squared", fit.r_squared()},
                                            {"adj_r_squared", fit.adjusted_r_squared()},
                                            {"f", f.statistic},
                                            {"f_p", f.p_value},
                                            {"log_lik", fit.log_likelihood()},
                                            {"aic", fit.aic()},
                                            {"bic", fit.bic()}};
    for (const auto& [name, value] : got) {
      INFO(model + ' ' + name);
      CHECK(error(value, want.number(0, name)) < as_r);
    }
  }
}

TEST_CASE("Residuals and influence are R's") {
  for (const auto& [model, want] : reference("expected/lm_rows").grouped({"model"})) {
    INFO(model);
    const auto [x, y, w, fit] = lm(model);
    const auto influence = w.isOnes() ? lsq::influence(fit, x, y) : lsq::influence(fit, x, y, w);
    CHECK(error(fit.predict(x), want.column("fitted")) < as_r);
    CHECK(error(lsq::residuals(fit, x, y), want.column("residual")) < as_r);
    CHECK(error(influence.leverage, want.column("hat")) < as_r);
    CHECK(error(influence.standardized, want.column("rstandard")) < as_r);
    CHECK(error(influence.studentized, want.column("rstudent")) < as_r);
    CHECK(error(influence.cooks_distance, want.column("cooks_distance")) < as_r);
  }
}

TEST_CASE("Bands are R's") {
  for (const std::string data : {"cars", "mtcars"}) {
    for (const auto& [model, want] : reference("expected/lm_predict_" + data).grouped({"model"})) {
      INFO(model);
      const MatrixXd x =
          data == "cars"
              ? MatrixXd(want.column("speed"))
              : side_by_side({want.column("wt"), want.column("hp"), want.column("disp")});
      const auto fit = lm(model).fit;
      const auto confidence = fit.confidence_band(x), prediction = fit.prediction_band(x);
      CHECK(error(confidence.value, want.column("fit")) < as_r);
      CHECK(error(confidence.lower, want.column("conf_lower95")) < as_r);
      CHECK(error(confidence.upper, want.column("conf_upper95")) < as_r);
      CHECK(error(prediction.lower, want.column("pred_lower95")) < as_r);
      CHECK(error(prediction.upper, want.column("pred_upper95")) < as_r);
      CHECK(error(fit.prediction_band(x, VectorXd::Constant(x.rows(), 1e30)).upper,
                  confidence.upper) < as_r);
    }
  }
}

TEST_CASE("A summary shows R's numbers, names and aliased terms") {
  const auto holds = [](const std::string& text, const std::string& part) {
    return text.find(part) != std::string::npos;
  };
  const std::string text = lm("mtcars").fit.summary({"wt", "hp", "disp"});
  INFO(text);
  // The numbers of R's summary(lm(mpg ~ wt + hp + disp, mtcars)).
  CHECK(holds(text, "\nwt               -3.80089       1.066    -3.565   0.00133 **\n"));
  CHECK(holds(text, "Residual standard error: 2.639 on 28 degrees of freedom"));
  CHECK(holds(text, "F-statistic: 44.57 on 3 and 28 degrees of freedom, p-value: 8.65e-11"));
  const std::string aliased =
      lsq::ols(lsq::polynomial(2), vec({0, 1, 0, 1}), vec({1, 2, 3, 5})).summary();
  CHECK(holds(aliased, "1 left out"));
  CHECK(holds(aliased.substr(aliased.find("x^2")), "aliased"));
}

TEST_CASE("A row that the fit must pass through has no residual measures") {
  const VectorXd x = vec({0, 0, 0, 1}), y = vec({1, 2, 4, 9});
  const auto influence = lsq::influence(lsq::ols(lsq::polynomial(1), x, y), x, y);
  CHECK(error(influence.leverage, vec({1, 1, 1, 3}) / 3) < 1e-14);
  CHECK(std::isnan(influence.cooks_distance[3]));
}

TEST_CASE("Known variances give absolute errors and normal quantiles") {
  Random random(12);
  const VectorXd x = random.normal(20), y = 1e3 * random.normal(20), w = random.uniform(20);
  const auto fit = lsq::wls(lsq::polynomial(2), x, y, w, {.known_variance = true});
  const Formula want = Formula::polynomial(2, x, y, w);
  CHECK(error(fit.covariance(), want.inverse) < 1e-12);
  CHECK(error(fit.chi_square(), want.rss(0)) < 1e-12);
  const VectorXd errors = want.inverse.diagonal().cwiseSqrt();
  const double z = 1.959963984540054;  // R's qnorm(0.975)
  CHECK(error(fit.coefficient_intervals().upper, want.coefficients + z * errors) < 1e-12);
  const double likelihood = ((w.array() / (2 * std::numbers::pi)).log().sum() - want.rss(0)) / 2;
  CHECK(error(fit.aic(), 6 - 2 * likelihood) < 1e-12);
}

TEST_CASE("Penalised fits match their formulas") {
  const Index n = GENERATE(8, 60, 8200);
  const double lambda = GENERATE(0.1, 1e9);
  CAPTURE(n, lambda);
  Random random(13);
  const VectorXd x = 3 + random.uniform(n).array(), w = random.uniform(n);
  const VectorXd y = 50 + (6 * x).array().sin() + 0.3 * random.normal(n).array();
  const auto check = [&](const auto& basis, const lsq::Options& options, const MatrixXd& penalty) {
    const MatrixXd design = lsq::design_matrix(basis, x);
    const Formula want(design, y, w, penalty);
    const auto fit = lsq::wls(basis, x, y, w, options);
    const MatrixXd map = want.inverse * design.transpose() * w.cwiseSqrt().asDiagonal();
    const double trace = (map.transpose().cwiseProduct(w.cwiseSqrt().asDiagonal() * design)).sum();
    const double variance = want.rss(0) / (static_cast<double>(n) - trace);
    CHECK(overall_error(fit.coefficients(), want.coefficients) < 1e-11);
    CHECK(error(fit.rss(), want.rss(0)) < 1e-9);
    CHECK(error(fit.effective_parameters(), trace) < 1e-9);
    CHECK(error(lsq::influence(fit, x, y, w).leverage.sum(), trace) < 1e-9);
    CHECK(overall_error(fit.covariance(), variance * map * map.transpose()) < 1e-8);
    const auto band = fit.confidence_band(x.head(1));
    const double multiplier = lsq::detail::t_quantile(0.975, fit.degrees_of_freedom());
    CHECK(error(band.upper[0] - band.value[0],
                multiplier * std::sqrt(variance) * (design.row(0) * map).norm()) < 1e-8);
  };
  check(lsq::polynomial(3), {.ridge = lambda}, lambda * MatrixXd(vec({0, 1, 1, 1}).asDiagonal()));
  const auto spline = lsq::bspline(3, lsq::uniform_knots(3, 9, 3.0, 4.0));
  check(spline, {.penalty = lsq::difference_penalty(12, 2, lambda)},
        lsq::difference_penalty(12, 2, lambda));
  check(spline, {.ridge = lambda}, lambda * MatrixXd::Identity(12, 12));
}

TEST_CASE("A difference penalty is DᵀD") {
  MatrixXd d(2, 4);
  d << 1, -2, 1, 0, 0, 1, -2, 1;
  CHECK(lsq::difference_penalty(4, 2, 3) == 3 * d.transpose() * d);
}

TEST_CASE("The condition number is that of X with unit columns") {
  Random random(14);
  const VectorXd x = 2 + random.uniform(40).array(), y = random.normal(40);
  const auto condition = [](const MatrixXd& design) {
    const MatrixXd unit = design.colwise().normalized();
    const VectorXd squares =
        Eigen::SelfAdjointEigenSolver<MatrixXd>(unit.transpose() * unit).eigenvalues();
    return std::sqrt(squares.maxCoeff() / squares.minCoeff());
  };
  const MatrixXd design = lsq::design_matrix(lsq::polynomial(3), x);
  CHECK(error(lsq::ols(lsq::polynomial(3), x, y).condition_number(), condition(design)) < 1e-4);
  CHECK(error(lsq::ols(design.rowwise().reverse(), y).condition_number(), condition(design)) <
        1e-4);
  CHECK(error(lsq::ols(design.rightCols(3), y).condition_number(), condition(design.rightCols(3))) <
        1e-4);
  CHECK(error(lsq::ols(side_by_side({design, x}), y).condition_number(), condition(design)) < 1e-4);
}

TEST_CASE("Derivatives are those of the fitted function") {
  Random random(15);
  const MatrixXd x = 5 + random.uniform(50, 2).array();
  const Eigen::ArrayXd a = x.col(0), b = x.col(1);
  const auto surface = lsq::ols(lsq::polynomial(3), x, side_by_side({a.cube() + a * b * b, a * b}));
  CHECK(error(surface.derivative(x, 0), side_by_side({3 * a * a + b * b, b})) < 1e-11);
  CHECK(error(surface.derivative(x, 1), side_by_side({2 * a * b, a})) < 1e-11);
  const double omega = 4 * std::numbers::pi;
  const auto seasons =
      lsq::ols(lsq::polynomial(2) + lsq::fourier(1, 0.5), a, a * a + (omega * a).sin());
  CHECK(error(seasons.derivative(a), 2 * a + omega * (omega * a).cos(), 1) < 1e-11);
  const auto spline = lsq::ols(lsq::bspline(3, lsq::uniform_knots(3, 4, 5.0, 6.0)), a, a.cube());
  CHECK(error(spline.derivative(a), 3 * a * a) < 1e-11);
}

}  // namespace test
