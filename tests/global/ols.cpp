// Closed forms, every path against the formula, forms of input, and misuse.
#include "global/formula.hpp"
#include "support/catch.hpp"

namespace test {
namespace {

/// Whether plain precision served, so that a test knows which path it has checked.
template <class B>
bool is_plain(const B& basis, const MatrixXd& x, const MatrixXd& y) {
  using namespace lsq::detail;
  const BasisRef<double> erased(basis);
  const DesignStructure structure(erased.structure(x.cols()), y.cols());
  const lsq::Options options;
  return solve_plain<double>({{erased, structure}, settings_of<double>(options)},
                             {view<double>("x", x), view<double>("y", y)})
      .has_value();
}

template <class Fit>
void check_against(const Fit& fit, const Formula& want, const MatrixXd& x) {
  CHECK(overall_error(fit.coefficients(), want.coefficients) < 1e-13);
  CHECK(overall_error(fit.predict(x), want.fitted) < 1e-12);
  CHECK(error(fit.rss(), want.rss) < 2e-12);
  CHECK(error(fit.standard_errors().col(0), want.standard_errors(fit.observations())) < 1e-12);
}

}  // namespace

TEST_CASE("The slope is Sxy / Sxx, and residuals are orthogonal to X") {
  Random random(4);
  const VectorXd x = random.normal(50), y = random.normal(50), centred = x.array() - x.mean();
  const auto fit = lsq::ols(lsq::linear(), x, y);
  CHECK(error(fit.coefficients()[1], centred.dot(y) / centred.squaredNorm()) < 1e-13);
  const VectorXd residuals = lsq::residuals(fit, x, y);
  CHECK(std::abs(residuals.sum()) + std::abs(residuals.dot(x)) < 1e-13);
  CHECK(error(residuals.squaredNorm(), fit.rss()) < 1e-13);
}

TEST_CASE("A function in the span is recovered") {
  const VectorXd x = sequence(30, 0.1, 0.2), y = 2 + 3 * x.array().sin() - 0.5 * x.array().log();
  const auto fit = lsq::ols(
      lsq::functions([](double t) { return std::sin(t); }, [](double t) { return std::log(t); }), x,
      y);
  CHECK(error(fit.coefficients(), vec({2, 3, -0.5})) < 1e-13);
  CHECK(error(fit.predict_at(1), 2 + 3 * std::sin(1)) < 1e-13);
}

TEST_CASE("Dense sums match the formula at every tile shape") {
  using Shape = std::array<Index, 3>;
  const Shape shape =
      GENERATE(Shape{3, 1, 1}, Shape{20, 3, 1}, Shape{21, 2, 9}, Shape{257, 4, 2}, Shape{300, 5, 1},
               Shape{301, 6, 3}, Shape{1000, 8, 1}, Shape{9001, 3, 2}, Shape{300, 37, 1});
  const Index n = shape[0], p = shape[1], k = shape[2];
  const double noise = GENERATE(1.0, 1e-3), apart = GENERATE(1.0, 1e-3);
  const bool weighted = GENERATE(false, true), intercept = GENERATE(false, true);
  CAPTURE(n, p, k, noise, apart, weighted, intercept);
  Random random(5);
  MatrixXd x = random.uniform(n, p);
  if (intercept) x.col(0).setOnes();
  if (p > 2) x.col(2) = (1 - apart) * x.col(1) + apart * x.col(2);
  const MatrixXd y = x * (1 + random.uniform(p, k).array()).matrix() + noise * random.normal(n, k);
  const VectorXd w = weighted ? random.uniform(n) : VectorXd();
  const Formula want(x, y, w);
  for_each_instruction_set(
      [&] { check_against(weighted ? lsq::wls(x, y, w) : lsq::ols(x, y), want, x); });
  if (intercept && n >= 1000) CHECK(is_plain(lsq::identity(), x, y) == (apart == 1));
}

TEST_CASE("A level that the sample misses does not rule out plain precision") {
  Random random(21);
  for (int trial = 0; trial < 8; ++trial) {
    const VectorXd u = random.uniform(9000), flag = (2 * u).array().floor();
    const MatrixXd x = side_by_side({flag, (u.array() < 0.495).cast<double>()});
    const MatrixXd y = 1 + 3 * flag.array() + random.normal(9000).array();
    CHECK(is_plain(lsq::linear(), x, y));
    check_against(lsq::ols(lsq::linear(), x, y), Formula(lsq::design_matrix(lsq::linear(), x), y),
                  x);
  }
}

TEST_CASE("Sorted and periodic x do not rule out plain precision") {
  const VectorXd t = sequence(20'000), y = Random(23).normal(20'000);
  for (const double period : {20'000.0, 365.25, 78.0, 64.0}) {
    CAPTURE(period);
    CHECK(is_plain(lsq::fourier(25, period), t, y));
  }
}

TEST_CASE("Many columns and many chunks agree with extended sums") {
  Random random(6);
  for (const auto& [n, p] : {std::pair<Index, Index>{700, 150}, {1'200'000, 6}}) {
    const MatrixXd x = random.normal(n, p);
    const VectorXd y = x * VectorXd::Ones(p) + random.normal(n);
    lsq::Accumulator accumulator(lsq::identity(), p);
    accumulator.add(x, y);
    const auto fit = lsq::ols(x, y);
    CHECK(is_plain(lsq::identity(), x, y));
    CHECK(error(fit.coefficients(), accumulator.solve().coefficients()) < 1e-13);
    CHECK((x.transpose() * lsq::residuals(fit, x, y)).norm() < 1e-13 * static_cast<double>(n));
  }
}

TEST_CASE("Polynomial moments match the formula") {
  const Index degree = GENERATE(0, 1, 2, 3, 10), n = GENERATE(45, 1003, 8300);
  const bool weighted = GENERATE(false, true);
  CAPTURE(degree, n, weighted);
  Random random(7);
  const MatrixXd x = random.uniform(n), y = (12 * x).array().sin() + 0.3 * random.normal(n).array();
  const VectorXd w = weighted ? random.uniform(n) : VectorXd();
  const Formula want = Formula::polynomial(degree, x, y, w);
  const auto basis = lsq::polynomial(degree);
  for_each_instruction_set(
      [&] { check_against(weighted ? lsq::wls(basis, x, y, w) : lsq::ols(basis, x, y), want, x); });
  if (n > 1000) CHECK(is_plain(basis, x, y));
}

TEST_CASE("Banded sums match the formula") {
  const Index degree = GENERATE(0, 1, 3), n = GENERATE(90, 3000);
  const double noise = GENERATE(0.3, 1e-3);
  Random random(8);
  const MatrixXd x = random.uniform(n), y = side_by_side({5 + x.array(), x.array().square()}) +
                                            noise * random.normal(n, 2);
  const VectorXd w = random.uniform(n);
  const auto basis = lsq::bspline(degree, lsq::quantile_knots(degree, 9, x));
  const MatrixXd design = lsq::design_matrix(basis, x);
  check_against(lsq::ols(basis, x, y), Formula(design, y), x);
  const auto fit = lsq::wls(basis, x, y, w);
  const auto dense = lsq::wls(design, y, w);
  check_against(fit, Formula(design, y, w), x);
  CHECK(error(fit.confidence_band(x).upper, dense.confidence_band(design).upper, 1) < 1e-12);
  CHECK(error(lsq::influence(fit, x, y, w).studentized,
              lsq::influence(dense, design, y, w).studentized, 1) < 1e-9);
  CHECK(error(fit.condition_number(), dense.condition_number()) < 1e-3);
  if (n > 1000) CHECK(is_plain(basis, x, y));
}

TEST_CASE("Monomials of several predictors match the formula far from zero") {
  Random random(9);
  const MatrixXd x = ((40 * random.uniform(200, 3)).array().floor() + 1000).matrix(),
                 y = random.normal(200);
  const auto basis = lsq::polynomial(3);
  const Formula want(lsq::design_matrix(basis, x), y);  // whole numbers, so the powers are exact
  const auto fit = lsq::ols(basis, x, y);
  check_against(fit, want, x);
  CHECK(error(fit.coefficients(), want.coefficients) < 1e-13);
  CHECK(error(fit.predict_at(x.row(7)), want.fitted.row(7)) < 1e-12);
}

TEST_CASE("Aliased monomials get no coefficient, and the others are those of the kept columns") {
  Random random(10);
  const VectorXd year = (20 * random.uniform(60)).array().floor() + 2000,
                 flag = (2 * random.uniform(60)).array().floor();
  const VectorXd y = random.normal(60), zero = VectorXd::Zero(60),
                 seven = VectorXd::Constant(60, 7);
  for (const MatrixXd& x : {side_by_side({year, flag}), side_by_side({flag, year}),
                            side_by_side({year, 2 * year + seven, flag}),
                            side_by_side({seven, year}), side_by_side({zero, year})}) {
    const auto fit = lsq::ols(lsq::polynomial(3), x, y);
    MatrixXd design = lsq::design_matrix(lsq::polynomial(3), x);
    const std::vector<Index> aliased = fit.aliased();
    CHECK(aliased == lsq::ols(design, y).aliased());
    std::vector<Index> kept;
    for (Index j = 0; j < design.cols(); ++j) {
      if (std::count(aliased.begin(), aliased.end(), j) == 0) kept.push_back(j);
    }
    const Formula want(design(Eigen::seqN(0, 60), kept), y);
    CHECK(error(fit.coefficients()(kept), want.coefficients) < 1e-12);
    CHECK(error(fit.standard_errors()(kept), want.standard_errors(60)) < 1e-10);
    const MatrixXd elsewhere = random.normal(5, x.cols());
    CHECK(error(fit.predict(elsewhere),
                lsq::design_matrix(lsq::polynomial(3), elsewhere) * fit.coefficients()) < 1e-9);
  }
}

TEST_CASE("Fewer rows than columns, and splines without data") {
  const auto fit = lsq::ols(lsq::polynomial(200), vec({1, 2, 4}), vec({2, 5, 17}));
  CHECK(fit.rank() == 3);
  CHECK(error(fit.coefficients().head(4), vec({1, 0, 1, 0}), 1) < 1e-14);
  CHECK(std::isnan(fit.sigma()));
  CHECK(lsq::ols(MatrixXd::Zero(3, 2), vec({1, 2, 2})).rss() == 9);

  const auto steps =
      lsq::ols(lsq::bspline(0, {0, 1, 2, 3}), vec({0.5, 0.6, 2.5}), vec({100, 102, 104}));
  CHECK(steps.aliased() == std::vector<Index>{1});
  CHECK(error(steps.predict(vec({0, 1.5, 3})), vec({101, 0, 104}), 1) < 1e-14);
}

TEST_CASE("A column that was left out may overflow at a query") {
  const double nan = lsq::detail::not_a_number<double>, mean = 11.0 / 3;
  const VectorXd y = vec({1, 2, 3, 4, 5, 7});
  for (const Index degree : {1, 3, 60}) {
    const auto fit = lsq::ols(lsq::polynomial(degree), VectorXd::Constant(6, 1e-150), y);
    const VectorXd queries = vec({5, 1e200, nan});
    CHECK(error(fit.predict_at(1e200), mean) < 1e-15);
    CHECK(error(fit.predict(queries), vec({mean, mean, nan})) < 1e-15);
    CHECK(error(fit.derivative(queries), vec({0, 0, nan}), 1) < 1e-15);
    const double upper = mean + 2.570581835636314 * std::sqrt(7.0 / 9);  // R's qt(0.975, 5)
    CHECK(error(fit.confidence_band(vec({1e-150, 5, 1e200, nan})).upper,
                vec({upper, nan, nan, nan})) < 1e-13);
  }
  const VectorXd two = vec({0, 0, 0, 0.001, 0.001, 0.001}), far = vec({100});
  const auto band = lsq::ols(lsq::polynomial(60), two, y).confidence_band(far);
  CHECK(error(band.value, lsq::ols(lsq::linear(), two, y).predict(far)) < 1e-12);
  CHECK(std::isnan(band.upper[0]));
}

TEST_CASE("Every form of input gives the same fit") {
  Random random(11);
  const MatrixXd big = random.normal(600, 6), x = big(Eigen::seqN(0, 300, 2), Eigen::seqN(1, 2, 3));
  const VectorXd y = random.normal(300),
                 want = Formula(lsq::design_matrix(lsq::linear(), x), y).coefficients;
  const auto basis = lsq::polynomial(1);
  const auto check = [&](const auto& fit, double tolerance = 1e-13) {
    CHECK(overall_error(fit.coefficients().template cast<double>(), want) < tolerance);
  };
  const std::vector<double> numbers(y.begin(), y.end());
  check(lsq::ols(basis, Eigen::Matrix<double, -1, -1, Eigen::RowMajor>(x), numbers));
  check(lsq::ols(basis, big(Eigen::seqN(0, 300, 2), Eigen::seqN(1, 2, 3)), std::span(numbers)));
  check(lsq::ols(basis, x.array() * 1.0, y.transpose()));
  check(lsq::wls(basis, x, y.array(), std::vector<int>(300, 2)));
  check(lsq::ols(basis, x.cast<float>(), y.cast<float>()), 1e-6);
  check(lsq::ols(basis, x.cast<long double>(), y.cast<long double>()), 1e-15);
}

TEST_CASE("long double keeps its own digits") {
  using Long = lsq::Vector<long double>;
  const Long x = sequence(30, 1000).cast<long double>(), y = (x.array().square() + 1) / 3;
  const Long theta = lsq::ols(lsq::polynomial(2), x, y).coefficients();
  CHECK(std::abs(theta[2] * 3 - 1) < 2000 * std::numeric_limits<long double>::epsilon());
}

TEST_CASE("Missing rows are skipped on request, and a NaN query gives NaN") {
  const double nan = lsq::detail::not_a_number<double>;
  const VectorXd x = vec({0, 1, nan, 2, 3, 9}), y = vec({1, 3, 100, nan, 7, 100}),
                 w = vec({1, 2, 3, 4, 5, nan});
  const auto fit = lsq::wls(lsq::polynomial(1), x, y, w, {.skip_missing = true});
  CHECK(fit.observations() == 3);
  CHECK(error(lsq::residuals(fit, x, y), vec({0, 0, nan, nan, 0, 81}), 1) < 1e-14);
  CHECK(std::isnan(fit.predict_at(nan)));
  const auto mean = lsq::ols(lsq::polynomial(0), vec({1, 2, 3}), vec({1, 2, 6}));
  CHECK(error(mean.predict(vec({5, nan})), vec({3, nan})) < 1e-15);
  CHECK(std::isnan(mean.confidence_band(vec({nan})).lower[0]));
  CHECK(mean.predict(VectorXd()).size() == 0);
}

TEST_CASE("Misuse of a fit names its cause") {
  const VectorXd x = vec({0, 1, 2, 4}), y = vec({1, 2, 3, 3});
  const auto line = lsq::polynomial(1);
  const auto fit = lsq::ols(line, x, y);
  CHECK(fails_with("x has 4 rows but y has 3", [&] { return lsq::ols(line, x, y.head(3)); }));
  CHECK(fails_with("x has 4 rows but w has 3", [&] { return lsq::wls(line, x, y, y.head(3)); }));
  CHECK(fails_with("no rows", [&] { return lsq::ols(line, VectorXd(), VectorXd()); }));
  CHECK(fails_with("no row to fit", [&] { return lsq::wls(line, x, y, VectorXd::Zero(4)); }));
  CHECK(
      fails_with("8192", [&] { return lsq::ols(lsq::polynomial(50), MatrixXd::Zero(4, 50), y); }));
  CHECK(fails_with("limit is 256", [&] { return lsq::ols(lsq::polynomial(300), x, y); }));
  CHECK(fails_with("origin", [&] {
    return lsq::ols(line, std::vector<std::int64_t>{0, 1, 2, (1LL << 60) + 1}, y);
  }));
  CHECK(fails_with("not finite in row 0", [&] {
    return lsq::ols(lsq::functions([](double t) { return std::log(t); }), x, y);
  }));
  CHECK(fails_with("too large", [&] { return lsq::ols(line, vec({-1.7e308, 1.7e308, 0, 1}), y); }));
  CHECK(fails_with("ridge is -1", [&] { return lsq::ols(line, x, y, {.ridge = -1}); }));
  CHECK(fails_with("penalty is 3 by 3",
                   [&] { return lsq::ols(line, x, y, {.penalty = MatrixXd::Ones(3, 3)}); }));
  CHECK(fails_with("semidefinite",
                   [&] { return lsq::ols(line, x, y, {.penalty = -100 * MatrixXd::Ones(2, 2)}); }));
  CHECK(fails_with("order", [&] { return lsq::difference_penalty(2, 2); }));
  CHECK(fails_with("1 predictors", [&] { return fit.predict(MatrixXd::Zero(2, 2)); }));
  CHECK(fails_with("1 predictors", [&] { return fit.predict_at(x); }));
  CHECK(fails_with("predictor is 1", [&] { return fit.derivative(x, 1); }));
  CHECK(fails_with("level is 95", [&] { return fit.confidence_band(x, 95); }));
  CHECK(fails_with("w is not positive", [&] { return fit.prediction_band(x, x); }));
  CHECK(fails_with("response is 1", [&] { return fit.covariance(1); }));
  CHECK(fails_with("known_variance", [&] { return fit.chi_square(); }));
  CHECK(fails_with("3 names", [&] { return fit.summary({"a", "b", "c"}); }));
  CHECK(fails_with("not the rows of the fit", [&] { return lsq::influence(fit, x, y, y); }));
}

}  // namespace test
