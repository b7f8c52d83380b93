// Global fits on several threads.
#include <atomic>
#include <thread>

#include "lsq/basis.hpp"
#include "lsq/ols.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

namespace test {
namespace {

/// 1 and x. It notes whether another thread has called it, and throws at a negative x.
template <bool Safe>
struct WatchedLine {
  static constexpr bool thread_safe = Safe;
  std::atomic<bool>* elsewhere;
  std::thread::id home = std::this_thread::get_id();

  [[nodiscard]] static Index size(Index /*d*/) { return 2; }
  void evaluate(lsq::ConstRows<> x, lsq::Rows<> out) const {
    if (std::this_thread::get_id() != home) *elsewhere = true;
    if (x.minCoeff() < 0) throw std::domain_error("negative");
    out.col(0).setOnes();
    out.col(1) = x.col(0);
  }
};

void use_threads([[maybe_unused]] int count) {
#if defined(_OPENMP)
  omp_set_num_threads(count);
#endif
}

}  // namespace

TEST_CASE("The bits of a global fit do not depend on the number of threads") {
  Random random(1);
  const Index n = 100'000;
  const MatrixXd x = random.uniform(n, 5);
  const VectorXd y = random.normal(n), w = random.uniform(n), t = x.col(0);
  MatrixXd close = x;
  close.col(1) = t + 1e-7 * x.col(1);
  const auto numbers = [&] {
    std::vector<double> all;
    const auto keep = [&](const auto& fit) {
      for (const double value : VectorXd(fit.coefficients())) all.push_back(value);
      all.push_back(fit.log_likelihood());
    };
    keep(lsq::wls(x, y, w));
    keep(lsq::ols(close, y));
    keep(lsq::ols(lsq::polynomial(5), t, y));
    keep(lsq::ols(lsq::bspline(3, lsq::uniform_knots(3, 20, t)), t, y));
    return all;
  };
  use_threads(1);
  const std::vector<double> alone = numbers();
  for (const int threads : {2, 3}) {
    use_threads(threads);
    CHECK(numbers() == alone);
  }
}

TEST_CASE("Only a large fit of a basis that allows it uses threads, and its exceptions arrive") {
  use_threads(2);
  std::atomic<bool> elsewhere = false;
  VectorXd x = Random(2).uniform(200'000);
  CHECK(lsq::ols(WatchedLine<true>{&elsewhere}, x.head(2000), x.head(2000)).rank() == 2);
  CHECK(lsq::ols(WatchedLine<false>{&elsewhere}, x, x).rank() == 2);
  CHECK_FALSE(elsewhere);
  x[123'457] = -1;
  CHECK_THROWS_AS(lsq::ols(WatchedLine<true>{&elsewhere}, x, x), std::domain_error);
}

TEST_CASE("Many threads may read one global fit and one accumulator") {
  Random random(3);
  const VectorXd x = random.uniform(500), y = random.normal(500);
  const auto fit = lsq::ols(lsq::polynomial(3), x, y);
  lsq::Accumulator accumulator(lsq::polynomial(3), 1);
  for (Index i = 0; i < 100; ++i) accumulator.add_one(x[i], y[i]);
  const auto read = [&] {
    return fit.summary() + accumulator.solve().summary() +
           std::to_string(fit.prediction_band(x).upper.sum());
  };
  std::vector<std::string> seen(4);
  std::vector<std::thread> readers;
  readers.reserve(seen.size());
  for (std::string& text : seen) readers.emplace_back([&] { text = read(); });
  for (std::thread& reader : readers) reader.join();
  CHECK(seen == std::vector<std::string>(4, read()));
}

}  // namespace test
