// One query at a time: the first of a fit does not sort, and those in a loop take the proxies.
#include "local/awkward.hpp"
#include "local/census.hpp"
#include "local/formula.hpp"
#include "support/catch.hpp"

using namespace test;

namespace {

template <class K>
void check_lone_queries(const Awkward& set, int degree, K shape, const lsq::Bandwidth& bandwidth,
                        const LogKernel& kernel, Method expected) {
  INFO(set.name << ", degree " << degree << ", bandwidth " << double{bandwidth});
  const VectorXd w = Random(5).normal(set.x.rows()).array().exp();
  const LocalFormula formula{set.x, set.y, kernel, bandwidth.width(), bandwidth.neighbours(), w};
  const auto make = [&] {
    return lsq::lwr(lsq::polynomial(degree), set.x, set.y, w, lsq::kernel(shape, bandwidth));
  };
  auto fit = make();
  for (Index i = 0; i < 40 && expected == Method::proxy_sums; ++i) {
    CHECK(std::isfinite(fit.predict_at(set.x.row(i))));
  }
  const RunningCensus counts;
  for (Index q = 0; q < set.queries.rows(); ++q) {
    if (expected == Method::unsorted_sums) fit = make();
    CHECK(error(fit.predict_at(set.queries.row(q)),
                formula.polynomial(degree, set.queries.row(q)).value, spread(set.y)) < 1e-10);
  }
  if (set.name == "uniform") CHECK(2 * counts[expected] >= set.queries.rows());
}

}  // namespace

TEST_CASE("lone queries on a line agree with the formula") {
  constexpr Method proxies = Method::proxy_sums;
  for (int turn = 0; const Awkward& set : awkward_sets(4000, 1, 0.02, 2)) {
    const int degree = (++turn) % 4;
    check_lone_queries(set, 3 - degree, lsq::Tricube(), lsq::neighbours(3000), log_compact<3, 3>,
                       proxies);
    check_lone_queries(set, degree, lsq::Gaussian(), 0.15, log_gaussian, proxies);
    check_lone_queries(set, degree, lsq::Exponential(), 0.2, log_exponential, proxies);
  }
}

TEST_CASE("a fit that is asked once agrees with the formula") {
  for (const Index d : {1, 2}) {
    for (const Awkward& set : awkward_sets(200, d, 0.05, 2)) {
      check_lone_queries(set, 2, lsq::Tricube(), lsq::neighbours(120), log_compact<3, 3>,
                         Method::unsorted_sums);
      check_lone_queries(set, 1, lsq::Gaussian(), 0.1, log_gaussian, Method::unsorted_sums);
    }
  }
}

TEST_CASE("a fit that is asked once still restores blurred ties") {
  Random random(6);
  const MatrixXd start = 1.7e9 * random.uniform(300, 1),
                 exact = (6 * random.uniform(300, 1)).array().ceil() / 10;
  const MatrixXd end = start + exact, x = end - start;
  const VectorXd y = random.normal(300);
  const double mean = (exact.array() == 0.3).select(y, 0).sum() /
                      static_cast<double>((exact.array() == 0.3).count());
  CHECK(error(lsq::lwr(lsq::polynomial(1), x, y, lsq::tricube(0.05)).predict_at(0.31), mean, 1) <
        1e-10);
}
