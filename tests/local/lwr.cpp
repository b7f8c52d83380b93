// Local fits against closed forms, and on inputs that other libraries get wrong.
#include "lsq/lwr.hpp"

#include <Eigen/LU>

#include "local/awkward.hpp"
#include "lsq/basis.hpp"
#include "lsq/loess.hpp"
#include "support/catch.hpp"

using namespace test;

namespace {

VectorXd counting(Index n) { return VectorXd::LinSpaced(n, 0, static_cast<double>(n - 1)); }
VectorXd zigzag() { return vec({1, 3, 2, 5, 4, 6}); }

}  // namespace

TEST_CASE("the coefficients are (XᵀWX)⁻¹XᵀWy") {
  Random random(1);
  const VectorXd x = random.uniform(60), y = random.normal(60), w = random.uniform(60);
  const MatrixXd X = lsq::design_matrix(lsq::polynomial(2), x);
  const VectorXd weights = w.array() * (-(x.array() - 0.4).square() / (2 * 0.3 * 0.3)).exp();
  const Eigen::Matrix3d gram = X.transpose() * weights.asDiagonal() * X;
  const VectorXd expected = gram.inverse() * (X.transpose() * weights.cwiseProduct(y));

  const auto fit = lsq::lwr(lsq::polynomial(2), x, y, w, lsq::gaussian(0.3));
  CHECK(error(fit.coefficients_at(0.4), expected) < 1e-11);
  CHECK(error(fit.predict_at(0.4), expected.dot(vec({1, 0.4, 0.16}))) < 1e-11);
  CHECK(error(fit.derivative(vec({0.4}))[0], expected.dot(vec({0, 1, 0.8}))) < 1e-11);
  CHECK(fit.rank_at(0.4) == 3);
}

TEST_CASE("the textbook routine on a matrix with a column of ones is local linear") {
  Random random(2);
  const VectorXd x = 1.7e9 + 100 * random.uniform(500).array(), y = random.normal(500);
  MatrixXd X(500, 2);
  X << x, VectorXd::Ones(500);
  const auto matrix = lsq::lwr(lsq::identity(), X, y, lsq::gaussian(3));
  const auto line = lsq::lwr(x, y, lsq::gaussian(3));
  CHECK(error(matrix.fitted(), line.fitted(), 1) < 1e-11);
  CHECK(error(matrix.derivative(X), line.derivative(x), 1) < 1e-11);
  CHECK(error(matrix.coefficients_at(X.row(7)).reverse(), line.coefficients_at(x[7])) < 1e-10);
}

TEST_CASE("a basis without a constant is fitted through the origin") {
  const VectorXd x = counting(6), y = zigzag();
  const VectorXd weights = (-(x.array() - 2.5).square() / 2).exp();
  const double slope = weights.dot(x.cwiseProduct(y)) / weights.dot(x.cwiseAbs2());
  CHECK(error(lsq::lwr(lsq::identity(), x, y, lsq::gaussian(1)).predict_at(2.5), 2.5 * slope) <
        1e-14);
}

TEST_CASE("an endless bandwidth gives the global line") {
  for (const double k : {1e9, 1e300, HUGE_VAL}) {
    CHECK(error(lsq::lwr(counting(6), zigzag(), lsq::gaussian(k)).coefficients_at(1),
                vec({9.0 / 7, 31.0 / 35})) < 1e-14);
    CHECK(error(lsq::lwr(counting(6), zigzag(), lsq::exponential(k)).predict_at(7),
                9.0 / 7 + 31.0 / 5) < 1e-14);
  }
}

TEST_CASE("degree 0 gives the weighted mean") {
  const VectorXd weights = (-(counting(6).array() - 1.2).abs() / (2 * 0.8 * 0.8)).exp();
  const auto fit = lsq::lwr(lsq::polynomial(0), counting(6), zigzag(), lsq::exponential(0.8));
  CHECK(error(fit.predict_at(1.2), weights.dot(zigzag()) / weights.sum()) < 1e-14);
}

TEST_CASE("weights that underflow still decide the fit") {
  const auto at = [](Index degree, double k, double query) {
    return lsq::lwr(lsq::polynomial(degree), counting(6), zigzag(), lsq::gaussian(k))
        .predict_at(query);
  };
  for (const double k : {0.05, 0.01, 1e-9, 1e-200}) {
    CHECK(error(at(1, k, 2.4), 3.2) < 1e-14);
    CHECK(error(at(0, k, 2.4), 2) < 1e-14);
  }
  CHECK(error(at(1, 1, 50), 96) < 1e-14);
  CHECK(error(at(0, 1, 50), 6) < 1e-14);
  CHECK(error(at(1, 1, 1e20), 2e20) < 1e-14);
}

TEST_CASE("x that differ by a rounding are one point") {
  const auto fit = lsq::lwr(vec({0.3, 0.1 + 0.2, 1.3}), vec({1, 3, 4}), lsq::gaussian(0.01));
  CHECK(error(fit.predict_at(0.4), 2.2) < 1e-14);
}

TEST_CASE("units, offsets and row order do not matter") {
  for (const double unit : {1e9, 1e-9}) {  // R: lm(y ~ x, weights = dnorm(x - 2.4)) at 2.4
    CHECK(error(lsq::lwr(unit * counting(6), zigzag(), lsq::gaussian(unit)).predict_at(2.4 * unit),
                3.4038519707) < 1e-10);
  }
  for (const Index d : {1, 2}) {
    for (const Awkward& set : awkward_sets(d == 1 ? 11000 : 300, d, 0.05, 8)) {
      INFO(set.name << ' ' << d);
      const VectorXd w = Random(3).uniform(set.y.size());
      const auto predict = [&](const MatrixXd& x, const VectorXd& y, const VectorXd& weights,
                               double unit) {
        MatrixXd both(set.queries.rows(), 2);
        both << lsq::lwr(x, y, weights, lsq::gaussian(0.05 * unit)).predict(set.queries * unit),
            lsq::lwr(x, y, weights, lsq::tricube(lsq::fraction(0.4))).predict(set.queries * unit);
        return both;
      };
      const MatrixXd expected = predict(set.x, set.y, w, 1);
      CHECK(error(predict(set.x.colwise().reverse(), set.y.reverse(), w.reverse(), 1), expected,
                  1) < 1e-10);
      CHECK(error(predict(set.x, set.y.array() + 1024, w, 1).array() - 1024, expected, 1) < 1e-10);
      for (const double unit : {0x1p-500, 0x1p500}) {
        CHECK(error(predict(set.x * unit, set.y / unit, w * unit, unit) * unit, expected, 1) <
              1e-10);
      }
    }
  }
}

TEST_CASE("whole weights give the fit of repeated rows") {
  const auto weighted =
      lsq::lwr(counting(6), zigzag(), vec({1, 3, 0, 2, 1, 1}), lsq::gaussian(0.7));
  const auto repeated =
      lsq::lwr(vec({0, 1, 1, 1, 3, 3, 4, 5}), vec({1, 3, 3, 3, 5, 5, 4, 6}), lsq::gaussian(0.7));
  CHECK(error(weighted.coefficients_at(2.2), repeated.coefficients_at(2.2)) < 1e-13);
  CHECK(weighted.observations() == 5);
}

TEST_CASE("dependent columns lower the degree") {
  const auto two_values =
      lsq::lwr(lsq::polynomial(3), vec({1, 1, 3, 3}), vec({1, 3, 5, 7}), lsq::gaussian(1));
  CHECK(two_values.rank_at(2) == 2);
  CHECK(error(two_values.coefficients_at(2), vec({0, 2, 0, 0}), 1) < 1e-14);

  MatrixXd temperatures(6, 2);
  temperatures << 0.1 * counting(6), 0.1 * counting(6).array() + 273.15;
  const auto twice = lsq::lwr(temperatures, zigzag(), lsq::gaussian(1e9));
  CHECK(twice.rank_at(temperatures.row(0)) == 2);
  CHECK(error(twice.coefficients_at(temperatures.row(0)), vec({9.0 / 7, 62.0 / 7, 0}), 1) < 1e-13);

  const auto window = lsq::lwr(counting(6), zigzag(), lsq::tricube(0.4));
  CHECK(window.rank_at(1.1) == 1);
  CHECK(window.predict_at(1.1) == 3);
  CHECK(window.rank_at(1.5) == 0);
  CHECK(lsq::detail::is_nan(window.predict_at(1.5)));

  CHECK(lsq::lwr(vec({2}), vec({7})).predict_at(5) == 7);
  CHECK(lsq::lowess(vec({2, 2, 2}), vec({1, 2, 3})).predict_at(5) == 2);
}

TEST_CASE("ties may fill a neighbourhood") {
  const VectorXd x = vec({1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3}),
                 y = vec({1, 2, 3, 6, 4, 5, 6, 9, 7, 8, 9, 12});
  const auto fit = lsq::lowess(x, y, {.span = 0.25, .robust_iterations = 0});
  CHECK(error(fit.fitted(), 3 * x) < 1e-14);
  CHECK(error(fit.predict(vec({1.2, 1.5})), vec({3, 4.5})) < 1e-14);
}

TEST_CASE("a median residual of zero ends the reweighting") {
  const VectorXd x = counting(10).array() + 1;
  CHECK(error(lsq::lowess(x, 3 * x.array() + 2, {.span = 0.4}).predict(vec({-2, 2.5, 13})),
              vec({-4, 9.5, 41})) < 1e-13);
  // R: lowess(0:11, rep(c(2, 5), each = 6), f = 0.5, iter = 0)
  const auto step =
      lsq::lowess(counting(12), vec({2, 2, 2, 2, 2, 2, 5, 5, 5, 5, 5, 5}), {.span = 0.5});
  CHECK(error(step.predict(vec({4, 5, 6, 7})),
              vec({2.3001619185, 3.0693186294, 3.9306813706, 4.6998380815})) < 1e-10);
}

TEST_CASE("a window that reweighting empties takes its plain weights") {
  VectorXd y = counting(12);
  for (Index i = 0; i < 12; ++i) {
    y[i] += (i % 2 == 0 ? 0.1 : -0.1) + (i == 5 ? 10 : i == 6 ? -10 : 0);
  }
  for (const lsq::Bandwidth& k : {lsq::neighbours(5), lsq::Bandwidth(2)}) {
    const VectorXd fitted =
        lsq::lwr(counting(12), y, lsq::tricube(k), {.robust_iterations = 3}).fitted();
    CHECK((fitted - counting(12)).cwiseAbs().maxCoeff<Eigen::PropagateNaN>() < 4);
  }
}

TEST_CASE("a sentinel value of any size is weighted out") {
  VectorXd y = 20 + 0.01 * (7 * counting(200)).array().sin();
  for (const double sentinel : {1e7, 4294967295.0, 1e20}) {
    y[100] = sentinel;
    CHECK(error(lsq::loess(counting(200), y, {.span = 0.2, .robust_iterations = 3}).predict_at(100),
                20) < 1e-4);
    const VectorXd smooth =
        lsq::lwr(counting(200), y, lsq::gaussian(2), {.robust_iterations = 6}).fitted();
    CHECK(error(smooth, VectorXd::Constant(200, 20)) < 1e-3);
  }
}

TEST_CASE("a window that never had weight stays empty in a robust fit") {
  const VectorXd x = vec({0, 1, 2, 3, 4, 5, 100}), y = vec({1, 3, 2, 5, 4, 6, 0}),
                 w = vec({1, 1, 1, 1, 1, 1, 0});
  CHECK(lsq::detail::is_nan(
      lsq::lwr(x, y, w, lsq::tricube(3), {.robust_iterations = 1}).predict_at(100)));
  const auto ring = lsq::kernel([](double u) { return u < 1 ? u * (1 - u) : 0; }, 0.5);
  CHECK(lsq::detail::is_nan(lsq::lwr(x, y, ring, {.robust_iterations = 2}).fitted()[0]));
}

TEST_CASE("a missing value is an error, or is skipped in place") {
  const VectorXd x = vec({5, 1, 4, 2, 6, 3, 0, 7});
  VectorXd y = x.cwiseAbs2(), holed = x;
  y[2] = holed[4] = lsq::detail::not_a_number<double>;
  CHECK(fails_with("y is NaN in row 2", [&] { return lsq::lwr(x, y, lsq::gaussian(1)); }));
  const auto fit = lsq::lwr(lsq::polynomial(2), holed, y, lsq::gaussian(1), {.skip_missing = true});
  CHECK(error(fit.fitted(), holed.cwiseAbs2(), 1) < 1e-13);
  CHECK(fit.observations() == 6);
  CHECK(fit.leverage()[2] == 0);
  CHECK(error(fit.leverage().sum(), fit.effective_parameters()) < 1e-14);
  const auto square = lsq::functions([](double t) { return t * t; });
  CHECK(error(lsq::lwr(square, holed, y, lsq::gaussian(1), {.skip_missing = true}).fitted(),
              holed.cwiseAbs2(), 1) < 1e-13);
}

TEST_CASE("several responses are the fits of each alone") {
  Random random(5);
  for (const Index n : {200, 12000}) {
    const VectorXd x = random.uniform(n);
    MatrixXd y = random.normal(n, 3).array().cube();
    y.col(1) *= 1e9;
    for (const int iterations : {0, 2}) {
      const auto all = lsq::lwr(x, y, lsq::gaussian(0.05), {iterations});
      const auto one = lsq::lwr(x, y.col(2), lsq::gaussian(0.05), {iterations});
      CHECK(error(all.fitted().col(2), one.fitted(), 1) < 1e-10);
      CHECK(error(all.standard_errors(x).col(2), one.standard_errors(x)) < 1e-9);
      CHECK(error(all.coefficients_at(0.3).col(2), one.coefficients_at(0.3), 1) < 1e-10);
      CHECK(error(all.predict_at(0.3)[2], one.predict_at(0.3), 1) < 1e-10);
      CHECK(error(all.gcv()[2], one.gcv()) < 1e-10);
    }
  }
}

TEST_CASE("one width for each predictor is a rescaling of them") {
  Random random(6);
  const MatrixXd x = random.uniform(5000, 2), stretched = x * vec({1, 8}).asDiagonal();
  const VectorXd y = random.normal(5000);
  CHECK(error(lsq::lwr(stretched, y, lsq::gaussian({0.1, 0.8})).fitted(),
              lsq::lwr(x, y, lsq::gaussian(0.1)).fitted(), 1) < 1e-10);
  CHECK(error(lsq::lwr(stretched, y, lsq::bisquare(vec({0.1, 0.8}))).fitted(),
              lsq::lwr(x, y, lsq::bisquare(0.1)).fitted(), 1) < 1e-10);
}

TEST_CASE("every form of input gives the same fit, and the fit owns its data") {
  const double expected = lsq::lwr(counting(6), zigzag(), lsq::gaussian(1)).predict_at(2.4);
  const std::vector<double> x{0, 1, 2, 3, 4, 5}, y{1, 3, 2, 5, 4, 6};
  using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  RowMajor both(6, 2);
  both << counting(6), zigzag();
  const auto moved = lsq::lwr(std::vector<double>(x), RowMajor(both.col(1)), lsq::gaussian(1));
  const auto viewed = lsq::lwr(RowMajor(both).col(0), std::span(y), lsq::gaussian(1));
  const auto whole = lsq::lwr(std::vector<long>{0, 1, 2, 3, 4, 5}, zigzag().cast<int>().transpose(),
                              lsq::gaussian(1));
  CHECK(moved.predict_at(2.4)[0] == expected);
  CHECK(viewed.predict(std::vector<double>{2.4})[0] == expected);
  CHECK(whole.predict(vec({1.2}).array() * 2)[0] == expected);
  CHECK(whole.predict(VectorXd()).size() == 0);

  const auto single = lsq::lwr(counting(6).cast<float>(), zigzag().cast<float>(), lsq::gaussian(1));
  STATIC_REQUIRE(std::same_as<decltype(single.fitted()), Eigen::VectorXf>);
  CHECK(single.predict_at(2.4) == static_cast<float>(expected));
}

TEST_CASE("long double keeps its extra digits") {
  using Long = lsq::Vector<long double>;
  const Long x = Random(7).uniform(2000).cast<long double>(), y = x.array() * (x.array() / 3 - 1);
  const long double limit = 2000 * std::numeric_limits<long double>::epsilon();
  CHECK(
      (lsq::lwr(lsq::polynomial(2), x, y, lsq::gaussian(0.05)).fitted() - y).cwiseAbs().maxCoeff() <
      limit);
  CHECK((lsq::loess(x, y).fitted() - y).cwiseAbs().maxCoeff() < limit);
}
