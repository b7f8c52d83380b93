// Accumulator and rolling, against batch fits and the formula.
#include "global/formula.hpp"
#include "support/catch.hpp"

namespace test {
namespace {

/// Feeds rows in pieces of random size, each in a random one of the three ways.
template <class Accumulator>
void feed(Accumulator& accumulator, const MatrixXd& x, const VectorXd& y, const VectorXd& w,
          Random& random) {
  const Accumulator empty = accumulator;
  for (Index first = 0, count = 0; first < y.size(); first += count) {
    count = std::min(y.size() - first, static_cast<Index>(std::pow(400, random.uniform())) - 1);
    const double way = random.uniform();
    Accumulator part = empty;
    if (way < 0.3) {
      for (Index i = first; i < first + count; ++i) accumulator.add_one(x.row(i), y[i], w[i]);
    } else {
      (way < 0.6 ? accumulator : part)
          .add(x.middleRows(first, count), y.segment(first, count), w.segment(first, count));
    }
    accumulator.merge(part);
  }
}

}  // namespace

TEST_CASE("A stream gives the batch fit however its rows are split") {
  Random random(static_cast<std::uint64_t>(GENERATE(1, 2, 3)));
  const Index n = 1500;
  const VectorXd time = sequence(n, 1.7e9, 60), y = 1e6 + random.normal(n).array();
  const VectorXd w = (random.uniform(n).array() - 0.1).max(0);
  const auto check = [&](const auto& basis, const MatrixXd& x) {
    lsq::Accumulator accumulator(basis, x.cols());
    feed(accumulator, x, y, w, random);
    const auto streamed = accumulator.solve();
    const auto batch = lsq::wls(basis, x, y, w);
    CHECK(streamed.aliased() == batch.aliased());
    CHECK(streamed.observations() == batch.observations());
    CHECK(error(streamed.coefficients(), batch.coefficients()) < 1e-10);
    CHECK(error(streamed.standard_errors(), batch.standard_errors()) < 1e-11);
    CHECK(error(streamed.log_likelihood(), batch.log_likelihood()) < 1e-12);
  };
  for_each_instruction_set([&] {
    check(lsq::polynomial(12), time);
    check(lsq::polynomial(2),
          side_by_side({time, (random.normal(n) * 2).array().exp(), VectorXd::Zero(n)}));
    check(lsq::identity(), side_by_side({time, random.normal(n, 20), VectorXd::Constant(n, 0.1)}));
    check(lsq::identity(), 1e-150 * random.uniform(n, 3));
    check(lsq::polynomial(2) + lsq::fourier(1, 86400), time);
    check(lsq::bspline(3, lsq::uniform_knots(3, 20, time)), time);
  });
}

TEST_CASE("Forgetting is a weight that falls with age, while the data move on") {
  const double factor = GENERATE(0.9, 0.999, 1e-3);
  Random random(17);
  const Index n = 600;
  const VectorXd x = sequence(n, 1000), y = random.normal(n);
  lsq::Accumulator accumulator(lsq::polynomial(2), 1);
  VectorXd w(n);
  for (Index i = 0; i < n; ++i) {
    accumulator.forget(factor);
    if (i % 100 == 50) {
      accumulator.add(x.segment(i, 1), y.segment(i, 1));
    } else {
      accumulator.add_one(x[i], y[i]);
    }
    w[i] = std::pow(factor, n - 1 - i);
  }
  const auto fit = accumulator.solve();
  const Formula want = Formula::polynomial(2, x, y, w);
  CHECK(error(fit.coefficients(), want.coefficients) < 1e-11);
  CHECK(error(fit.rss(), want.rss(0)) < 1e-11);
  CHECK(error(accumulator.observations(), w.sum()) < 1e-12);

  for (Index i = 0; i < 1000; ++i) accumulator.forget(0.1);  // idle, and past underflow
  CHECK(error(accumulator.solve().coefficients(), want.coefficients) < 1e-11);
  accumulator.add(vec({0, 1, 2}), vec({1, 3, 7}));
  CHECK(error(accumulator.solve().coefficients(), vec({1, 1, 1})) < 1e-13);
}

TEST_CASE("An accumulator takes several responses, options and float") {
  Random random(18);
  const MatrixXd x = random.normal(30, 2), y = random.normal(30, 3);
  lsq::Accumulator accumulator(lsq::polynomial(1), 2, 3, {.ridge = 2, .skip_missing = true});
  accumulator.add(x.topRows(29), y.topRows(29));
  accumulator.add_one(x.row(29), y.row(29));
  accumulator.add_one(vec({lsq::detail::not_a_number<double>, 1}), y.row(0));
  const Formula want(lsq::design_matrix(lsq::linear(), x), y, {}, vec({0, 2, 2}).asDiagonal());
  CHECK(error(accumulator.solve().coefficients(), want.coefficients) < 1e-13);

  lsq::Accumulator<lsq::Polynomial<1>, float> single(lsq::linear(), 1);
  for (const float t : {1.F, 2.F, 4.F}) single.add_one(t, 1 + 2 * t);
  CHECK(single.solve().coefficients() == Eigen::Vector2f(1, 2));
}

TEST_CASE("A rejected call leaves an accumulator as it was") {
  const double nan = lsq::detail::not_a_number<double>;
  lsq::Accumulator accumulator(lsq::functions([](double t) { return std::sqrt(t); }), 1);
  CHECK(fails_with("no row to fit", [&] { return accumulator.solve(); }));
  accumulator.add(vec({1, 4}), vec({3, 5}));
  accumulator.add_one(9, 8);
  const VectorXd before = accumulator.solve().coefficients();
  VectorXd spoilt = sequence(40'000);
  spoilt[39'999] = nan;
  CHECK(fails_with("y is NaN in row 39999", [&] { accumulator.add(sequence(40'000), spoilt); }));
  CHECK(fails_with("1 predictors", [&] { accumulator.add(MatrixXd::Ones(2, 2), vec({1, 2})); }));
  CHECK(fails_with("1 responses", [&] { accumulator.add_one(1, vec({1, 2})); }));
  CHECK(fails_with("point is NaN", [&] { accumulator.add_one(nan, 1); }));
  CHECK(fails_with("weight is negative", [&] { accumulator.add_one(1, 1, -1); }));
  CHECK(fails_with("basis function is not finite", [&] { accumulator.add_one(-1, 1); }));
  CHECK(fails_with("too large", [&] { accumulator.add_one(1, -1.7e308); }));
  CHECK(fails_with("too large", [&] { accumulator.add(vec({1}), vec({1.7e308})); }));
  for (const double factor : {0.0, 1.5, nan}) {
    CHECK(fails_with("forget", [&] { accumulator.forget(factor); }));
  }
  CHECK(accumulator.observations() == 3);
  CHECK(accumulator.solve().coefficients() == before);

  lsq::Accumulator daily(lsq::fourier(1, 24), 1), weekly(lsq::fourier(1, 168), 1),
      richer(lsq::fourier(2, 24), 1);
  weekly.add_one(5, 1);
  CHECK(fails_with("same basis", [&] { daily.merge(weekly); }));
  CHECK(fails_with("same basis", [&] { daily.merge(richer); }));
  weekly.merge(weekly);
  CHECK(weekly.observations() == 2);
}

TEST_CASE("Each rolling window is the batch fit of its rows") {
  const Index window = GENERATE(1, 3, 16, 131, 300), n = 300;
  CAPTURE(window);
  Random random(19);
  const MatrixXd y = random.normal(n, 2);
  VectorXd w = (random.uniform(n).array() - 0.2).max(0);
  w.segment(100, 20).setZero();
  const auto check = [&](const auto& basis, const MatrixXd& x) {
    const MatrixXd all = lsq::rolling(basis, x, y, w, window);
    double worst = 0;
    for (Index last = 0; last < n; ++last) {
      const Index first = last + 1 - window;
      if (first < 0 || w.segment(first, window).isZero(0)) {
        REQUIRE(all.row(last).array().isNaN().all());
        continue;
      }
      const auto batch = lsq::wls(basis, x.middleRows(first, window), y.middleRows(first, window),
                                  w.segment(first, window));
      const VectorXd want = batch.coefficients().reshaped();
      VectorXd got = all.row(last);
      for (const Index j : batch.aliased()) REQUIRE(std::isnan(got[j]));
      if (!batch.aliased().empty()) got = got.array().isNaN().select(want, got);
      worst = std::max(worst, overall_error(got, want));
    }
    CHECK(worst < 1e-11);
  };
  check(lsq::polynomial(2), sequence(n, 1.7e9));
  check(lsq::polynomial(1), side_by_side({random.normal(n), (sequence(n) / 70).array().floor()}));
  check(lsq::identity(),
        side_by_side({random.uniform(n, 40), VectorXd::Ones(n)}).rightCols(window == 131 ? 41 : 3));
  check(lsq::identity(), random.uniform(n, 2));
  check(lsq::bspline(1, {0, 0, 0.5, 1, 1}), random.uniform(n));
}

TEST_CASE("Misuse of rolling names its cause") {
  const VectorXd x = sequence(9);
  VectorXd y = 2 * x;
  y[7] = lsq::detail::not_a_number<double>;
  CHECK(fails_with("window is 0", [&] { return lsq::rolling(lsq::linear(), x, x, 0); }));
  CHECK(fails_with("window is 10", [&] { return lsq::rolling(lsq::linear(), x, x, 10); }));
  CHECK(fails_with("y is NaN in row 7", [&] { return lsq::rolling(lsq::linear(), x, y, 3); }));
  CHECK(error(lsq::rolling(lsq::linear(), x, y, 3, {.skip_missing = true})(8, 1), 2) < 1e-14);
}

}  // namespace test
