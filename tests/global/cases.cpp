// Ordinary inputs that other libraries get wrong. For `six` on 0 … 5, Sxx = Syy = 35/2 and
// Sxy = 31/2. So its line is 9/7 + (31/35)·x, R² is (31/35)², and ridge adds to Sxx.
#include "global/formula.hpp"
#include "support/catch.hpp"

namespace test::cases {
namespace {

const VectorXd counts = sequence(6), six = vec({1, 3, 2, 5, 4, 6}), ones = VectorXd::Ones(6);

}  // namespace

TEST_CASE("An offset is not taken for lost rank") {
  for (const double offset : {1.7e9, 1.7e12, -1.7e14}) {
    const VectorXd x = sequence(6, offset, 10);
    CHECK(error(lsq::ols(lsq::linear(), x, six).coefficients()[1], 31. / 350) < 1e-13);
    CHECK(error(lsq::ols(side_by_side({ones, x}), six).coefficients()[1], 31. / 350) < 1e-13);
    const auto last = lsq::ols(side_by_side({x, 3 * ones}), six);
    CHECK(error(last.coefficients(), vec({31. / 350, (9. / 7 - offset * 31 / 350) / 3})) < 1e-13);
    CHECK(error(last.r_squared(), 961. / 1225) < 1e-13);
  }
}

TEST_CASE("Rank does not depend on units") {
  const VectorXd flag = vec({0, 1, 0, 1, 1, 0}), y = 2 * ones + counts + 5 * flag;
  CHECK(error(lsq::ols(lsq::linear(), side_by_side({1e7 * counts, flag}), y).coefficients(),
              vec({2, 1e-7, 5})) < 1e-13);
}

TEST_CASE("Raw powers far from zero") {
  const VectorXd x = sequence(12, 2000), y = ((x.array() - 2005) / 5).pow(6);
  const auto fit = lsq::ols(lsq::polynomial(6), x, y);
  CHECK(fit.rank() == 7);
  CHECK(error(fit.predict_at(2011), std::pow(1.2, 6)) < 1e-13);
  CHECK(error(fit.coefficients()[6], std::pow(5, -6)) < 1e-13);
  CHECK(error(fit.derivative(vec({2010})), vec({1.2})) < 1e-13);  // 6·1⁵/5
}

TEST_CASE("Data in float are summed in double") {
  constexpr Index n = 2'000'000;
  Eigen::MatrixXf x(n, 2);
  Eigen::VectorXf y(n);
  for (Index i = 0; i < n; ++i) {
    const float a = static_cast<float>(5000 + i % 1001), b = static_cast<float>(3000 + i % 997);
    x.data()[i] = a, x.data()[n + i] = b, y.data()[i] = 7 + 2 * a - 3 * b;
  }
  CHECK(lsq::ols(lsq::linear(), x, y).coefficients() == Eigen::Vector3f(7, 2, -3));
}

TEST_CASE("The dummy trap drops the later column, in any order") {
  const VectorXd g = vec({0, 0, 0, 1, 1, 1});
  for (const MatrixXd& x : {side_by_side({ones, g, ones - g}), side_by_side({g, ones - g, ones}),
                            side_by_side({g, ones, ones - g})}) {
    const auto fit = lsq::ols(x, six);
    CHECK(fit.aliased() == std::vector<Index>{2});
    CHECK(error(fit.predict(x), vec({2, 2, 2, 5, 5, 5})) < 1e-14);
    const Formula kept(x.leftCols(2), six);
    CHECK(error(fit.coefficients(), vec({kept.coefficients(0), kept.coefficients(1), 0})) < 1e-14);
    CHECK(error(fit.standard_errors().head(2), kept.standard_errors(6)) < 1e-13);
    CHECK(std::isnan(fit.standard_errors()[2]));
  }
}

TEST_CASE("Dependence that rounding hides is found, at any n") {
  const auto fit = lsq::ols(side_by_side({ones, 0.1 * counts, 0.1 * counts + 273.15 * ones}), six);
  CHECK(fit.rank() == 2);
  CHECK(error(fit.coefficients()[1], 62. / 7) < 1e-13);
  for_each_instruction_set([] {
    for (const Index n : {10, 1000, 100'000}) {
      Random random(3);
      const VectorXd celsius = 30 * random.uniform(n), other = random.normal(n);
      const MatrixXd x =
          side_by_side({celsius, celsius.array() + 273.15, other, 0.3 * celsius - 0.7 * other});
      CHECK(lsq::ols(lsq::linear(), x, random.normal(n)).aliased() == std::vector<Index>{2, 4});
    }
  });
}

TEST_CASE("Rows of zero weight do not count, whatever they hold") {
  for (const double held : {2.0, 1e300}) {
    const auto fit = lsq::wls(lsq::linear(), vec({0, 1, held, 3, 4, 5}), vec({1, 3, held, 5, 4, 6}),
                              vec({1, 1, 0, 1, 0, 1}));
    // R's summary(lm(six ~ counts, weights = c(1, 1, 0, 1, 0, 1))).
    CHECK(error(fit.coefficients(), vec({1.5762711864, 0.9661016949})) < 1e-10);
    CHECK(fit.degrees_of_freedom() == 2);
    CHECK(error(fit.standard_errors(), vec({0.5399841465, 0.1825479596})) < 1e-9);
  }
}

TEST_CASE("The scale of the weights does not matter") {
  for (const double scale : {1.0, 0.01, 1e-300, 1e300}) {
    const auto fit = lsq::wls(lsq::linear(), counts, six, scale * vec({1, 4, 1, 4, 1, 4}));
    // R's summary(lm(six ~ counts, weights = c(1, 4, 1, 4, 1, 4))).
    CHECK(error(fit.coefficients(), vec({1.8490566038, 0.8396226415})) < 1e-10);
    CHECK(error(fit.standard_errors(), vec({0.6398424512, 0.1959109402})) < 1e-9);
  }
}

TEST_CASE("Ridge leaves the intercept alone") {
  const VectorXd y = six + 100 * ones, want = vec({103.5 - 2.5 * 31 / 55, 31. / 55});
  CHECK(error(lsq::ols(lsq::linear(), counts, y, {.ridge = 10}).coefficients(), want) < 1e-13);
  CHECK(error(lsq::ols(side_by_side({counts, ones}), y, {.ridge = 10}).coefficients(),
              want.reverse()) < 1e-13);
}

TEST_CASE("A large or a constant y") {
  const auto large = lsq::ols(lsq::linear(), counts, six + 1e15 * ones);
  CHECK(error(large.coefficients()[1], 31. / 35) < 1e-13);
  CHECK(error(large.r_squared(), 961. / 1225) < 1e-13);
  CHECK(error(lsq::residuals(large, counts, six + 1e15 * ones)[0], -2. / 7) < 1e-13);
  for (const Index n : {6, 20'000}) {
    const auto constant = lsq::ols(lsq::linear(), sequence(n), VectorXd::Constant(n, 0.1));
    CHECK(constant.coefficients() == Eigen::Vector2d(0.1, 0));
    CHECK(std::isnan(constant.r_squared()));
  }
}

TEST_CASE("A fit to integers does not wrap their powers") {
  const std::vector<int> x{2000, 2001, 2002, 2003, 2004};
  const std::vector<std::int64_t> y{8'000'000'000, 8'012'006'001, 8'024'024'008, 8'036'054'027,
                                    8'048'096'064};
  CHECK(lsq::design_matrix(lsq::polynomial(3), x)(0, 3) == 8e9);
  CHECK(error(lsq::ols(lsq::polynomial(3), x, y).coefficients(), vec({0, 0, 0, 1}), 1) < 1e-12);
}

TEST_CASE("Centring does not change the model") {
  const VectorXd x = sequence(6, 1), y = 1 + 2 * x.array().square();
  CHECK(error(lsq::ols(lsq::functions([](double t) { return t * t; }), x, y).coefficients(),
              vec({1, 2})) < 1e-13);
  const auto through_origin = lsq::no_intercept(lsq::polynomial(2));
  CHECK(error(lsq::ols(through_origin, x, y).coefficients(),
              Formula(lsq::design_matrix(through_origin, x), y).coefficients) < 1e-13);
}

TEST_CASE("A value that has left the window leaves no trace") {
  for (const double spike : {1e9, -1e280}) {
    VectorXd x = sequence(12, 1);
    x[2] = spike;
    const MatrixXd lines = lsq::rolling(lsq::linear(), x, sequence(12, 3, 2), 4);
    CHECK(lines.topRows(3).array().isNaN().all());
    CHECK(error(lines.bottomRows(6), Eigen::RowVector2d(1, 2).replicate(6, 1)) < 1e-13);
  }
}

TEST_CASE("A spline fits its last knot") {
  const VectorXd x = sequence(9, 0, 0.125), y = x.array().cube();
  const auto fit = lsq::ols(lsq::bspline(3, {0, 0, 0, 0, 0.5, 1, 1, 1, 1}), x, y);
  // By Marsden's identity, each coefficient of x³ is the product of three knots in a row.
  CHECK(error(fit.coefficients(), vec({0, 0, 0, 0.5, 1}), 1) < 1e-14);
  CHECK(error(fit.predict_at(1), 1) < 1e-14);
}

TEST_CASE("A column of rounding noise is left out") {
  for (const double offset : {0.0, 2000.0}) {
    for (const Index repeats : {1, 2000}) {
      const VectorXd y = vec({3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8}).replicate(repeats, 1),
                     x = sequence(y.size(), offset);
      // The columns are orthogonal, and the means of the four phases are 13/3, 13/3, 11/3 and 5.
      const VectorXd want = vec({13, 1, -1, -1, 0}) / 3;
      CHECK(error(lsq::ols(lsq::fourier(2, 4), x, y).coefficients(), want) < 1e-12);
      const auto tenths = lsq::ols(lsq::fourier(2, 0.4), 0.1 * x, y);
      CHECK(tenths.aliased() == std::vector<Index>{4});
      CHECK(error(tenths.coefficients(), want) < 1e-9);
    }
  }
}

TEST_CASE("No result refers to a temporary") {
  using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const auto make = [] {
    return lsq::ols(lsq::polynomial(1), RowMajor(counts), VectorXd(six) * 35);
  };
  const auto theta = make().coefficients();
  const auto band = make().confidence_band(RowMajor(counts) * 2);
  const auto streamed =
      [] {
        lsq::Accumulator accumulator(lsq::linear(), 1);
        accumulator.add(RowMajor(counts), 35 * six);
        return accumulator;
      }()
          .solve()
          .coefficients();
  CHECK(error(theta, vec({45, 31})) < 1e-13);
  CHECK(error(streamed, vec({45, 31})) < 1e-13);
  CHECK(error(band.value, sequence(6, 45, 62)) < 1e-13);
}

TEST_CASE("Forgetting at rest stays finite, and recovers") {
  for (const double rest : {0.0, 2.0}) {
    lsq::Accumulator accumulator(lsq::polynomial(2), 1);
    const auto add = [&](double x, double y) {
      accumulator.forget(0.995);
      accumulator.add_one(x, y);
    };
    for (const double x : {-1, 0, 1, 5}) add(x, x);
    for (Index i = 0; i < (rest > 0 ? 1'000'000 : 200'000); ++i) {
      add(rest, 1 + 2 * rest + 3 * rest * rest);
      if (i % 4999 == 0) REQUIRE(accumulator.solve().coefficients().allFinite());
    }
    CHECK(accumulator.solve().rank() == 1);
    for (const double x : {3, 4}) add(x, 1 + 2 * x + 3 * x * x);
    CHECK(error(accumulator.solve().coefficients(), vec({1, 2, 3})) < 1e-12);
  }
}

}  // namespace test::cases
