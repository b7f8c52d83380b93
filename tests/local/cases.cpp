// Ordinary inputs on which a local fit can go wrong, each with its right value.
#include "lsq/basis.hpp"
#include "lsq/loess.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

using namespace test;

namespace {

template <class F>
VectorXd tabulated(Index n, const F& f) {
  VectorXd values(n);
  for (Index i = 0; i < n; ++i) values[i] = f(static_cast<double>(i));
  return values;
}

VectorXd row_numbers(Index n) {
  return tabulated(n, [](double i) { return i; });
}

/// The fractional parts of (i + 1)²·a, which R can form as well.
VectorXd scattered(Index n, double a) {
  return tabulated(n, [a](double i) { return std::fmod((i + 1) * (i + 1) * a, 1.0); });
}

double half_width(const lsq::Band<VectorXd>& band) { return band.upper[0] - band.value[0]; }

/// Says that its second column is a product with predictor 5.
struct StrayTerm {
  [[nodiscard]] static Index size(Index /*d*/) { return 2; }
  static void evaluate(const lsq::ConstRows<>& /*x*/, lsq::Rows<> out) { out.setOnes(); }
  static void terms(Index /*d*/, std::span<lsq::Term> out) {
    out[0] = {lsq::Term::Kind::constant};
    out[1] = {lsq::Term::Kind::product, -1, 5};
  }
};

}  // namespace

TEST_CASE("ties that arithmetic has blurred act as ties") {
  const VectorXd tied = vec({1, 1, 1, 1, 2, 2, 2, 3, 3}), y = vec({1, 3, 2, 5, 4, 6, 5, 7, 9});
  const VectorXd queries = vec({1, 1.25, 1.9, 2.7});
  for (const double blur : {1e-15, 1e-11, 7e-7}) {
    INFO(blur);
    const VectorXd x = tied + blur * vec({0, 0, 0, 1, -1, 0, 0, 0, 1});
    CHECK(error(lsq::loess(x, y).predict_at(1.25), 2.75) < 1e-12);  // the mean at 1
    CHECK(error(lsq::lowess(x, y).predict(queries), lsq::lowess(tied, y).predict(queries)) < 1e-5);
    CHECK(error(lsq::lowess(x, y, {.span = 0.3, .robust_iterations = 0}).fitted().head(7),
                vec({2.75, 2.75, 2.75, 2.75, 5, 5, 5})) < 1e-12);
    // The line through the means at 1 and 2.
    CHECK(error(lsq::lwr(x, y, lsq::gaussian(0.08)).predict_at(1.25), 3.3125) < 1e-5);
    MatrixXd plane(9, 2), exact(9, 2);
    plane << x, scattered(9, 0.618) / 10;
    exact << tied, plane.col(1);
    const auto k = lsq::tricube(0.7);
    CHECK(error(lsq::lwr(plane, y, k).predict_at(vec({1.25, 0.05})),
                lsq::lwr(exact, y, k).predict_at(vec({1.25, 0.05}))) < 1e-5);
  }
}

TEST_CASE("durations from time stamps give the fit of the true durations") {
  const VectorXd start = 1.7e9 * scattered(90, 0.618),
                 exact = (6 * scattered(90, 0.414)).array().ceil() / 10;
  const VectorXd end = start + exact, x = end - start,
                 queries = VectorXd::LinSpaced(23, 0.083, 0.62);
  const VectorXd y = (9 * exact).array().sin() + 0.1 * scattered(90, 0.732).array();
  for (const lsq::Bandwidth& k : {lsq::Bandwidth(0.01), lsq::automatic()}) {
    CHECK(error(lsq::lwr(x, y, lsq::gaussian(k)).predict(queries),
                lsq::lwr(exact, y, lsq::gaussian(k)).predict(queries), 1) < 1e-4);
  }
}

TEST_CASE("one blurred tie among continuous values is restored") {
  VectorXd x = scattered(200, 0.618), y = x;
  x.head(3) = vec({5, 5 + 1e-9, 5});
  y.head(3) = vec({1, 2, 6});
  CHECK(error(lsq::lwr(x, y, lsq::tricube(1)).predict_at(5.2), 3) < 1e-12);
}

TEST_CASE("data beside a sentinel, and short bursts, are no ties") {
  VectorXd x = 1.7e9 + row_numbers(60).array();
  const VectorXd y = row_numbers(60);
  x[0] = 0;
  CHECK(error(lsq::loess(x, y).predict_at(1.7e9 + 20.5), 20.5) < 1e-10);
  x = tabulated(60, [](double i) { return std::floor(i / 20) * 3e7 + i; });
  CHECK(error(lsq::loess(x, y, {.span = 0.2}).predict_at(3e7 + 30.5), 30.5) < 1e-10);
}

TEST_CASE("huge units are not clamped") {
  const VectorXd y = vec({1, 3, 2, 5, 4, 6});
  constexpr double expected = 3.4038519707;  // R: lm with weights dnorm(0:5 - 2.4)
  for (const double unit : {1e154, 1e250, 1e-250}) {
    const VectorXd x = unit * row_numbers(6);
    CHECK(error(lsq::lwr(x, y, lsq::gaussian(unit)).predict_at(2.4 * unit), expected) < 1e-10);
    MatrixXd plane(6, 2);
    plane << x, VectorXd::Zero(6);
    CHECK(error(lsq::lwr(plane, y, lsq::gaussian({unit, 1.0})).predict_at(vec({2.4 * unit, 0})),
                expected) < 1e-10);
  }
  CHECK(fails_with("needs a range",
                   [&] { return lsq::lowess(VectorXd(1e-310 * row_numbers(6)), y); }));
  CHECK(fails_with("needs a range", [&] {
    return lsq::lowess(vec({-1.7e308, 0, 1, 2, 3, 1.7e308}), y);
  }));
  CHECK(fails_with("as far away", [&] { return lsq::lowess(vec({0, 1, 2, 3, 4, 1e200}), y); }));
}

TEST_CASE("bands have the degrees of freedom of R's loess") {
  // R: qt(0.975, df) * se.fit from predict(loess(surface = "direct", statistics = "exact")).
  const auto few = lsq::loess(row_numbers(7), vec({2, 3.5, 3.1, 2.4, 2.5, 1.6, 1.2}));
  CHECK(error(half_width(few.confidence_band(vec({3}))), 1.495615) < 1e-6);
  struct Case {
    Index n;
    double span, expected;
  };
  for (const auto& [n, span, expected] :
       {Case{20, 0.4, 0.3856301087}, Case{150, 0.05, 0.5090771195}, Case{270, 0.019, 0.5484831038},
        Case{300, 0.5, 0.08313194843}, Case{600, 0.0101, 0.5991536693},
        Case{900, 0.1, 0.1006634142}}) {
    INFO(n << " rows, span " << span);
    const VectorXd x = scattered(n, 0.6180339887),
                   y = (12 * x).array().sin() + scattered(n, 0.7320508075).array();
    CHECK(error(half_width(lsq::loess(x, y, {.span = span}).confidence_band(vec({0.5}))),
                expected) < (n <= 256 ? 1e-7 : 5e-3));
  }
}

TEST_CASE("few degrees of freedom among many rows are counted exactly") {
  // Rows 10 and 11 alone share a window, so M has rank 1 there; so do rows 20 and 21.
  VectorXd x = row_numbers(500);
  x[10] = 10.9;
  x[20] = 20.9;
  const auto fit = lsq::lwr(lsq::polynomial(0), x, scattered(500, 0.618), lsq::tricube(0.5));
  const double t = half_width(fit.confidence_band(vec({11}))) / fit.standard_errors(vec({11}))[0];
  CHECK(error(t, 4.302652729749) < 1e-9);  // R: qt(0.975, 2)
}

TEST_CASE("a fit that all but interpolates has a finite band or no sigma") {
  const VectorXd x = row_numbers(8).array() + 1,
                 y = vec({1.1, 3.9, 9.2, 15.8, 25.1, 36.2, 48.9, 64.1});
  for (const lsq::Bandwidth& k :
       {lsq::cross_validated(), lsq::Bandwidth(0.3), lsq::Bandwidth(0.1)}) {
    const auto fit = lsq::lwr(x, y, lsq::gaussian(k));
    const double width = half_width(fit.confidence_band(vec({4.5})));
    CHECK(lsq::detail::is_nan(width) == lsq::detail::is_nan(fit.sigma()));
    CHECK_FALSE(width > 12.71 * fit.sigma());  // Student's t on 1 degree of freedom
  }
}

TEST_CASE("reweighting does not cost smooth data their curve") {
  const VectorXd x = row_numbers(1001) / 100, y = (x.array().square() / 5).cos();
  for (const int iterations : {1, 3}) {
    CHECK(error(lsq::lowess(x, y, {11.0 / 1001, iterations}).fitted(), y, 1) < 0.01);
  }
}

TEST_CASE("outliers on exact data are weighted out") {
  const VectorXd x = row_numbers(101), line = 2 * x.array() + 1;
  VectorXd y = line;
  y[50] = 500;
  const auto fit = lsq::lowess(x, y, {.span = 0.3});
  CHECK(error(fit.fitted(), line) < 1e-10);
  CHECK(fit.robustness_weights()[50] == 0);
  for (const double span : {0.08, 0.1}) {
    CHECK(error(lsq::lowess(x, y, {.span = span}).fitted(), line) < 1e-10);
  }
  y[48] += 20;
  y[53] -= 20;
  for (const int iterations : {3, 4, 5}) {
    CHECK(error(lsq::lowess(x, y, {0.3, iterations}).fitted(), line) < 1e-10);
  }
}

TEST_CASE("a robust Gaussian does not take its own bias for outliers") {
  const VectorXd x = VectorXd::LinSpaced(1001, 0, 10), curve = (x.array().square() / 5).cos();
  VectorXd y = curve;
  for (Index i = 30; i < y.size(); i += 97) y[i] += 3;
  for (const double k : {0.02, 0.05}) {
    const double bias = k * k / 2 * 16;  // k²/2·|f″|, where f″ is greatest
    CHECK(error(lsq::lwr(x, y, lsq::gaussian(k), {.robust_iterations = 3}).fitted(), curve, 1) <
          2 * bias);
  }
}

TEST_CASE("what a window does not determine is NaN") {
  MatrixXd x(400, 4);
  x << tabulated(400, [](double i) { return std::fmod(i, 20); }),
      tabulated(400, [](double i) { return std::floor(i / 20); }),
      row_numbers(400).array().square().sin(),
      tabulated(400, [](double i) { return std::fmod(i, 20) >= 10 ? 1 : 0; });
  const VectorXd y = 10 + (5 * x.col(3) + x.col(2)).array();
  const double nan = lsq::detail::not_a_number<double>;
  const auto check = [&](const auto& basis) {
    const auto fit =
        lsq::lwr(basis, x, y, lsq::bisquare(lsq::neighbours(40)), {.distance_columns = {0, 1}});
    const MatrixXd effects = fit.coefficients(x);
    CHECK(error(effects.row(202).transpose(), vec({10, 1, nan})) < 1e-10);
    CHECK(error(effects.row(210).transpose(), vec({10, 1, 5})) < 1e-10);
    CHECK(error(effects.row(218).transpose(), vec({nan, 1, nan})) < 1e-10);
    CHECK(error(fit.fitted(), y) < 1e-10);
    CHECK(fit.standard_errors().allFinite());
    CHECK(lsq::detail::is_nan(fit.standard_errors_at(x.row(202))[2]));
    CHECK(lsq::detail::is_nan(fit.derivative(x, 3)[202]));
    CHECK(lsq::detail::is_nan(fit.confidence_band(MatrixXd{{2, 10, 0, 1}}).upper[0]));
  };
  check(lsq::on_columns({2, 3}, lsq::linear()));
  check(lsq::on_columns({2}, lsq::linear()) + lsq::on_columns({3}, lsq::chebyshev(1, -1, 1)));
}

TEST_CASE("a search leaves the map of Georgia's counties unstretched") {
  const Csv data = reference("data/georgia");
  const auto fit = [x = data.x(), y = data.y()](const lsq::Bandwidth& k) {
    return lsq::lwr(lsq::on_columns({4, 5, 6}, lsq::linear()), x, y, lsq::bisquare(k),
                    {.distance_columns = {0, 1}});
  };
  const auto searched = fit(lsq::cross_validated({lsq::Criterion::aicc, true}));
  CHECK(searched.bandwidth().neighbours() == 93);  // mgwr's
  CHECK(error(searched.fitted(), fit(lsq::neighbours(93)).fitted()) < 1e-10);
  CHECK(error(fit(lsq::neighbours(90)).coefficients_at(data.x().row(0)),
              vec({18.375924, -0.087919, -0.218522, 0.069101}), 1) < 1e-6);  // GWR4's
  const auto stretched = fit(lsq::cross_validated({lsq::Criterion::aicc, true, true}));
  CHECK(error(stretched.fitted(),
              fit(lsq::neighbours(stretched.bandwidth().neighbours()).normalized()).fitted()) <
        1e-10);
  const MatrixXd place = data.x().leftCols(2);
  const lsq::Bandwidth plain =
      lsq::lwr(place, data.y(), lsq::gaussian(lsq::cross_validated({.normalized = false})))
          .bandwidth();
  CHECK(plain.width(0) == plain.width(1));
}

TEST_CASE("arithmetic keeps the kind of a bandwidth") {
  CHECK(lsq::tricube(2 * lsq::neighbours(30)).bandwidth.neighbours() == 60);
  CHECK((5 + lsq::neighbours(30) / 4 - 1).neighbours() == 12);
  CHECK((lsq::Bandwidth({1, 3}) * 0.5).width(1) == 1.5);
  CHECK(std::abs(lsq::Bandwidth(0.25) - 1) == 0.75);
  const VectorXd x = row_numbers(20), y = scattered(20, 0.618);
  CHECK(error(lsq::lwr(x, y, lsq::tricube(lsq::fraction(0.25) * 2)).fitted(),
              lsq::lwr(x, y, lsq::tricube(lsq::neighbours(10))).fitted()) == 0);
  CHECK(fails_with("must be positive",
                   [&] { return lsq::lwr(x, y, lsq::tricube(lsq::neighbours(3) - 3)); }));
  CHECK(fails_with("no size yet", [] { return 2 * lsq::automatic(); }));
}

TEST_CASE("an empty local fit or bandwidth gives an error") {
  const VectorXd x = row_numbers(6);
  auto fit = lsq::lowess(x, x);
  decltype(fit) other;
  CHECK(fails_with("empty", [&] { return other.predict_at(1); }));
  other = std::move(fit);
  CHECK(error(other.predict_at(1.5), 1.5) < 1e-14);
  // NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
  CHECK(fails_with("empty", [&] { return fit.fitted(); }));
  CHECK(fails_with("empty", [&] { return fit.sigma(); }));
  for (lsq::Bandwidth k : {lsq::Bandwidth(1), lsq::neighbours(3)}) {
    const auto kernel = lsq::gaussian(std::move(k));
    CHECK(fails_with("empty", [&] { return k.width(); }));
    CHECK(fails_with("empty", [&] { return lsq::lwr(x, x, lsq::gaussian(k)); }));
  }
  // NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
}

TEST_CASE("a local fit refuses a term whose predictor is not there") {
  const VectorXd x = row_numbers(6);
  CHECK(fails_with("not there", [&] { return lsq::lwr(StrayTerm(), x, x, lsq::gaussian(1)); }));
}

TEST_CASE("a local fit centres the monomials inside a tensor") {
  const VectorXd s = 360 * row_numbers(240), t = s.array() + 1.7e9;
  const auto basis = lsq::tensor(lsq::polynomial(2), lsq::fourier(1, 8640));
  constexpr double rate = 2 * std::numbers::pi / 8640;
  const Eigen::ArrayXd u = s.array() / 86400 - 0.4, phase = rate * s.array();
  const VectorXd y = u.square() * phase.sin(),
                 slope = 2 * u / 86400 * phase.sin() + rate * u.square() * phase.cos();
  const auto fit = lsq::lwr(basis, t, y, lsq::gaussian(2e4));
  CHECK(fit.rank_at(t[100]) == 9);
  CHECK(error(fit.fitted(), y, 1) < 1e-10);
  CHECK(error(fit.derivative(t), slope, rate) < 1e-10);

  const VectorXd theta = row_numbers(9).array() + 1, x = s / 8640;
  const auto slow = lsq::tensor(lsq::polynomial(2), lsq::fourier(1, 3));
  const VectorXd exact = lsq::design_matrix(slow, x) * theta;
  CHECK(error(lsq::lwr(slow, x, exact, lsq::gaussian(3)).coefficients_at(4), theta) < 1e-9);

  // Here the constant is the sum of the splines.
  const auto hats = lsq::on_columns({0}, lsq::bspline(1, {0, 0, 1, 1})) +
                    lsq::on_columns({1}, lsq::polynomial(2));
  MatrixXd both(240, 2);
  both << scattered(240, 0.618), x;
  const VectorXd sum = lsq::design_matrix(hats, both) * theta.head(4);
  CHECK(error(lsq::lwr(hats, both, sum, lsq::gaussian(3)).coefficients_at(both.row(9)),
              theta.head(4)) < 1e-9);
}
