// Laws that need no oracle, over each basis, at offsets, with weights, ties and like columns.
#include "global/formula.hpp"
#include "support/catch.hpp"

namespace test {
namespace {

/// Two predictors on a grid of 2⁻¹⁰, so that a shift does not round them.
struct LawData {
  MatrixXd x;
  VectorXd y, w;

  explicit LawData(std::uint64_t seed) {
    Random random(seed);
    const Index n = seed % 3 == 0 ? 400 : 60;
    x = 16 * random.uniform(n, 2);
    if (seed % 4 == 1) x = (x / 6).array().floor() * 6;                 // ties
    if (seed % 4 == 2) x.col(1) = x.col(0) + 0.05 * random.uniform(n);  // nearly dependent
    if (seed % 4 == 3) x.col(1) = 16 - x.col(0).array();                // dependent
    x = (1024 * x).array().round() / 1024;
    y = (x.col(0) / 3).array().sin() + 0.1 * random.normal(n).array();
    w = (static_cast<double>(seed % 5) * random.normal(n)).array().exp();
  }
};

/// Calls check(basis_at), where basis_at(origin) spans the same functions of x − origin.
template <class Check>
void for_each_basis_that_absorbs_shifts(const Check& check) {
  const auto first = [](auto basis) { return lsq::on_columns({0}, basis); };
  const auto second = [](auto basis) { return lsq::on_columns({1}, basis); };
  const auto spline = [](double at) {
    return lsq::bspline(2, lsq::uniform_knots(2, 4, at - 8, at + 24));
  };
  const auto cubic = lsq::polynomial(3), square = lsq::polynomial(2);
  const auto wave = lsq::fourier(1, 16);
  const auto named = [&](const char* name, const auto& basis_at) {
    CAPTURE(name);
    check(basis_at);
  };
  named("polynomial", [&](double) { return cubic; });
  named("spline", [&](double at) { return first(spline(at)); });
  named("chebyshev + polynomial",
        [&](double at) { return first(lsq::chebyshev(3, at, at + 16)) + second(square); });
  named("polynomial by polynomial",
        [&](double) { return lsq::tensor(first(square), second(square)); });
  named("polynomial by wave", [&](double) { return lsq::tensor(first(square), second(wave)); });
  named("polynomial by spline",
        [&](double at) { return lsq::tensor(first(square), second(spline(at))); });
  named("spline by polynomial",
        [&](double at) { return lsq::tensor(second(spline(at)), first(square)); });
  named("rbf", [&](double at) {
    return lsq::rbf(MatrixXd(Random(1).uniform(6, 2).array() * 16).array().round() + at, 4);
  });
}

}  // namespace

TEST_CASE("Global fits obey their laws") {
  const auto seed = static_cast<std::uint64_t>(GENERATE(range(0, 20)));
  const LawData data(seed);
  const VectorXd &y = data.y, &w = data.w;
  const Index n = y.size(), spline_products = 18;
  for_each_basis_that_absorbs_shifts([&](const auto& basis_at) {
    const VectorXd at_zero = lsq::wls(basis_at(0), data.x, y, w).predict(data.x);
    for (const double origin : {0.0, 2000.0, 5.4e6, 1.7e9}) {
      CAPTURE(seed, origin);
      // The limit in docs/accuracy.md: columns that the rounding of x, taken apart, could merge.
      if (seed % 4 == 2 && origin > 1e9 && basis_at(0).size(2) == spline_products) continue;
      const auto basis = basis_at(origin);
      const MatrixXd x = data.x.array() + origin;
      const auto fit = lsq::wls(basis, x, y, w);
      const VectorXd fitted = fit.predict(x);
      CHECK(error(w.dot((y - fitted).cwiseAbs2()), fit.rss()) < 1e-6);
      CHECK(fit.confidence_band(x).lower.allFinite());
      CHECK(error(fitted, at_zero, 1) < 1e-6);

      MatrixXd more(n + 1, 4);
      more << x.topRows(7), y.head(7), w.head(7), 1e15, -9e36, 1e30, 0, x.bottomRows(n - 7),
          y.tail(n - 7), w.tail(n - 7);
      const auto padded =
          lsq::wls(basis, MatrixXd(more.leftCols(2)), VectorXd(more.col(2)), VectorXd(more.col(3)));
      CHECK(error(padded.predict(x), fitted, 1) < 1e-6);

      const auto plain = lsq::ols(basis, x, y);
      lsq::Accumulator stream(basis, 2), rest = stream;
      for (Index i = 0; i < n; ++i) (i < 20 ? stream : rest).add_one({x(i, 0), x(i, 1)}, y[i]);
      stream.merge(rest);
      for (const auto& same :
           {stream.solve(), lsq::wls(basis, x, y, VectorXd(VectorXd::Constant(n, 0.3)))}) {
        CHECK(same.rank() == plain.rank());
        CHECK(error(same.predict(x), plain.predict(x), 1) < 1e-6);
      }
      const VectorXd window = lsq::rolling(basis, x, y, n).row(n - 1);
      CHECK(window.allFinite() == plain.aliased().empty());
      if (window.allFinite()) CHECK(overall_error(window, plain.coefficients()) < 1e-6);
    }
  });
}

TEST_CASE("Extreme finite values give a global fit or an error") {
  const VectorXd extremes =
      vec({0, 1, -1, 5e-324, 1e-310, 1e-160, 1e154, -1e200, 1e285, 1.7e308, -1.7e308});
  Random random(7);
  const auto draw = [&](Index cols) -> MatrixXd {
    const Index choices = 1 + static_cast<Index>(11 * random.uniform());
    return random.uniform(12, cols).unaryExpr(
        [&](double u) { return extremes[static_cast<Index>(u * static_cast<double>(choices))]; });
  };
  Index fits = 0;
  for (int trial = 0; trial < 100; ++trial) {
    const MatrixXd x = draw(2);
    const VectorXd y = draw(1), w = draw(1).cwiseAbs();
    for_each_basis_that_absorbs_shifts([&](const auto& basis_at) {
      try {
        const auto fit = lsq::wls(basis_at(0), x, y, w, {.ridge = trial % 3 == 0 ? 1.0 : 0.0});
        CHECK(fit.confidence_band(x).value.size() == 12);
        const MatrixXd windows = lsq::rolling(basis_at(0), x, y, 5);
        CHECK(windows.rows() == 12);
        ++fits;
      } catch (const lsq::Error&) {  // NOLINT(bugprone-empty-catch): a refusal obeys the law
      }
    });
  }
  CHECK(fits > 100);
}

}  // namespace test
