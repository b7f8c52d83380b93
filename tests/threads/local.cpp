// Local fits on threads: the same bits, the user's exceptions, and one fit shared by many.
#include <omp.h>

#include <set>
#include <thread>

#include "lsq/loess.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

using namespace test;

namespace {

template <bool Safe>
struct Watched {
  static constexpr double support = 1;
  static constexpr bool thread_safe = Safe;
  std::atomic<bool>* in_parallel;
  bool throws = false;

  double operator()(double u) const {
    if (omp_in_parallel() != 0) *in_parallel = true;
    if (throws && u > 0.5) throw std::range_error("from the kernel");
    return 1 - u;
  }
};

}  // namespace

TEST_CASE("local results do not depend on the number of threads") {
  Random random(1);
  const MatrixXd plane = random.uniform(9000, 2);
  const VectorXd line = random.uniform(70'000), y = random.normal(70'000);
  const auto results = [&](int threads) {
    omp_set_num_threads(threads);
    return std::vector<VectorXd>{
        lsq::lwr(line, y, lsq::gaussian(0.02)).fitted(),
        lsq::lowess(line.head(15'000), y.head(15'000), {0.1, 1}).standard_errors(),
        lsq::lwr(plane, y.head(9000), lsq::gaussian(0.1)).fitted(),
        lsq::loess(plane.topRows(3000), y.head(3000), {0.02, 1}).fitted()};
  };
  const std::vector<VectorXd> serial = results(1);
  for (const int threads : {2, 3}) CHECK(results(threads) == serial);
}

TEST_CASE("a kernel runs on threads only if it opts in, and only in a large fit") {
  omp_set_num_threads(2);
  const VectorXd x = Random(2).uniform(3000);
  std::atomic<bool> seen{false};
  CHECK(lsq::lwr(x, x, lsq::kernel(Watched<false>{&seen}, 0.01)).fitted().isApprox(x));
  CHECK(lsq::lwr(x.head(600), x.head(600), lsq::kernel(Watched<true>{&seen}, 0.1))
            .fitted()
            .isApprox(x.head(600)));
  CHECK_FALSE(seen);
  CHECK_THROWS_AS(lsq::lwr(x, x, lsq::kernel(Watched<true>{&seen, true}, 0.01)).fitted(),
                  std::range_error);
  CHECK(seen);
}

TEST_CASE("many threads may use one local fit") {
  Random random(3);
  const VectorXd x = random.uniform(12'000), y = random.normal(12'000),
                 queries = random.uniform(50);
  for (const auto& k : {lsq::gaussian(0.05), lsq::gaussian(lsq::neighbours(2000))}) {
    const auto use = [&](const auto& fit) {
      return fit.predict(queries).sum() + fit.loo_cv() + fit.standard_errors(queries).sum() +
             fit.predict_at(3.0);
    };
    const auto shared = lsq::lwr(x, y, k);
    std::vector<double> results(4);
    std::vector<std::thread> threads;
    threads.reserve(results.size());
    for (double& result : results) threads.emplace_back([&] { result = use(shared); });
    for (std::thread& thread : threads) thread.join();
    CHECK(std::set(results.begin(), results.end()) == std::set{use(lsq::lwr(x, y, k))});
  }
}
