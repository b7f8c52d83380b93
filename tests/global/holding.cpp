// Fits and bases as values that a program keeps: empty, assigned, and without their types.
#include "lsq/lsq.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

using namespace test;

namespace {

/// y = 1 + 2x − x², exactly.
struct Parabola {
  VectorXd x = VectorXd::LinSpaced(33, -2, 2);
  VectorXd y = 1 + 2 * x.array() - x.array().square();
};

}  // namespace

TEST_CASE("A fit is empty until it is assigned, and its type does not tell how it was made") {
  const Parabola data;
  using Curve = decltype(lsq::ols(lsq::polynomial(2), data.x, data.y));
  STATIC_REQUIRE(std::same_as<Curve, lsq::Fit<lsq::Polynomial<>>>);
  Curve fit;
  CHECK(fails_with("empty", [&] { return fit.predict_at(0.5); }));
  fit = lsq::ols(lsq::polynomial(2), data.x, data.y);
  CHECK(error(fit.predict(0.5), 1.75) < 1e-15);
  CHECK(error(fit.derivative(0.5), 1.0) < 1e-15);

  lsq::Accumulator sums(lsq::polynomial(2), 1);
  sums.add(data.x, (2 * data.y).eval());
  fit = sums.solve();
  CHECK(error(fit.predict(0.5), 3.5) < 1e-15);

  lsq::LocalFit<lsq::Polynomial<>> local;
  CHECK(fails_with("empty", [&] { return local.predict_at(0.5); }));
  local = lsq::lwr(lsq::polynomial(2), data.x, data.y, 0.3);
  CHECK(error(local.predict(0.5), 1.75) < 1e-12);
  CHECK(error(local.derivative(0.5), 1.0) < 1e-12);
  CHECK(local.bandwidth().width() == 0.3);
}

TEST_CASE("Weights need no kernel beside them") {
  Parabola data;
  VectorXd w = VectorXd::Ones(33);
  data.y[20] = 100, w[20] = 0;
  CHECK(error(lsq::lwr(lsq::polynomial(2), data.x, data.y, w).predict(0.5), 1.75) < 1e-10);
  CHECK(error(lsq::lwr(data.x, data.y, w).predict(0.5), 1.75) < 1e-10);
}

TEST_CASE("Points come in braces, and as a range of fixed-size vectors") {
  const std::vector<Eigen::Vector3d> points{{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  const auto plane = lsq::ols(lsq::linear(), points, std::vector{1.0, 3.0, 4.0, 5.0});
  CHECK(error(plane.predict_at({1.0, 2.0, 3.0}), 1.0 + 2 + 6 + 12) < 1e-15);
}

TEST_CASE("AnyFit holds a global or a local fit") {
  const Parabola data;
  lsq::AnyFit curve;
  CHECK(!curve);
  CHECK(fails_with("empty", [&] { return curve.predict_at(0.5); }));
  const VectorXd y = data.y + 0.1 * Random(1).normal(33);
  const auto check = [&](const auto& fit) {
    curve = fit;
    CHECK(curve.predict_at(0.5) == fit.predict_at(0.5));
    CHECK(curve.predict(data.x) == fit.predict(data.x));
    CHECK(curve.derivative(data.x) == fit.derivative(data.x));
    CHECK(error(curve.derivative(0.5, {.order = 2}), fit.derivative(0.5, {.order = 2})) < 1e-12);
    CHECK(curve.confidence_band(data.x, 0.9).lower == fit.confidence_band(data.x, 0.9).lower);
    CHECK(curve.prediction_band(data.x).upper == fit.prediction_band(data.x).upper);
  };
  check(lsq::ols(lsq::polynomial(2), data.x, y));
  check(lsq::lwr(lsq::polynomial(2), data.x, y, 0.3));
}

TEST_CASE("AnyBasis keeps what its basis declares") {
  const Parabola data;
  const VectorXd epoch = data.x.array() + 1.7e9;
  lsq::AnyBasis basis;
  CHECK(fails_with("empty", [&] { return lsq::ols(basis, epoch, data.y); }));

  basis = lsq::polynomial(2);
  const auto fit = lsq::ols(basis, epoch, data.y);
  CHECK(error(fit.predict_at(1.7e9 + 0.5), 1.75) < 1e-15);  // only if the terms were centred
  CHECK(error(fit.derivative(1.7e9 + 0.5), 1.0) < 1e-15);
  CHECK(error(lsq::lwr(basis, epoch, data.y, 0.3).predict(1.7e9 + 0.5), 1.75) < 1e-12);
  CHECK(basis.names({"t"}) == lsq::polynomial(2).names({"t"}));

  basis = lsq::bspline(3, lsq::uniform_knots(3, 3, data.x));
  CHECK(basis.band() == 4);
  CHECK(error(lsq::ols(basis, data.x, data.y).predict(0.5), 1.75) < 1e-14);

  basis = lsq::functions([](double t) { return t; });
  CHECK(
      fails_with("no derivative", [&] { return lsq::ols(basis, data.x, data.y).derivative(0.5); }));
  CHECK(fails_with("has a constant", [&] { return no_intercept(lsq::AnyBasis(lsq::identity())); }));
}

TEST_CASE("A sum with an AnyBasis has the constant once") {
  const lsq::AnyBasis with = lsq::linear(), without = lsq::identity();
  const VectorXd x{{3.0}};
  CHECK(design_matrix(with + with, x) == MatrixXd{{1, 3, 3}});
  CHECK(design_matrix(with + without, x) == MatrixXd{{1, 3, 3}});
  CHECK(design_matrix(without + with, x) == MatrixXd{{3, 1, 3}});
  CHECK(design_matrix(without + without + lsq::linear(), x) == MatrixXd{{3, 3, 1, 3}});
  CHECK(design_matrix(no_intercept(without + with), x) == MatrixXd{{3, 3}});
}
