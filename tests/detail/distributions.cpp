#include "lsq/detail/distributions.hpp"

#include "support/catch.hpp"
#include "support/data.hpp"

namespace test {

using lsq::detail::f_tail, lsq::detail::t_quantile, lsq::detail::t_tails;

TEST_CASE("t and F match their closed forms") {
  for (const double t : {1e-3, 0.5, 1.0, 3.0, 1e4}) {
    CHECK(error(t_tails(t, 1), 2 * std::atan(1 / t) / std::numbers::pi) < 1e-13);
    for (const double dof : {0.5, 7.0, 1e6}) {
      CHECK(error(f_tail(t, 2, dof), std::exp(-dof / 2 * std::log1p(2 * t / dof)), 1e-300) < 1e-12);
    }
    CHECK(error(t_tails(t, lsq::detail::unlimited_dof), std::erfc(t / std::numbers::sqrt2),
                1e-300) < 1e-13);
  }
  for (const double p : {1e-12, 0.025, 0.4, 0.51, 0.995}) {
    CHECK(error(t_quantile(p, 1), -1 / std::tan(std::numbers::pi * p)) < 1e-12);
    CHECK(error(t_quantile(p, 2), (2 * p - 1) / std::sqrt(2 * p * (1 - p))) < 1e-12);
    for (const double dof : {2.5, 1e9}) {
      CHECK(error(t_tails(t_quantile(p, dof), dof), 2 * std::min(p, 1 - p)) < 1e-12);
    }
  }
}

TEST_CASE("A t quantile whose square overflows is that of R") {
  CHECK(error(t_quantile(0.975, 0.0048), 3.8757937105855082e269) < 1e-9);  // qt(0.975, 0.0048)
  CHECK(error(t_quantile(0.025, 0.008), -1.9084681959631359e161) < 1e-9);  // qt(0.025, 0.008)
  CHECK(std::isinf(t_quantile(0.975, 0.001)));
}

TEST_CASE("Distributions without degrees of freedom are NaN") {
  CHECK(std::isnan(t_quantile(0.9, 0)));
  CHECK(std::isnan(f_tail(1, 0, 3)));
  CHECK(f_tail(std::numeric_limits<double>::infinity(), 1, 3) == 0);
  CHECK(fails_with("level is 1", [] { return lsq::detail::t_multiplier(1, 3); }));
}

}  // namespace test
