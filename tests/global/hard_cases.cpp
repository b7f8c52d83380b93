// Inputs at offsets, with dependent columns, or at the reach of the precision.
#include "global/formula.hpp"
#include "support/catch.hpp"

namespace test::hard_cases {
namespace {

/// The fractional parts of (i + 1)²·a.
VectorXd scattered(double a, Index n = 200) {
  const Eigen::ArrayXd values = sequence(n, 1).array().square() * a;
  return values - values.floor();
}
VectorXd scatter(Index n = 200) { return 0.35 * (scattered(0.7320508075, n).array() - 0.5); }

const VectorXd along = scattered(0.6180339887), across = scattered(0.4142135623);
constexpr double undefined = lsq::detail::not_a_number<double>;

}  // namespace

TEST_CASE("A surface over a road in map coordinates predicts its own fitted values") {
  const auto to_millimetres = [](const Eigen::ArrayXd& x) -> VectorXd {
    return (1000 * x).round() / 1000;
  };
  const MatrixXd x = side_by_side({to_millimetres(5e5 + 30 * along.array()),
                                   to_millimetres(5.4e6 + 1000 * (0.03 * along.array()).sin())});
  const VectorXd y = along + scatter();
  for (const Index degree : {2, 3, 4, 6}) {
    const auto fit = lsq::ols(lsq::polynomial(degree), x, y);
    CHECK(std::abs(fit.predict(x)[0] - along[0]) < 0.05);
    CHECK(error((y - fit.predict(x)).squaredNorm(), fit.rss()) < 1e-6);
    CHECK(fit.confidence_band(x).lower.allFinite());
  }
}

TEST_CASE("Weights do not hide an exact dependence") {
  for (const Index n : {1000, 300, 20'000}) {
    for (const Index period : {20, 2, 7, 100}) {
      VectorXd x(n), w(n);
      for (Index i = 0; i < n; ++i) {
        x[i] = i % period == 0 ? 1 : 0, w[i] = i < n / 2 ? 1 / 0.09 : 1 / 0.49;
      }
      const VectorXd y = x + scatter(n);
      lsq::Accumulator first(lsq::polynomial(2), 1), second = first;
      first.add(x.head(n / 3), y.head(n / 3), w.head(n / 3));
      second.add(x.tail(n - n / 3), y.tail(n - n / 3), w.tail(n - n / 3));
      first.merge(second);
      const Formula line = Formula::polynomial(1, x, y, w);
      for (const auto& fit : {lsq::wls(lsq::polynomial(2), x, y, w), first.solve()}) {
        CHECK(fit.aliased() == std::vector<Index>{2});
        CHECK(error(fit.standard_errors()[1], line.standard_errors(n)[1]) < 1e-12);
      }
    }
  }
}

TEST_CASE("Penalised errors keep their digits on dependent columns") {
  const VectorXd a = (8e7 * along).array().round(), b = (2e7 * across).array().round();
  for (const double ridge : {1.0, 1e-3}) {
    const auto fit =
        lsq::ols(lsq::linear(), side_by_side({a, b, a + b}), along + scatter(), {.ridge = ridge});
    // As ridge → 0 the estimate is the shortest: θ_a = (2α − β)/3 for the fit α·a + β·b.
    const Formula two(side_by_side({VectorXd::Ones(200), a, b}), along + scatter());
    const VectorXd c = vec({0, 2, -1}) / 3;
    CHECK(error(fit.standard_errors()[1], std::sqrt(c.dot(two.inverse * c) * two.rss(0) / 197)) <
          1e-9);
  }
}

TEST_CASE("Monomials inside a combinator are centred") {
  const VectorXd t = sequence(240, 0, 360), i = sequence(240);
  const VectorXd y =
      20 * (i.array() / 240 - 0.4).square() * (i.array() * std::numbers::pi / 12).sin() +
      scatter(240).array();
  const auto check = [&](const auto& basis) {
    const MatrixXd design = lsq::design_matrix(basis, t);
    const Formula want(design, y);
    for (const double origin : {0.0, 8640.0 * 196'759}) {
      const VectorXd x = t.array() + origin;
      const auto fit = lsq::ols(basis, x, y);
      CHECK(fit.rank() == design.cols());
      CHECK(overall_error(fit.predict(x), want.fitted) < 1e-8);
      const VectorXd after = x.array() + 0.25, before = x.array() - 0.25;
      CHECK(overall_error(fit.derivative(x), 2 * (fit.predict(after) - fit.predict(before))) <
            1e-6);
      if (origin == 0) CHECK(error(fit.coefficients(), want.coefficients) < 1e-9);
      lsq::Accumulator stream(basis, 1);
      for (Index row = 0; row < 240; ++row) stream.add_one(x[row], y[row]);
      CHECK(overall_error(stream.solve().predict(x), want.fitted) < 1e-8);
    }
  };
  const auto trend = lsq::polynomial(2);
  const auto wave = lsq::fourier(1, 8640);
  check(lsq::tensor(trend, wave));
  check(lsq::tensor(trend, lsq::no_intercept(wave)));
  check(wave + trend);
  check(lsq::tensor(lsq::no_intercept(wave), trend));
}

TEST_CASE("A window gives NaN for each coefficient that it does not determine") {
  const VectorXd x = sequence(6), y = vec({1, 3, undefined, undefined, 9, 11});
  const MatrixXd lines = lsq::rolling(lsq::linear(), x, y, 3, {.skip_missing = true});
  CHECK(error(lines.col(1).tail(4), vec({2, undefined, undefined, 2})) < 1e-14);
  CHECK(error(lines.col(0).tail(4), vec({1, undefined, undefined, 1})) < 1e-14);
  const MatrixXd planes =
      lsq::rolling(lsq::linear(), side_by_side({x, vec({0, 0, 0, 1, 1, 1})}), 1 + 2 * x.array(), 3);
  CHECK(error(planes.row(2).transpose(), vec({1, 2, undefined})) < 1e-14);
  CHECK(error(planes.row(5).transpose(), vec({undefined, 2, undefined})) < 1e-14);
}

TEST_CASE("A prediction that the data do not determine has no band") {
  const VectorXd y = vec({10, 11, 12, 20, 21, 22, 30, 31, 32});
  for (const double code : {0.0, -0.5, 2000.0}) {
    const auto columns = [&](const VectorXd& a, const VectorXd& b) {
      return side_by_side(
          {a.array() + code, b.array() + code, (a.array() + code) * (b.array() + code)});
    };
    const auto fit =
        lsq::ols(lsq::linear(),
                 columns(vec({0, 0, 0, 1, 1, 1, 0, 0, 0}), vec({0, 0, 0, 0, 0, 0, 1, 1, 1})), y);
    const auto band = fit.confidence_band(columns(vec({0, 1, 0, 1}), vec({0, 0, 1, 1})));
    const double half = 2.446911851145 / std::sqrt(3);  // R's qt(0.975, 6), and σ = 1
    CHECK(error(band.upper, vec({11 + half, 21 + half, 31 + half, undefined})) < 1e-10);
  }
}

TEST_CASE("A function of one's own that is rounding noise is left out, and a jump is not") {
  const auto basis = lsq::functions([](double t) { return std::sin(std::numbers::pi * t); },
                                    [](double t) { return std::fmod(t, 5) == 0 ? 1e-20 : 0; });
  for (const double origin : {0.0, 1900.0, 1.7e9}) {
    CHECK(lsq::ols(basis, sequence(200, origin), along).aliased() == std::vector<Index>{1});
  }
}

TEST_CASE("A ridge on high powers is that of the formula, or is refused") {
  const VectorXd y = along + scatter(), years = 2000 + 20 * along.array();
  MatrixXd ridge = MatrixXd::Identity(6, 6);
  ridge(0, 0) = 0;
  CHECK(overall_error(lsq::ols(lsq::polynomial(5), years, y, {.ridge = 1}).predict(years),
                      Formula::polynomial(5, years, y, {}, ridge).fitted) < 1e-11);
  const VectorXd seconds = 1.7e9 + 86400 * along.array();
  CHECK(
      fails_with("limit", [&] { return lsq::ols(lsq::polynomial(9), seconds, y, {.ridge = 1}); }));
}

TEST_CASE("Dummies imply an intercept") {
  const VectorXd g = vec({0, 0, 0, 1, 1, 1}), y = vec({101, 99, 100, 100, 102, 99});
  const auto fit = lsq::ols(side_by_side({1 - g.array(), g}), y);
  CHECK(error(fit.r_squared(), 1. / 41) < 1e-12);
  CHECK(error(fit.f_test().p_value, 0.76764392) < 1e-7);  // R's anova(lm(y ~ g))

  const VectorXd level = (along.array() > 0.3).cast<double>().replicate(50, 1),
                 other = across.replicate(50, 1);
  for (const double mean : {3.0, 1e9}) {
    const VectorXd many = mean + (level + scatter(10'000)).array();
    const auto dummies = lsq::ols(side_by_side({level, other, 1 - level.array()}), many);
    CHECK(error(dummies.r_squared(),
                lsq::ols(lsq::linear(), side_by_side({level, other}), many).r_squared()) < 1e-10);
    // A column that is only nearly constant is no intercept: R² stays about zero.
    CHECK(lsq::ols(side_by_side({1e9 + level.array(), other}), many).f_test().numerator_dof == 2);
  }
}

TEST_CASE("A row of leverage 1 spoils only the robust errors that rest on it") {
  const MatrixXd x = side_by_side({sequence(8), vec({0, 0, 0, 0, 0, 0, 0, 1})});
  const VectorXd y = vec({1, 3, 2, 5, 4, 6, 8, 20});
  const MatrixXd covariance = lsq::robust_covariance(lsq::ols(lsq::linear(), x, y), x, y);
  CHECK(error(std::sqrt(covariance(1, 1)), 0.19124737) < 1e-7);  // HC3 of the first seven rows
  CHECK(std::isnan(covariance(2, 2)));
}

TEST_CASE("Errors after forgetting are those of the estimator") {
  const double factor = GENERATE(0.99, 0.8);
  const VectorXd x = 2000 + 10 * along.array(), y = 2 * along + scatter();
  lsq::Accumulator stream(lsq::polynomial(1), 1), fresh = stream;
  VectorXd w(200);
  for (Index i = 0; i < 200; ++i) {
    if (i > 30) stream.forget(factor);
    i % 50 == 45 ? stream.add(x.segment(i, 1), y.segment(i, 1)) : stream.add_one(x[i], y[i]);
    w[i] = std::pow(factor, 199 - std::max<Index>(i, 30));
  }
  fresh.merge(stream);
  const MatrixXd design = side_by_side({VectorXd::Ones(200), x.array() - 2005});
  const Formula want(design, y, w);
  const MatrixXd h = want.inverse * design.transpose() * w.cwiseAbs2().asDiagonal() * design;
  const double variance = want.rss(0) / (w.sum() - h.trace()) * (h * want.inverse)(1, 1);
  CHECK(error(stream.solve().covariance()(1, 1), variance) < 1e-11);
  CHECK(error(fresh.solve().covariance()(1, 1), variance) < 1e-11);
}

TEST_CASE("Statistics do not come from coefficients rounded to float") {
  const Eigen::VectorXf x = Eigen::VectorXf::LinSpaced(200, 0, 16e6F),
                        y = (2e-7F * x.array()).sin();
  const auto fit = lsq::ols(lsq::polynomial(7), x, y);
  const Formula want = Formula::polynomial(7, x.cast<double>(), y.cast<double>());
  CHECK(error(fit.t_values()[7], want.coefficients(7) / want.standard_errors(200)[7]) < 1e-5);
  CHECK(fails_with("float cannot hold", [&] { return fit.coefficients(); }));
}

TEST_CASE("merge refuses the same basis on other columns") {
  lsq::Accumulator first(lsq::on_columns({0}, lsq::linear()), 2),
      second(lsq::on_columns({1}, lsq::linear()), 2);
  second.add_one({1, 2}, 3);
  CHECK(fails_with("same basis", [&] { first.merge(second); }));
}

TEST_CASE("The order of like columns does not decide the fit") {
  const VectorXd x = sequence(50), y = (x / 8).array().sin();
  for (const Index step : {1, 49, 13}) {
    for (const double width : {3.0, 5.0, 10.0}) {
      VectorXd centres(50);
      for (Index i = 0; i < 50; ++i) centres[i] = x[i * step % 50];
      CHECK(overall_error(lsq::ols(lsq::rbf(centres, width), x, y).predict(x), y) <
            (width < 5 ? 1e-4 : 1e-5));
    }
  }
}

TEST_CASE("Past the reach of the precision a fit is right or refused") {
  const VectorXd x = sequence(6), y = vec({1, 3, 2, 5, 4, 6}), w = vec({1, 1, 1e32, 1, 1, 1});
  // The line through the heavy row: Σ(x − 2)(y − 2)/Σ(x − 2)².
  for (const double origin : {0.0, 1.7e9}) {
    CHECK(error(lsq::wls(lsq::linear(), x.array() + origin, y, w).coefficients()[1], 20. / 19) <
          1e-12);
  }
  lsq::Accumulator stream(lsq::linear(), 1);
  stream.add(x, y, w);
  CHECK(fails_with("limit", [&] { return stream.solve(); }));
  CHECK(fails_with("limit", [&] { return lsq::ols(lsq::linear(), x, y, {.ridge = 1e308}); }));

  const auto spline = lsq::bspline(3, lsq::uniform_knots(3, 20, along));
  const VectorXd noisy = along + scatter();
  const auto smooth = [&](double lambda) {
    return lsq::ols(spline, along, noisy, {.penalty = lsq::difference_penalty(23, 2, lambda)});
  };
  CHECK(overall_error(smooth(1e18).predict(along), Formula::polynomial(1, along, noisy).fitted) <
        1e-9);
  CHECK(fails_with("limit", [&] { return smooth(1e28); }));

  for (const double range : {1.0, 4e5}) {
    Random random(5);
    const MatrixXd wide = 4e5 + range * random.normal(10, 61).array();
    const auto fit = lsq::ols(lsq::linear(), wide, random.normal(10), {.ridge = 1e-6});
    CHECK(error(fit.p_values(), VectorXd::Ones(62)) < 1e-5);
  }
}

namespace {

struct NoUnitSum {
  [[nodiscard]] static Index size(Index /*d*/) { return 1; }
  [[nodiscard]] static Index unit_sum(Index /*d*/) { return 0; }
  static void evaluate(const lsq::ConstRows<>& x, lsq::Rows<> out) { out = x; }
};

}  // namespace

TEST_CASE("A unit sum of 0 declares no intercept") {
  const VectorXd x = sequence(6), y = vec({1, 3, 2, 5, 4, 6});
  CHECK(error(lsq::ols(NoUnitSum{}, x, y).r_squared(), 68. * 68 / (55 * 91)) <
        1e-13);  // (Σxy)²/Σx²Σy².
}

TEST_CASE("An accumulator is deduced from the sizes of matrices, and counts missing rows") {
  const MatrixXd x = sequence(6), y = side_by_side({vec({1, undefined, 2, 5, undefined, 6}), x});
  const VectorXd w = vec({1, 1, 0, 1, 1, 1});
  lsq::Accumulator stream(lsq::polynomial(1), x.cols(), y.cols(), {.skip_missing = true});
  stream.add(x, y, w);
  stream.add_one(1, y.row(1));
  CHECK(stream.solve().summary().find("3 (3 left out as missing)") != std::string::npos);
  const auto fit = lsq::wls(lsq::polynomial(1), x, y, w, {.skip_missing = true});
  CHECK(fit.summary().find("3 (2 left out as missing)") != std::string::npos);
  CHECK(lsq::Accumulator(lsq::polynomial(1), x.cols(), y.cols()).observations() == 0);
}

}  // namespace test::hard_cases
