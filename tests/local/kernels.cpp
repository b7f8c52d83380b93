// The laws that every kernel obeys, the search for its bandwidth, and the coverage of its bands.
#include "local/formula.hpp"
#include "support/catch.hpp"

using namespace test;

namespace {

struct Triangle {
  static constexpr double support = 1;
  double operator()(double u) const { return 1 - u; }
};

struct Cauchy {
  double operator()(double u) const { return 1 / (1 + u * u); }
};

/// A built-in shape that the solver does not recognise, and so sums directly.
template <class K>
struct Disguised {
  double operator()(double u) const { return K()(u); }
};

}  // namespace

TEMPLATE_TEST_CASE("a kernel obeys the laws", "", lsq::Gaussian, lsq::Exponential, lsq::Tricube,
                   lsq::Bisquare, lsq::Epanechnikov, Triangle, Cauchy) {
  STATIC_REQUIRE(lsq::Kernel<TestType>);
  const TestType shape;
  CHECK(shape(0.0) == 1);
  for (int i = 0; i < 10; ++i) CHECK(shape(0.1 * i) > shape(0.1 * (i + 1)));

  Random random(1);
  for (const Index d : {1, 2}) {
    const MatrixXd x = random.uniform(1200 / d, d), queries = random.uniform(300, d);
    const VectorXd y = random.normal(x.rows());
    const auto quadratic = [](const MatrixXd& at) -> VectorXd {
      return 2 + at.col(0).array() * (3 - at.rightCols(1).array());
    };
    for (const lsq::Bandwidth& k : {lsq::Bandwidth(0.3), lsq::fraction(0.4)}) {
      INFO(d << " predictors, bandwidth " << double{k});
      const auto weighting = lsq::kernel(shape, k);
      CHECK(error(lsq::lwr(lsq::polynomial(2), x, quadratic(x), weighting).predict(queries),
                  quadratic(queries)) < 1e-11);

      // A fit is linear in y, and its leverage is the effect of a row on its own fitted value.
      const auto fit = lsq::lwr(x, y, weighting);
      const VectorXd unit = VectorXd::Unit(x.rows(), 5),
                     effect = lsq::lwr(x, unit, weighting).fitted();
      CHECK(error(lsq::lwr(x, y + 3 * unit, weighting).fitted(), fit.fitted() + 3 * effect, 1) <
            1e-11);
      CHECK(error(fit.leverage()[5], effect[5]) < 1e-10);
    }
    const double radius = std::same_as<TestType, lsq::Exponential> ? 2 * 0.3 * 0.3 : 0.3;
    const LogKernel plain = [&](long double distance, long double) {
      const double weight = shape(static_cast<double>(distance) / radius);
      return weight > 0 ? std::log(weight) : nothing;
    };
    const VectorXd predicted = lsq::lwr(x, y, lsq::kernel(shape, 0.3)).predict(queries);
    for (Index q = 0; q < 300; q += 100) {
      CHECK(error(predicted[q], LocalFormula{x, y, plain}.polynomial(1, queries.row(q)).value, 1) <
            1e-11);
    }
  }
}

TEST_CASE("the linear-time paths agree with direct sums at every query, robust fits too") {
  Random random(2);
  const VectorXd x = random.normal(2500),
                 y = (2 * x).array().sin() + 0.1 * random.normal(2500).array().cube();
  const auto compare = [&]<class K>(K shape, const lsq::Bandwidth& k) {
    const auto fast = lsq::lwr(x, y, lsq::kernel(shape, k), {.robust_iterations = 1});
    const auto direct = lsq::lwr(x, y, lsq::kernel(Disguised<K>(), k), {.robust_iterations = 1});
    CHECK(error(fast.fitted(), direct.fitted(), 1) < 1e-10);
    CHECK(error(fast.standard_errors(), direct.standard_errors()) < 1e-9);
  };
  compare(lsq::Gaussian(), 0.4);
  compare(lsq::Epanechnikov(), lsq::fraction(0.3));
}

TEST_CASE("a kernel's bad weight is named") {
  const auto fit =
      lsq::lwr(vec({0, 1, 2}), vec({0, 1, 2}), lsq::kernel([](double u) { return 1 - u; }, 1));
  CHECK(fails_with("the kernel gives the weight -1", [&] { return fit.predict_at(0); }));
}

TEST_CASE("a search that ends at interpolation stays positive") {
  const VectorXd x = VectorXd::LinSpaced(12, 0, 11), y = (x / 2).array().sin();
  const auto fit = lsq::lwr(lsq::polynomial(0), x, y, lsq::gaussian(lsq::cross_validated()));
  CHECK(fit.bandwidth().width() > 0);
  // In the limit, each row is predicted by the mean of its neighbours. R gives that error.
  CHECK(std::abs(fit.loo_cv() - 0.0316336146) < 1e-10);
}

TEST_CASE("no bandwidth on a fine scale beats the search") {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    Random random(seed);
    VectorXd x = random.uniform(90);
    if (seed % 2 == 1) x = (30 * x).array().round() / 30;
    const VectorXd y = (4 * x).array().sin() + 0.25 * (45 * x).array().sin() +
                       0.2 * random.normal(90).array();  // two valleys
    for (const auto criterion :
         {lsq::Criterion::loo_cv, lsq::Criterion::gcv, lsq::Criterion::aicc}) {
      INFO("seed " << seed << ", criterion " << static_cast<int>(criterion));
      const auto score = [&](const auto& kernel) {
        const auto fit = lsq::lwr(x, y, kernel);
        const double value = criterion == lsq::Criterion::loo_cv ? fit.loo_cv()
                             : criterion == lsq::Criterion::gcv  ? fit.gcv()
                                                                 : fit.aicc();
        return lsq::detail::is_nan(value) || fit.effective_parameters() > 85 ? 1e300 : value;
      };
      double by_width = 1e300, by_count = 1e300;
      for (int i = 0; i < 120; ++i) {
        by_width = std::min(by_width, score(lsq::gaussian(0.004 * std::pow(1.05, i))));
      }
      for (Index count = 2; count <= 90; ++count) {
        by_count = std::min(by_count, score(lsq::tricube(lsq::neighbours(count))));
      }
      CHECK(score(lsq::gaussian(lsq::cross_validated(criterion))) <= by_width + 1e-12);
      CHECK(score(lsq::tricube(lsq::cross_validated({criterion, true}))) <= by_count + 1e-12);
    }
  }
}

TEST_CASE("a search of many rows finds a faint ripple far below the first valley") {
  Random random(8);
  const VectorXd x = random.uniform(24'000);
  const VectorXd y = (3 * x).array().sin() + 0.3 * (3000 * x).array().sin() +
                     0.3 * random.normal(x.size()).array();
  const auto fit = lsq::lwr(x, y, lsq::gaussian(lsq::cross_validated()));
  for (const double k : {1.5e-4, 2e-4, 3e-4, 0.03}) {
    CHECK(fit.loo_cv() <= lsq::lwr(x, y, lsq::gaussian(k)).loo_cv());
  }
}

TEST_CASE("isolated rows in a tail do not cost the default fit its curve") {
  for (std::uint64_t seed = 0; seed < 25; ++seed) {
    Random random(seed);
    const VectorXd x = random.normal(300).array().exp(), truth = (3 * x).array().sin();
    CHECK(spread(lsq::lwr(x, truth + 0.2 * random.normal(300)).fitted() - truth) < 0.15);
  }
}

TEST_CASE("a search scales several predictors, and its result can be used again") {
  Random random(3);
  const MatrixXd x = random.uniform(300, 2), stretched = x * vec({1e-3, 1e6}).asDiagonal();
  const VectorXd y = (5 * x.rowwise().prod()).array().sin() + 0.1 * random.normal(300).array();
  const auto fit = lsq::lwr(stretched, y);
  CHECK(error(fit.fitted(), lsq::lwr(x, y).fitted(), 1) < 1e-6);
  CHECK(error(lsq::lwr(stretched, y, lsq::gaussian(fit.bandwidth())).fitted(), fit.fitted(), 1) <
        1e-10);
  const auto counted =
      lsq::lwr(stretched, y, lsq::tricube(lsq::cross_validated({.neighbours = true})));
  CHECK(error(lsq::lwr(stretched, y, lsq::tricube(counted.bandwidth())).fitted(), counted.fitted(),
              1) < 1e-10);
  const auto tailed = lsq::lwr(stretched, y, lsq::exponential(lsq::cross_validated()));
  CHECK(error(lsq::lwr(stretched, y, lsq::exponential(tailed.bandwidth())).fitted(),
              tailed.fitted(), 1) < 1e-10);
}

TEST_CASE("outliers do not lead a robust search astray") {
  Random random(4);
  const VectorXd x = random.uniform(400), truth = (12 * x).array().sin();
  VectorXd y = truth + 0.1 * random.normal(400);
  for (Index i = 0; i < 400; i += 40) y[i] += 30;
  const auto fit = lsq::lwr(x, y, {.robust_iterations = 3});
  CHECK(spread(fit.fitted() - truth) < 0.05);
  CHECK(fit.robustness_weights()[40] == 0);
}

TEST_CASE("95% bands cover a true line 94 to 96% of the time") {
  Random random(5);
  constexpr Index trials = 4000;
  const VectorXd x = random.uniform(50), w = random.uniform(50).array() + 0.2,
                 queries = vec({0, 0.25, 0.5, 0.75, 1});
  const MatrixXd y =
      (w.cwiseSqrt().cwiseInverse().asDiagonal() * random.normal(50, trials)).colwise() + 2 * x;
  const MatrixXd truth = (2 * queries).replicate(1, trials),
                 fresh = truth + random.normal(5, trials);
  const auto coverage = [](const lsq::Band<MatrixXd>& band, const MatrixXd& values) {
    return (band.lower.array() < values.array() && values.array() < band.upper.array())
        .cast<double>()
        .mean();
  };
  for (const auto& fit : {lsq::lwr(x, y, w, lsq::gaussian(0.1)),
                          lsq::lwr(x, y, w, lsq::tricube(lsq::fraction(0.5)))}) {
    CHECK(std::abs(coverage(fit.confidence_band(queries), truth) - 0.95) < 0.01);
    CHECK(std::abs(coverage(fit.prediction_band(queries), fresh) - 0.95) < 0.01);
  }
}

TEST_CASE("windows so long that a batch shares one agree with direct sums") {
  Random random(6);
  constexpr Index n = 400'000;
  const VectorXd x = random.uniform(n),
                 y = (12 * x).array().sin() + random.normal(n).array().cube();
  const VectorXd w = random.uniform(n),
                 fitted = lsq::lwr(x, y, w, lsq::tricube(lsq::fraction(0.5))).fitted();
  const auto direct = lsq::lwr(x, y, w, lsq::kernel(Disguised<lsq::Tricube>(), lsq::fraction(0.5)));
  CHECK(error(fitted.head(6), direct.predict(x.head(6)), spread(y)) < 1e-11);
}

TEST_CASE("sparse tails beside a dense bulk agree with direct sums") {
  Random random(7);
  VectorXd x = random.normal(30'000).array().exp();
  x[0] = 45;
  const VectorXd y = x.array().sin() + random.normal(x.size()).array();
  const auto fit = lsq::lwr(x, y, lsq::gaussian(0.1));
  const VectorXd queries = VectorXd::LinSpaced(40, 5, 50), together = fit.predict(queries);
  for (Index q = 0; q < queries.size(); ++q) {
    CHECK(error(together[q], fit.predict_at(queries[q]), 1) < 1e-10);
  }
  for (const Index q : {10, 25}) {
    CHECK(error(together[q],
                LocalFormula{x, y, log_gaussian, 0.1}.polynomial(1, queries.row(q)).value,
                1) < 1e-10);
  }
}
