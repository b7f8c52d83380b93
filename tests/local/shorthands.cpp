// Calls that name a kernel or a bandwidth which other tests reach by another spelling.
#include "lsq/basis.hpp"
#include "lsq/lwr.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

using namespace test;

TEST_CASE("epanechnikov(k) weighs by 1 − (d/k)²") {
  // At 1 with k = 2, the weights are 3/4, 1, 3/4 and 0, so the mean is (3/4 + 3 + 3/2) / (5/2).
  const VectorXd x = vec({0, 1, 2, 3}), y = vec({1, 3, 2, 5}), w = VectorXd::Ones(4);
  CHECK(error(lsq::lwr(lsq::polynomial(0), x, y, w, lsq::epanechnikov(2)).predict_at(1), 2.1) <
        1e-14);
}

TEST_CASE("automatic() is the default bandwidth, and finds a wave in noise") {
  Random random(31);
  const VectorXd x = random.uniform(300), wave = (12 * x).array().sin();
  const VectorXd y = wave + 0.2 * random.normal(300);
  const auto fit = lsq::lwr(x, y, lsq::gaussian(lsq::automatic()));
  CHECK(fit.bandwidth().width() == lsq::lwr(x, y).bandwidth().width());
  CHECK(spread(fit.fitted() - wave) < 0.1);  // half the noise, which interpolation would keep whole
}
