// Each method answers the queries that it is there for. One that passed them all on would still
// give right values, only slowly.
#include "local/census.hpp"
#include "local/formula.hpp"
#include "support/catch.hpp"

using namespace test;

namespace {

/// The share of the queries that a method answers. Interpolation's nodes are queries too.
template <class F>
double share_of(Method method, const F& fit, const MatrixXd& queries) {
  const RunningCensus counts;
  CHECK(fit.predict(queries).allFinite());
  return static_cast<double>(counts[method]) / static_cast<double>(queries.rows());
}

}  // namespace

TEST_CASE("Each local method answers its own kind of query") {
  Random random(3);
  const MatrixXd x = random.uniform(20000, 1), plane = random.uniform(20000, 2);
  const VectorXd y = random.normal(20000);
  const auto line = lsq::polynomial(1);

  const auto gaussian = lsq::lwr(line, x, y, lsq::gaussian(0.02));
  CHECK(share_of(Method::interpolation, gaussian, x) > 0.99);
  CHECK(share_of(Method::gauss_transform, gaussian, x.topRows(200)) > 0.99);
  const auto surface = lsq::lwr(line, plane, y, lsq::gaussian(0.1));
  CHECK(share_of(Method::direct, surface, plane) < 0.01);
  CHECK(share_of(Method::sliding_window, lsq::lwr(line, x, y, lsq::tricube(lsq::neighbours(500))),
                 x) > 0.99);
  CHECK(share_of(Method::direct, lsq::lwr(line, plane, y, lsq::tricube(0.05)), plane.topRows(200)) >
        0.99);
  CHECK(share_of(Method::extended_window, lsq::lwr(lsq::polynomial(6), x, y, lsq::tricube(0.1)),
                 x) > 0);

  // The third row weighs e⁻¹⁰⁰ of the second, which weighs e⁻⁵⁰ of the first.
  const MatrixXd apart{{0}, {10}, {17.3}};
  CHECK(share_of(Method::stiff, lsq::lwr(lsq::polynomial(2), apart, y.head(3), lsq::gaussian(1)),
                 apart.topRows(1)) == 1);
}
